/* Reads image files as a table: one row per file, with its path as the id and its directory as the
 * label. */
#include "images/images.h"
#include "images/batch.h"
#include "images/duplicates.h"
#include "images/paths.h"
#include "images/photographs.h"

#include "base/budget.h"

#include <string.h>

constexpr int HASH_BYTES_PER_PATH = 40;
constexpr int FILES_PER_PROBE_TILE = 256;
#define FORMAT_NAMES "PNG, JPEG, WebP, TIFF, BMP or GIF"

static bool has_image_content(const char *bytes, size_t size)
{
    return image_find_codec(bytes, size);
}

bool image_has_signature(const body *content)
{
    return has_image_content(content->start, body_get_size(content));
}

bool image_zip_has_signature(const body *content)
{
    return zip_count_last_paths(content, image_has_extension) >= RGRAPH_MIN_ROWS;
}

/* An office document is a zip archive too, and may contain a thumbnail. */
static bool has_image_path(const char *path, void *is_document)
{
    *(bool *)is_document |= !strcmp(path, "[Content_Types].xml") || !strcmp(path, "mimetype");
    return image_has_extension(path);
}

/* If a path occurs twice, the later file wins, as it would on extraction. */
static bool list_files(image_batch *batch, region *memory)
{
    const archive_files *archive = batch->archive;
    problem *error = batch->upload->error;
    [[gnu::cleanup(budget_release)]] size_t reserved_bytes = 0;
    if (!region_resize(memory, archive->count * sizeof(image_file), error) ||
        !budget_reserve(&reserved_bytes, archive->count * HASH_BYTES_PER_PATH, error))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    image_file *end = (image_file *)memory->bytes + archive->count;
    batch->files = end;
    for (size_t i = archive->count; i-- > 0;)
        if (g_hash_table_add(seen, (char *)text_list_get(archive->paths, i)))
            *--batch->files = (image_file){.index = i};
        else
            parse_report_skipped_file(batch->upload, text_list_get(archive->paths, i));
    batch->rows = end - batch->files;
    return true;
}

static bool probe_tile(void *argument, size_t tile, problem *)
{
    const image_batch *batch = argument;
    image_file *first = batch->files + tile * FILES_PER_PROBE_TILE;
    image_file *end = batch->files + MIN(batch->rows, (tile + 1) * FILES_PER_PROBE_TILE);
    for (image_file *file = first; file < end; file++) {
        const archive_file *entry = &batch->archive->list[file->index];
        if (!entry->is_corrupt)
            file->header = image_probe(archive_get_bytes(batch->archive, file->index), entry->size);
    }
    archive_release(batch->archive, first->index, end[-1].index + 1);
    return true;
}

static bool set_ids(const image_batch *batch)
{
    parse_context *upload = batch->upload;
    g_auto(text_builder) ids = {};
    for (size_t row = 0; row < batch->rows; row++) {
        const char *path = text_list_get(batch->archive->paths, batch->files[row].index);
        if (!text_builder_add(&ids, path, strlen(path), upload->error))
            return false;
    }
    return table_adopt_texts(upload->result, &ids, &upload->result->ids, upload->error);
}

/* New rows are too few to compare with each other, so only ISSUE_UNREADABLE applies to them. */
static bool find_issues(const image_batch *batch)
{
    parse_context *upload = batch->upload;
    table *data = upload->result;
    uint8_t *issues = table_allocate(data, batch->rows, upload->error);
    bool *excluded = table_allocate(data, batch->rows * sizeof *excluded, upload->error);
    if (!issues || !excluded)
        return false;
    size_t readable_count = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        excluded[row] = !batch->files[row].header.codec;
        issues[row] = excluded[row] << ISSUE_UNREADABLE;
        readable_count += !excluded[row];
    }
    data->issues = issues;
    data->core.left_out_rows = readable_count < batch->rows ? excluded : nullptr;
    if (readable_count == 0)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "No image can be read: each is corrupt, truncated, or not " FORMAT_NAMES
                           ". Convert the files.");
    if (upload->reference_table)
        return true;
    if (readable_count < RGRAPH_MIN_ROWS)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "The input has %zu readable image%s, and a dataset needs at least %d. "
                           "Send the whole set as one zip or tar archive, or as a directory.",
                           COUNT_AND_PLURAL(readable_count), RGRAPH_MIN_ROWS);
    return photographs_detect(data, batch->has_mixed_proportions, upload->error) &&
           images_detect_issues(data, batch->metrics, issues, upload->error);
}

static bool allocate_matrix(image_batch *batch, region *metrics)
{
    table *data = batch->upload->result;
    problem *error = batch->upload->error;
    picture_shape shape = batch->shape;
    size_t cols = count_shape_values(shape);
    if (!region_resize(&data->memory, batch->rows * cols * rgraph_dtype_size(batch->dtype),
                       error) ||
        !region_resize(metrics, batch->rows * sizeof(image_metrics), error))
        return false;
    if (batch->has_signatures &&
        !(batch->signatures = table_allocate(data, batch->rows * sizeof(image_signature), error)))
        return false;
    batch->values = data->memory.bytes;
    batch->metrics = (image_metrics *)metrics->bytes;
    data->matrix = (rgraph_matrix){batch->dtype, batch->rows, cols, batch->values};
    data->core.image_shape[0] = shape.height;
    data->core.image_shape[1] = shape.width;
    data->core.image_shape[2] = shape.channels;
    return true;
}

static bool reject_column_options(parse_context *upload)
{
    static const char *const keys[] = {"id_column", "label_column", "split_column",
                                       "ignore_columns", "column_types"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (json_object_get(upload->options.raw_values, keys[i]))
            return problem_set(upload->error, PROBLEM_BAD_PARAMETER,
                               "Remove %s: image files have no columns. An image's path is its "
                               "id, and its directory is its label.",
                               keys[i]);
    return true;
}

bool images_read_files(parse_context *upload, const archive_files *files)
{
    image_batch batch = {.upload = upload, .archive = files};
    g_auto(region) file_list = {};
    g_auto(region) metrics = {};
    return list_files(&batch, &file_list) &&
           work_for_each(upload->work,
                         (batch.rows + FILES_PER_PROBE_TILE - 1) / FILES_PER_PROBE_TILE, probe_tile,
                         &batch, upload->error) &&
           batch_choose_shape(&batch) && allocate_matrix(&batch, &metrics) &&
           batch_decode(&batch) && find_issues(&batch) && set_ids(&batch) &&
           (!batch.signatures || images_find_duplicates(upload, batch.signatures));
}

bool image_archive_read(parse_context *upload)
{
    g_auto(archive_files) archive = {};
    bool is_document = false;
    archive_filter filter = {has_image_path, has_image_content, &is_document};
    if (!archive_unpack(upload, &filter, &archive))
        return false;
    if (archive.count == 0 || is_document)
        return reject_unsupported_binary(upload) &&
               problem_set(upload->error, PROBLEM_BAD_FORMAT,
                           "The archive or directory is not a set of " FORMAT_NAMES
                           " files. Convert other images, and send a table or an array as a file "
                           "of its own.");
    return reject_column_options(upload) && images_read_files(upload, &archive) &&
           (upload->reference_table || images_parse_paths(upload->result, upload->error));
}

bool image_file_read(parse_context *upload)
{
    g_auto(archive_files) files = {};
    const body *content = &upload->content;
    return reject_column_options(upload) &&
           archive_add_file(upload, &files, upload->options.name ? upload->options.name : "0",
                            content->start, body_get_size(content)) &&
           archive_finish_files(&files, upload->error) && images_read_files(upload, &files);
}
