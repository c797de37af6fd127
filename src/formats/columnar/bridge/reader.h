/* The state of an open file. Arrow reads only from a buffer, on the caller's threads, and allocates
 * through the caller's reserver. All functions throw on failure. */
#ifndef FORMATS_COLUMNAR_BRIDGE_READER_H
#define FORMATS_COLUMNAR_BRIDGE_READER_H

#include "formats/columnar/bridge.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>

using arrow::Type;
using array_ptr = std::shared_ptr<arrow::Array>;
using buffer_ptr = std::shared_ptr<arrow::Buffer>;
using type_ptr = std::shared_ptr<arrow::DataType>;

/* Throws if `result` is an error. */
template <typename T> T get_value(arrow::Result<T> result)
{
    PARQUET_THROW_NOT_OK(result.status());
    return std::move(result).ValueUnsafe();
}

struct reserving_pool : arrow::ProxyMemoryPool {
    arrow_reserver *reserve = nullptr;
    void *context = nullptr;

    reserving_pool() : ProxyMemoryPool(arrow::system_memory_pool())
    {
    }

    arrow::Status reserve_bytes(int64_t size)
    {
        return reserve(context, size) ? arrow::Status::OK() : arrow::Status::OutOfMemory("limit");
    }
    arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t **out) override
    {
        ARROW_RETURN_NOT_OK(reserve_bytes(size));
        return ProxyMemoryPool::Allocate(size, alignment, out);
    }
    arrow::Status Reallocate(int64_t old_size, int64_t size, int64_t alignment,
                             uint8_t **bytes) override
    {
        ARROW_RETURN_NOT_OK(reserve_bytes(size - old_size));
        if (size < old_size && size >= old_size / 2) /* Arrow would copy, to free untouched pages */
            return arrow::Status::OK();
        return ProxyMemoryPool::Reallocate(old_size, size, alignment, bytes);
    }
    void Free(uint8_t *bytes, int64_t size, int64_t alignment) override
    {
        ProxyMemoryPool::Free(bytes, size, alignment);
        reserve(context, -size);
    }
};

struct file_reader : arrow_file {
    reserving_pool pool; /* first, so that it is destroyed last */
    std::shared_ptr<arrow::Schema> schema;
    std::unique_ptr<parquet::arrow::FileReader> parquet_reader;
    std::vector<std::unique_ptr<parquet::arrow::ColumnReader>> column_readers;
    std::shared_ptr<arrow::Table> ipc_table;
    /* By column: the last dictionary of views, and its entries with offsets. */
    std::vector<std::pair<std::shared_ptr<arrow::ArrayData>, array_ptr>> view_dictionaries;

    void add_rows(int64_t count)
    {
        if (count < 0 || __builtin_add_overflow(rows, count, &rows))
            throw std::runtime_error("invalid row count");
    }
    template <typename T> buffer_ptr allocate_buffer(int64_t count)
    {
        return get_value(arrow::AllocateBuffer(count * sizeof(T), &pool));
    }
    /* Returns nullptr if a value would change. */
    array_ptr cast_exactly(const array_ptr &array, const type_ptr &type)
    {
        arrow::compute::ExecContext context(&pool);
        return arrow::compute::Cast(*array, type, arrow::compute::CastOptions::Safe(), &context)
            .ValueOr(nullptr);
    }
    array_ptr cast_array(const array_ptr &array, const type_ptr &type)
    {
        arrow::compute::ExecContext context(&pool);
        return get_value(
            arrow::compute::Cast(*array, type, arrow::compute::CastOptions::Unsafe(), &context));
    }
};

void open_parquet(file_reader &file, std::string_view bytes);
void open_ipc(file_reader &file, std::string_view bytes);

/* Returns a reader at the first row of a Parquet file's `column`. */
std::unique_ptr<parquet::arrow::ColumnReader> open_column(file_reader &file, size_t column);

/* Returns a large_utf8 array with the JSON of each value. */
array_ptr convert_to_json(const arrow::Array &array, arrow::MemoryPool *pool);

/* Returns a large_utf8 array. `metadata` is that of the extension type pandas.period. */
array_ptr format_periods(const arrow::Int64Array &ordinals, std::string_view metadata,
                         arrow::MemoryPool *pool);

/* Returns `type` without its extension or dictionary, and with offsets instead of views. */
type_ptr get_value_type(const type_ptr &type);

/* `array` has values of `column`, as its value type or as a dictionary. */
arrow_chunk convert_chunk(file_reader &file, array_ptr array, size_t column);
void clear_chunk(arrow_chunk *chunk);

#endif
