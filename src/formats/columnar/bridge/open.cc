/* Opens and validates a file's metadata. */
#include "formats/columnar/bridge/reader.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>

/* Estimates of the objects that Arrow allocates outside of its memory pool. */
constexpr int64_t BYTES_PER_FOOTER_BYTE = 16, BYTES_PER_IPC_ARRAY = 512;
constexpr int64_t MAX_DICTIONARY_PAGE_BYTES = 64 << 10; /* Arrow copies it for each chunk */

static bool has_small_dictionary(const parquet::ColumnChunkMetaData &chunk)
{
    return chunk.has_dictionary_page() &&
           static_cast<uint64_t>(chunk.data_page_offset()) - chunk.dictionary_page_offset() <=
               MAX_DICTIONARY_PAGE_BYTES &&
           std::ranges::none_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats &page) {
               return page.page_type != parquet::PageType::DICTIONARY_PAGE &&
                      page.encoding == parquet::Encoding::PLAIN;
           });
}

/* Whether `column` is a top-level column of strings that are encoded with small dictionaries. */
static bool is_dictionary_column(const parquet::FileMetaData &metadata, int column)
{
    const parquet::SchemaDescriptor &schema = *metadata.schema();
    bool is_encoded = schema.Column(column)->logical_type()->is_string() &&
                      schema.Column(column)->max_repetition_level() == 0 &&
                      schema.GetColumnRoot(column)->is_primitive();
    for (int i = 0; is_encoded && i < metadata.num_row_groups(); i++)
        is_encoded = has_small_dictionary(*metadata.RowGroup(i)->ColumnChunk(column));
    return is_encoded;
}

void open_parquet(file_reader &file, std::string_view bytes)
{
    if (bytes.starts_with("PARE"))
        throw std::runtime_error(ARROW_ERROR_ENCRYPTED);
    if (bytes.size() < 12 || !bytes.ends_with("PAR1"))
        throw std::runtime_error("no footer");
    uint32_t footer_size = 0;
    memcpy(&footer_size, bytes.end() - 8, sizeof footer_size);
    footer_size = std::min<size_t>({footer_size, bytes.size(), INT32_MAX});
    PARQUET_THROW_NOT_OK(file.pool.reserve_bytes(footer_size * BYTES_PER_FOOTER_BYTE));

    parquet::ReaderProperties properties(&file.pool);
    properties.set_thrift_container_size_limit(footer_size / 4 + 1);
    properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties(/* use_threads */ false);
    arrow_properties.set_pre_buffer(false);
    arrow_properties.set_list_type(Type::LARGE_LIST);
    arrow_properties.set_arrow_extensions_enabled(true);
    arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    auto input = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes));
    auto reader = parquet::ParquetFileReader::Open(input, properties);
    if (reader->metadata()->is_encryption_algorithm_set()) /* with a plaintext footer */
        throw std::runtime_error(ARROW_ERROR_ENCRYPTED);
    for (int i = 0; i < reader->metadata()->num_row_groups(); i++) {
        auto group = reader->metadata()->RowGroup(i);
        file.add_rows(group->num_rows());
        file.declared_bytes += group->total_byte_size();
    }
    for (int j = 0; j < reader->metadata()->num_columns(); j++)
        arrow_properties.set_read_dictionary(j, is_dictionary_column(*reader->metadata(), j));
    file.parquet_reader = get_value(
        parquet::arrow::FileReader::Make(&file.pool, std::move(reader), arrow_properties));
    PARQUET_THROW_NOT_OK(file.parquet_reader->GetSchema(&file.schema));
    file.column_readers.resize(file.schema->num_fields());
}

void open_ipc(file_reader &file, std::string_view bytes)
{
    if (bytes.starts_with("FEA1"))
        throw std::runtime_error(ARROW_ERROR_FEATHER_V1);
    arrow::ipc::IpcReadOptions options;
    options.memory_pool = &file.pool;
    options.use_threads = false;
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    auto input = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes));
    arrow::RecordBatchVector batches;
    auto add_batch = [&](std::shared_ptr<arrow::RecordBatch> batch) {
        PARQUET_THROW_NOT_OK(
            file.pool.reserve_bytes((batch->num_columns() + 1) * BYTES_PER_IPC_ARRAY));
        PARQUET_THROW_NOT_OK(batch->ValidateFull());
        file.add_rows(batch->num_rows());
        batches.push_back(std::move(batch));
    };
    if (bytes.starts_with("ARROW1")) {
        auto reader = get_value(arrow::ipc::RecordBatchFileReader::Open(input, options));
        file.schema = reader->schema();
        for (int i = 0; i < reader->num_record_batches(); i++)
            add_batch(get_value(reader->ReadRecordBatch(i)));
    } else { /* Arrow accepts a stream that is truncated between batches */
        if (!bytes.ends_with(std::string_view("\xff\xff\xff\xff\0\0\0\0", 8)))
            throw std::runtime_error(ARROW_ERROR_NO_END_MARKER);
        auto reader = get_value(arrow::ipc::RecordBatchStreamReader::Open(input, options));
        file.schema = reader->schema();
        while (auto batch = get_value(reader->Next()))
            add_batch(std::move(batch));
    }
    file.ipc_table = get_value(arrow::Table::FromRecordBatches(file.schema, batches));
}
