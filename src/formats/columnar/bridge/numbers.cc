/* Reads a flat column of numbers with Arrow's low-level Parquet reader, which decodes into the
 * final buffer. The general one copies each batch as its buffer grows. */
#include "formats/columnar/bridge/reader.h"

#include <arrow/util/bitmap_generate.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>

template <typename Physical> struct number_reader : parquet::arrow::ColumnReader {
    using number = Physical::c_type;

    file_reader &file;
    const parquet::arrow::SchemaField &field;
    int next_group = 0;
    std::shared_ptr<parquet::TypedColumnReader<Physical>> group_reader;

    number_reader(file_reader &file, const parquet::arrow::SchemaField &field)
        : file(file), field(field)
    {
    }

    /* Returns false after the last row group. HasNext() is also false once for an empty page. */
    bool find_next_page()
    {
        parquet::ParquetFileReader &reader = *file.parquet_reader->parquet_reader();
        while (!group_reader || !(group_reader->HasNext() || group_reader->HasNext())) {
            if (next_group == reader.metadata()->num_row_groups())
                return false;
            group_reader = std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(
                reader.RowGroup(next_group++)->Column(field.column_index));
        }
        return true;
    }

    /* Moves the first `count` values to the rows whose level is 1, and returns their bitmap. */
    buffer_ptr insert_nulls(number *values, int64_t count, const int16_t *levels, int64_t rows)
    {
        buffer_ptr validity = get_value(arrow::AllocateBitmap(rows, &file.pool));
        arrow::internal::GenerateBitsUnrolled(validity->mutable_data(), 0, rows,
                                              [next = levels] mutable { return *next++ != 0; });
        if (field.level_info.def_level == 0 ||
            arrow::internal::CountSetBits(validity->data(), 0, rows) != count)
            throw std::runtime_error("a page has fewer values than its levels declare");
        values[count] = 0;
        for (int64_t row = rows; row-- > 0;)
            values[row] = values[count -= levels[row]];
        return validity;
    }

    arrow::Status NextBatch(int64_t max_rows, std::shared_ptr<arrow::ChunkedArray> *out) override
    {
        buffer_ptr data = file.allocate_buffer<number>(max_rows);
        buffer_ptr level_data = file.allocate_buffer<int16_t>(max_rows);
        auto *values = data->mutable_data_as<number>();
        auto *levels = level_data->mutable_data_as<int16_t>();
        int64_t rows = 0, count = 0;
        for (int64_t page_count; rows < max_rows && find_next_page(); count += page_count)
            rows += group_reader->ReadBatch(max_rows - rows, levels + rows, nullptr, values + count,
                                            &page_count);
        buffer_ptr validity = count < rows ? insert_nulls(values, count, levels, rows) : nullptr;
        *out = std::make_shared<arrow::ChunkedArray>(arrow::MakeArray(
            arrow::ArrayData::Make(field.field->type(), rows, {validity, data}, rows - count)));
        return arrow::Status::OK();
    }
};

std::unique_ptr<parquet::arrow::ColumnReader> open_column(file_reader &file, size_t column)
{
    const parquet::arrow::SchemaManifest &manifest = file.parquet_reader->manifest();
    const parquet::arrow::SchemaField &field = manifest.schema_fields[column];
    const arrow::DataType &type = *field.field->type();
    if (arrow::is_primitive(type.id())) {
        parquet::Type::type physical = manifest.descr->Column(field.column_index)->physical_type();
        if (physical == parquet::Type::INT32 && type.bit_width() == 32)
            return std::make_unique<number_reader<parquet::Int32Type>>(file, field);
        if (physical == parquet::Type::INT64 && type.bit_width() == 64)
            return std::make_unique<number_reader<parquet::Int64Type>>(file, field);
        if (physical == parquet::Type::FLOAT && type.id() == Type::FLOAT)
            return std::make_unique<number_reader<parquet::FloatType>>(file, field);
        if (physical == parquet::Type::DOUBLE && type.id() == Type::DOUBLE)
            return std::make_unique<number_reader<parquet::DoubleType>>(file, field);
    }
    std::unique_ptr<parquet::arrow::ColumnReader> reader;
    PARQUET_THROW_NOT_OK(file.parquet_reader->GetColumn(column, &reader));
    return reader;
}
