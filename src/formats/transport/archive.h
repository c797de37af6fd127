/* The files of a zip or tar archive, each as one span of bytes. An uncompressed file is read in
 * place. The others are extracted consecutively into one unlinked scratch file: an archive's paths
 * are never used on the file system. */
#ifndef FORMATS_TRANSPORT_ARCHIVE_H
#define FORMATS_TRANSPORT_ARCHIVE_H

#include "formats/parse_context.h"

constexpr int ARCHIVE_MAX_ENTRIES = 4000000; /* of any kind */

typedef struct archive_file {
    size_t offset, size; /* in the body's memory, or in `unpacked` */
    bool is_unpacked;
    bool is_corrupt; /* its checksum or its size is wrong */
} archive_file;

typedef struct archive_files {
    size_t count;
    const archive_file *list;
    text_list paths; /* valid UTF-8, without a leading "./" */
    region *body, unpacked;

    region list_memory;
    text_builder path_memory;
} archive_files;

/* Selects the files that either function accepts. */
typedef struct archive_filter {
    bool (*accepts_path)(const char *path, void *context);
    bool (*accepts_content)(const char *first_bytes, size_t size); /* may be nullptr */
    void *context;
} archive_filter;

bool zip_has_signature(const body *content);
bool tar_has_signature(const body *content);

/* Counts the accepted paths among the last several thousand in a zip's central directory. */
size_t zip_count_last_paths(const body *content, bool (*accepts_path)(const char *path));

/* Rejects an archive that is truncated or exceeds a limit before extracting anything. Skips and
 * reports links, hidden files and those that `filter` rejects. `files` must be zero-initialized,
 * and needs archive_files_clear() even after a failure. */
[[nodiscard]] bool archive_unpack(parse_context *upload, const archive_filter *filter,
                                  archive_files *files);

/* Lists files that come from no archive: add a copy of each, and then finish the list. */
[[nodiscard]] bool archive_add_file(parse_context *upload, archive_files *files, const char *path,
                                    const void *bytes, size_t size);
[[nodiscard]] bool archive_finish_files(archive_files *files, problem *error);

/* Returns `name` if it is valid UTF-8, and else converts it from the option charset, or from
 * `default_charset` if that is not nullptr. Free the result with g_free(). On failure, returns
 * nullptr and sets an error that calls it `description`. */
[[nodiscard]] char *archive_decode_name(parse_context *upload, const char *name,
                                        const char *default_charset, const char *description);

void archive_files_clear(archive_files *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(archive_files, archive_files_clear)

const char *archive_get_bytes(const archive_files *files, size_t index);

/* Releases the mapped pages of the files in [first, end), which remain readable. Thread-safe. */
void archive_release(const archive_files *files, size_t first, size_t end);

#endif
