/* Reads a column's rows, and exports the C interface. */
#include "formats/columnar/bridge/reader.h"

#include <arrow/array/concatenate.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>
#include <ranges>

constexpr int64_t MAX_DICTIONARY_TEXT_BYTES = 256; /* longer ones count as unpacked per row */

/* Whether `array` is a dictionary of short strings, which is cheaper to keep than to expand. */
static bool is_small_dictionary(file_reader &file, const array_ptr &array, int64_t max_entry_count)
{
    if (array->type_id() != Type::DICTIONARY)
        return false;
    array_ptr entries = static_cast<arrow::DictionaryArray &>(*array).dictionary();
    if (!arrow::is_string(entries->type_id()) || entries->null_count() > 0 ||
        entries->length() > max_entry_count)
        return false;
    entries = file.cast_array(entries, arrow::large_utf8());
    return std::ranges::all_of(
        std::views::iota(0, static_cast<int>(entries->length())), [&](int i) {
            return static_cast<arrow::LargeStringArray &>(*entries).value_length(i) <=
                   MAX_DICTIONARY_TEXT_BYTES;
        });
}

/* Arrow cannot cast a dictionary of views, which polars writes, but it can cast the entries. */
static array_ptr replace_views(file_reader &file, size_t column, const array_ptr &array)
{
    const std::shared_ptr<arrow::ArrayData> &views = array->data()->dictionary;
    if (array->type_id() != Type::DICTIONARY || !arrow::is_binary_view_like(views->type->id()))
        return array;
    auto &[source, entries] = file.view_dictionaries[column];
    if (source != views)
        entries = file.cast_array(arrow::MakeArray(views), get_value_type(views->type));
    source = views;
    array_ptr indices = static_cast<arrow::DictionaryArray &>(*array).indices();
    return std::make_shared<arrow::DictionaryArray>(
        arrow::dictionary(indices->type(), entries->type()), indices, entries);
}

/* Returns `rows` values of `column` as one array of its value type, or as a small dictionary. */
static array_ptr read_array(file_reader &file, size_t column, size_t first_row, int64_t rows)
{
    type_ptr value_type = get_value_type(file.schema->field(column)->type());
    std::shared_ptr<arrow::ChunkedArray> parts;
    if (file.ipc_table) {
        parts = file.ipc_table->column(column)->Slice(first_row, rows);
    } else {
        auto &reader = file.column_readers[column];
        if (first_row == 0)
            reader = open_column(file, column);
        PARQUET_THROW_NOT_OK(reader->NextBatch(rows, &parts));
        if (first_row + rows == file.rows)
            reader.reset();
        if (parts)
            PARQUET_THROW_NOT_OK(parts->ValidateFull());
    }
    if (!parts || parts->length() != rows)
        throw std::runtime_error("a column has fewer values than the file has rows");
    arrow::ArrayVector arrays = parts->chunks();
    for (array_ptr &array : arrays) {
        if (array->type_id() == Type::EXTENSION)
            array = array_ptr(static_cast<arrow::ExtensionArray &>(*array).storage());
        array = replace_views(file, column, array);
    }
    if (std::ranges::all_of(arrays, [&](auto &array) {
            return is_small_dictionary(file, array, rows / arrays.size());
        }))
        value_type = arrow::dictionary(arrow::int32(), arrow::large_utf8());
    for (array_ptr &array : arrays)
        if (array->type_id() == Type::DICTIONARY)
            array = file.cast_array(array, value_type);
    return arrays.size() == 1 ? arrays[0] : get_value(arrow::Concatenate(arrays, &file.pool));
}

/* Returns the result of `function`, or zero if it throws. */
template <typename F> static std::invoke_result_t<F> catch_errors(char *error, F function)
{
    try {
        return function();
    } catch (const std::exception &exception) {
        snprintf(error, ARROW_ERROR_SIZE, "%s", exception.what());
        return {};
    }
}

extern "C" [[gnu::visibility("default")]] const arrow_bridge rgraph_arrow_bridge;

const arrow_bridge rgraph_arrow_bridge = {
    .open_file =
        [](const char *bytes, size_t size, bool is_parquet, arrow_reserver *reserve, void *context,
           char *error) {
            return catch_errors(error, [&]() -> arrow_file * {
                auto file = std::make_unique<file_reader>();
                file->pool.reserve = reserve;
                file->pool.context = context;
                (is_parquet ? open_parquet : open_ipc)(*file, {bytes, size});
                file->column_count = file->schema->num_fields();
                file->view_dictionaries.resize(file->column_count);
                return file.release();
            });
        },
    .get_name =
        [](const arrow_file *file, size_t column) {
            return static_cast<const file_reader *>(file)->schema->field(column)->name().c_str();
        },
    .get_metadata =
        [](const arrow_file *file, const char *key) {
            const auto &metadata = static_cast<const file_reader *>(file)->schema->metadata();
            int index = metadata ? metadata->FindKey(key) : -1;
            return index < 0 ? "" : metadata->value(index).c_str();
        },
    .read_chunk =
        [](arrow_file *file, size_t column, size_t first_row, size_t rows, arrow_chunk *chunk,
           char *error) {
            return catch_errors(error, [&] {
                auto &reader = *static_cast<file_reader *>(file);
                *chunk = convert_chunk(reader, read_array(reader, column, first_row, rows), column);
                return true;
            });
        },
    .clear_chunk = clear_chunk,
    .close_file = [](arrow_file *file) { delete static_cast<file_reader *>(file); },
};
