/* A file with a column of image files is a set of images, and its other columns give only their ids
 * and labels. Any other file is a table. */
#include "analysis/read/registry.h"
#include "formats/columnar/columns.h"
#include "images/codec.h"
#include "images/images.h"
#include "table/column_list.h"
#include "table/splits.h"

#include <string.h>

static const char *get_name(const columnar_table *columns, size_t column)
{
    return columns->bridge->get_name(columns->file, column);
}

static size_t find_image_column(const columnar_table *columns)
{
    parse_context *upload = columns->upload;
    for (size_t j = 0; j < columns->column_count; j++) {
        if (columns->chunks[j].values.kind != ARROW_BYTES ||
            upload->sink->is_ignored(upload, get_name(columns, j)))
            continue;
        for (size_t row = 0, index; row < columns->rows; row++) {
            const arrow_values *files = &columnar_get_chunks(columns, row, &index)[j].values;
            if (image_find_codec(arrow_get_bytes(files, index), arrow_get_size(files, index)))
                return j;
        }
    }
    return NO_COLUMN;
}

/* Sets `column` to the one that `option` gives, or else to `default_name` or NO_COLUMN. */
static bool find_column(const columnar_table *columns, const char *option, const char *default_name,
                        size_t *column)
{
    parse_context *upload = columns->upload;
    const char *name = json_string_value(json_object_get(upload->options.raw_values, option));
    g_auto(text_builder) names = {};
    for (size_t j = 0; j < columns->column_count; j++)
        if (!text_builder_add(&names, get_name(columns, j), strlen(get_name(columns, j)),
                              upload->error))
            return false;
    g_auto(column_finder) finder = {.count = columns->column_count};
    if (!text_builder_finish(&names, &finder.names, upload->error) ||
        !column_finder_build_index(&finder, upload->error))
        return false;
    *column = name ? column_finder_find(&finder, name)
              : upload->sink->is_ignored(upload, default_name)
                  ? NO_COLUMN
                  : column_finder_find_name(&finder, default_name);
    return !name || *column != NO_COLUMN ||
           column_finder_reject(&finder, option, name, upload->error);
}

typedef enum text_source {
    FROM_IDS,
    FROM_PATHS,
    FROM_LABELS
} text_source;

/* Adds a text for each row. A number among the labels selects one of `class_names`, if they exist.
 * A missing id becomes the row's number. */
static bool read_texts(const columnar_table *columns, size_t column, text_source source,
                       const json_t *class_names, text_builder *texts)
{
    problem *error = columns->upload->error;
    g_autoptr(GString) buffer = g_string_new(nullptr);
    for (size_t row = 0, index; row < columns->rows; row++) {
        const arrow_chunk *chunk = &columnar_get_chunks(columns, row, &index)[column];
        cell field;
        if (!arrow_read_cell(source == FROM_PATHS ? &chunk->child : &chunk->values, index, '.',
                             &field, error) ||
            !(source == FROM_LABELS ? cell_canonicalize : cell_decode)(&field, buffer, error))
            return false;
        if (class_names && field.kind == CELL_NUMBER) {
            bool is_class = field.value >= 0 && field.value < json_array_size(class_names);
            const json_t *name = is_class ? json_array_get(class_names, field.value) : nullptr;
            field = (cell){.text = name ? json_string_value(name) : "",
                           .size = json_string_length(name)};
        } else if (source != FROM_LABELS && field.size == 0) {
            g_string_printf(buffer, "%zu", row);
            field = (cell){.text = buffer->str, .size = buffer->len};
        }
        if (!text_builder_add(texts, field.size ? field.text : "", field.size, error))
            return false;
    }
    return true;
}

/* Hugging Face's datasets store a class as its index, or as -1, and the names in the metadata. */
static bool read_labels(columnar_table *columns, text_builder *labels)
{
    size_t column = NO_COLUMN;
    json_auto_t *metadata = nullptr;
    json_t *class_names = nullptr;
    if (!find_column(columns, "label_column", "label", &column) ||
        !columnar_load_metadata(columns, "huggingface", &metadata))
        return false;
    if (column == NO_COLUMN)
        return true;
    json_unpack(metadata, "{s:{s:{s:{s:o}}}}", "info", "features", get_name(columns, column),
                "names", &class_names);
    return read_texts(columns, column, FROM_LABELS, class_names, labels);
}

static bool read_splits(const columnar_table *columns)
{
    parse_context *upload = columns->upload;
    size_t column = NO_COLUMN;
    g_auto(text_builder) splits = {};
    text_list list;
    return !upload->options.split_column || upload->reference_table ||
           (find_column(columns, "split_column", "", &column) &&
            read_texts(columns, column, FROM_LABELS, nullptr, &splits) &&
            text_builder_finish(&splits, &list, upload->error) &&
            table_set_splits(upload->result, list, upload->error));
}

/* Names each file by its row, since paths may repeat. Frees each chunk once it is copied. */
static bool move_files(const columnar_table *columns, size_t column, archive_files *files)
{
    g_autoptr(GString) path = g_string_new(nullptr);
    for (size_t row = 0, index; row < columns->rows; row++) {
        arrow_chunk *chunk = &columnar_get_chunks(columns, row, &index)[column];
        g_string_printf(path, "%zu", row);
        if (!work_check_active(columns->upload->work, columns->upload->error) ||
            !archive_add_file(columns->upload, files, path->str,
                              arrow_get_bytes(&chunk->values, index),
                              arrow_get_size(&chunk->values, index)))
            return false;
        if ((index + 1) >> columns->chunk_shift)
            columns->bridge->clear_chunk(chunk);
    }
    return archive_finish_files(files, columns->upload->error);
}

static bool read_images(columnar_table *columns, size_t image_column)
{
    parse_context *upload = columns->upload;
    g_auto(text_builder) ids = {};
    g_auto(text_builder) labels = {};
    g_auto(archive_files) files = {};
    size_t id_column = NO_COLUMN;
    return find_column(columns, "id_column", "id", &id_column) &&
           (id_column == NO_COLUMN ? read_texts(columns, image_column, FROM_PATHS, nullptr, &ids)
                                   : read_texts(columns, id_column, FROM_IDS, nullptr, &ids)) &&
           read_labels(columns, &labels) && move_files(columns, image_column, &files) &&
           images_read_files(upload, &files) && read_splits(columns) &&
           table_adopt_texts(upload->result, &ids, &upload->result->ids, upload->error) &&
           upload->sink->set_texts(upload, &ids, &labels);
}

static bool read_file(parse_context *upload, bool is_parquet)
{
    g_auto(columnar_table) columns = {};
    if (!columnar_open(&columns, upload, is_parquet))
        return false;
    size_t image_column = find_image_column(&columns);
    return image_column == NO_COLUMN ? columnar_read_rows(&columns)
                                     : read_images(&columns, image_column);
}

bool parquet_read(parse_context *upload)
{
    return read_file(upload, true);
}

bool arrow_read(parse_context *upload)
{
    return read_file(upload, false);
}
