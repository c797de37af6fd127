/* Workbooks. A mutation would fail a zip entry's checksum, so the input is the XML parts, separated
 * by NULs, and the zip archive is built here. */
#include "harness.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

static la_ssize_t append_bytes(struct archive *, void *array, const void *bytes, size_t size)
{
    return fuzz_append(array, bytes, size) ? (la_ssize_t)size : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const paths[] = {
        "xl/workbook.xml",      "xl/_rels/workbook.xml.rels", "xl/styles.xml",
        "xl/sharedStrings.xml", "xl/worksheets/sheet1.xml",   "xl/worksheets/_rels/sheet1.xml.rels",
        "xl/table.xml",
    };
    const char *pos = (const char *)data, *end = pos + size;
    g_autoptr(GByteArray) input = g_byte_array_new();
    fuzz_append(input, "\n", 1);
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_zip_set_compression_store(zip);
    archive_write_set_bytes_per_block(zip, 0);
    archive_write_open(zip, input, nullptr, append_bytes, nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(paths) && pos < end; i++) {
        size_t part_size = strnlen(pos, end - pos);
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, paths[i]);
        archive_entry_set_filetype(entry, AE_IFREG);
        archive_entry_set_size(entry, part_size);
        archive_write_header(zip, entry);
        archive_write_data(zip, pos, part_size);
        archive_entry_free(entry);
        pos += part_size + (pos + part_size < end);
    }
    archive_write_free(zip);
    fuzz_upload(input->data, input->len, nullptr);
    return 0;
}
