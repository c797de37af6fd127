/* The container format of all stored data: named sections of bytes, each with a checksum.
 *
 * A file is a header, a directory and then the sections, each padded with zeros to a multiple of 64
 * bytes. Numbers are little-endian, and checksums are XXH3. A reader looks sections up by name and
 * ignores unknown ones, so adding a section needs no new version. */
#ifndef COMMON_SECTIONS_H
#define COMMON_SECTIONS_H

#include <rgraph/rgraph.h>

constexpr int RG_SECTION_NAME_SIZE = 40; /* of a name, or of a file's kind, with its NUL */

typedef struct rg_section {
    const char *name;
    const void *bytes; /* nullptr from rg_sections_find() if there is no such section */
    size_t size;
} rg_section;

/* A file's kind, such as "rgraph result", and the version of its layout. */
typedef struct rg_file_type {
    const char *kind;
    uint32_t version;
} rg_file_type;

/* Returns the number of bytes that rg_sections_write() writes for `sections`. */
size_t rg_sections_get_size(const rg_section *sections, size_t count);

/* RGRAPH_CANCELED if `write` returns false. */
rgraph_status rg_sections_write(rg_file_type type, const rg_section *sections, size_t count,
                                rgraph_writer *write, void *context);

/* A view of a fully validated file. */
typedef struct rg_sections {
    const char *bytes;
    size_t size, count;
} rg_sections;

/* Returns RGRAPH_NEWER_FORMAT for a version above type.version, and RGRAPH_BAD_BYTES for any other
 * error. A section has the alignment of `bytes`, up to 64. */
rgraph_status rg_sections_open(rg_file_type type, const void *bytes, size_t size,
                               rg_sections *file);

rg_section rg_sections_find(const rg_sections *file, const char *name);

/* Copies section `name` to `record`. Returns false unless it has exactly `size` bytes. */
[[nodiscard]] bool rg_sections_read(const rg_sections *file, const char *name, void *record,
                                    size_t size);

#endif
