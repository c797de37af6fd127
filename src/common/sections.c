#include "common/sections.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "sections are stored as they lie in memory");

constexpr int ALIGNMENT = 64;

typedef struct file_header {
    char kind[RG_SECTION_NAME_SIZE];
    uint64_t version, count;
    uint64_t checksum; /* of the fields above */
} file_header;

typedef struct directory_entry {
    char name[RG_SECTION_NAME_SIZE];
    uint64_t offset, size;
    uint64_t checksum; /* of the section, seeded with that of the fields above */
} directory_entry;

static const char zeros[ALIGNMENT];

static size_t get_padding(size_t size)
{
    return -size % ALIGNMENT;
}

static size_t get_directory_end(size_t count)
{
    return sizeof(file_header) + count * sizeof(directory_entry);
}

static uint64_t compute_header_checksum(const file_header *header)
{
    return XXH3_64bits(header, offsetof(file_header, checksum));
}

static uint64_t compute_entry_checksum(const directory_entry *entry, const void *bytes)
{
    return XXH3_64bits_withSeed(bytes, entry->size,
                                XXH3_64bits(entry, offsetof(directory_entry, checksum)));
}

size_t rg_sections_get_size(const rg_section *sections, size_t count)
{
    size_t size = get_directory_end(count);
    for (size_t i = 0; i < count; i++)
        size += sections[i].size + get_padding(sections[i].size);
    return size;
}

rgraph_status rg_sections_write(rg_file_type type, const rg_section *sections, size_t count,
                                rgraph_writer *write, void *context)
{
    file_header header = {.version = type.version, .count = count};
    snprintf(header.kind, sizeof header.kind, "%s", type.kind);
    header.checksum = compute_header_checksum(&header);
    bool written = write(context, &header, sizeof header);

    size_t offset = get_directory_end(count);
    for (const rg_section *section = sections; written && section < sections + count; section++) {
        directory_entry entry = {.offset = offset, .size = section->size};
        snprintf(entry.name, sizeof entry.name, "%s", section->name);
        entry.checksum = compute_entry_checksum(&entry, section->bytes);
        written = write(context, &entry, sizeof entry);
        offset += section->size + get_padding(section->size);
    }
    for (const rg_section *section = sections; written && section < sections + count; section++)
        written =
            (section->size == 0 || write(context, section->bytes, section->size)) &&
            (get_padding(section->size) == 0 || write(context, zeros, get_padding(section->size)));
    return written ? RGRAPH_OK : RGRAPH_CANCELED;
}

static directory_entry read_entry(const rg_sections *file, size_t index)
{
    directory_entry entry;
    memcpy(&entry, file->bytes + get_directory_end(index), sizeof entry);
    return entry;
}

/* The sections must be contiguous, and fill the file. */
static bool are_sections_valid(const rg_sections *file, size_t size)
{
    size_t offset = get_directory_end(file->count);
    for (size_t i = 0; i < file->count; i++) {
        directory_entry entry = read_entry(file, i);
        const char *bytes = file->bytes + offset;
        if (entry.offset != offset || entry.size > size - offset ||
            entry.checksum != compute_entry_checksum(&entry, bytes) ||
            memcmp(bytes + entry.size, zeros, get_padding(entry.size)) != 0)
            return false;
        offset += entry.size + get_padding(entry.size);
    }
    return offset == size;
}

rgraph_status rg_sections_open(rg_file_type type, const void *bytes, size_t size, rg_sections *file)
{
    file_header header;
    if (size < sizeof header || size % ALIGNMENT != 0)
        return RGRAPH_BAD_BYTES;
    memcpy(&header, bytes, sizeof header);
    if (header.checksum != compute_header_checksum(&header) ||
        strncmp(header.kind, type.kind, sizeof header.kind) != 0)
        return RGRAPH_BAD_BYTES;
    if (header.version > type.version)
        return RGRAPH_NEWER_FORMAT;
    *file = (rg_sections){bytes, size, header.count};
    bool valid = header.count <= (size - sizeof header) / sizeof(directory_entry) &&
                 are_sections_valid(file, size);
    return valid ? RGRAPH_OK : RGRAPH_BAD_BYTES;
}

rg_section rg_sections_find(const rg_sections *file, const char *name)
{
    for (size_t i = 0; i < file->count; i++) {
        directory_entry entry = read_entry(file, i);
        if (strncmp(entry.name, name, sizeof entry.name) == 0)
            return (rg_section){name, file->bytes + entry.offset, entry.size};
    }
    return (rg_section){.name = name};
}

bool rg_sections_read(const rg_sections *file, const char *name, void *record, size_t size)
{
    rg_section section = rg_sections_find(file, name);
    if (!section.bytes || section.size != size)
        return false;
    memcpy(record, section.bytes, size);
    return true;
}
