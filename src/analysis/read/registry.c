#include "analysis/read/registry.h"

#include "formats/columnar/columns.h"
#include "formats/readers.h"
#include "formats/transport/archive.h"
#include "formats/transport/mime.h"
#include "images/images.h"

/* A zip archive of images may start with an npy file too. */
static bool is_npz(const body *content)
{
    return npz_has_signature(content) && !image_zip_has_signature(content);
}

static const format_reader readers[] = {
    {"csv", {"text/csv", "application/csv", "text/tab-separated-values"}, nullptr, true, csv_read},
    {"json", {"application/json"}, nullptr, true, json_read},
    {"ndjson",
     {"application/x-ndjson", "application/ndjson", "application/jsonl", "application/jsonlines",
      "application/x-jsonlines"},
     nullptr,
     true,
     json_read},
    {"parquet",
     {"application/vnd.apache.parquet", "application/x-parquet"},
     parquet_has_signature,
     false,
     parquet_read},
    {"arrow",
     {"application/vnd.apache.arrow.file", "application/vnd.apache.arrow.stream"},
     arrow_has_signature,
     false,
     arrow_read},
    {"xlsx",
     {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
     xlsx_has_signature,
     false,
     xlsx_read}, /* must precede zip */
    {"npy", {"application/x-npy"}, npy_has_signature, false, npy_read},
    {"npz", {"application/x-npz"}, is_npz, false, npz_read}, /* must precede zip */
    {"zip", {"application/zip"}, zip_has_signature, false, image_archive_read},
    {"tar", {"application/x-tar"}, tar_has_signature, false, image_archive_read},
    {"png", {"image/png"}, nullptr, false, image_file_read},
    {"jpeg", {"image/jpeg"}, nullptr, false, image_file_read},
    {"image",
     {"image/webp", "image/tiff", "image/bmp", "image/gif"},
     image_has_signature,
     false,
     image_file_read},
    {"raw", {nullptr}, nullptr, false, raw_read},
};

const format_reader *reader_find_by_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (g_ascii_strcasecmp(name, readers[i].name) == 0)
            return &readers[i];
    return nullptr;
}

const format_reader *reader_find_by_content_type(const char *content_type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        for (size_t k = 0; k < READER_MAX_CONTENT_TYPES && readers[i].content_types[k]; k++)
            if (mime_has_value(content_type, readers[i].content_types[k]))
                return &readers[i];
    return nullptr;
}

const format_reader *reader_find_by_signature(const body *content)
{
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (readers[i].has_signature && readers[i].has_signature(content))
            return &readers[i];
    return nullptr;
}
