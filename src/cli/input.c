#include "cli/input.h"

#include "formats/transport/body.h"
#include "images/codec.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t CHUNK_BYTES = 64 << 10;

typedef struct archive archive_writer;
typedef struct archive_entry entry_header;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive_writer, archive_write_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(entry_header, archive_entry_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

static bool reject_path(const char *path, int error_number, problem *error)
{
    return problem_set(error, PROBLEM_BAD_DATA, "Cannot read \"%.300s\": %s.", path,
                       g_strerror(error_number));
}

static bool report_write_error(int error_number, problem *error)
{
    return problem_from_errno(error, error_number, "copy the input to TMPDIR");
}

static bool copy_stream(int source, const char *path, int destination, problem *error)
{
    char chunk[CHUNK_BYTES];
    for (ssize_t size; (size = read(source, chunk, sizeof chunk)) != 0;) {
        if (size < 0)
            return reject_path(path, errno, error);
        for (ssize_t offset = 0, written = 0; offset < size; offset += written)
            if ((written = write(destination, chunk + offset, size - offset)) < 0)
                return report_write_error(errno, error);
    }
    return true;
}

/* Directories --------------------------------------------------------------------------------- */

/* A file that is no image gets an empty entry, which the reader reports as skipped. So does one
 * whose `source` is -1, which it reports as unreadable if its name is an image's. */
static bool write_entry(archive_writer *writer, const FTSENT *file, const char *name, int source,
                        problem *error)
{
    char chunk[CHUNK_BYTES];
    ssize_t size = source >= 0 ? read(source, chunk, sizeof chunk) : 0;
    bool is_image = size > 0 && (image_has_extension(name) || image_find_codec(chunk, size));
    g_autoptr(entry_header) header = archive_entry_new();
    archive_entry_set_pathname(header, name);
    archive_entry_set_filetype(header, AE_IFREG);
    archive_entry_set_size(header, is_image ? file->fts_statp->st_size : 0);
    bool is_written = archive_write_header(writer, header) >= ARCHIVE_WARN;
    for (; is_written && is_image && size > 0; size = read(source, chunk, sizeof chunk))
        is_written = archive_write_data(writer, chunk, size) >= 0;
    if (size < 0)
        return reject_path(file->fts_path, errno, error);
    return is_written || report_write_error(archive_errno(writer), error);
}

static bool add_file(archive_writer *writer, const FTSENT *file, const char *name, problem *error)
{
    int source = file->fts_info == FTS_F ? open(file->fts_accpath, O_RDONLY | O_CLOEXEC) : -1;
    bool is_added = write_entry(writer, file, name, source, error);
    if (source >= 0)
        close(source);
    return is_added;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Follows symbolic links, and skips hidden files and directories. */
static bool pack_directory(const char *path, int destination, problem *error)
{
    g_autoptr(FTS) tree = fts_open((char *[]){(char *)path, nullptr}, FTS_LOGICAL, compare_names);
    if (!tree)
        return reject_path(path, errno, error);
    g_autoptr(archive_writer) writer = archive_write_new();
    archive_write_set_format_gnutar(writer);
    archive_write_set_bytes_per_block(writer, CHUNK_BYTES);
    archive_write_open_fd(writer, destination);
    size_t root_length = strlen(path) + !g_str_has_suffix(path, "/");
    for (FTSENT *file; (file = fts_read(tree));) {
        if (file->fts_level > FTS_ROOTLEVEL && *file->fts_name == '.')
            fts_set(tree, file, FTS_SKIP);
        else if (file->fts_info == FTS_DNR || file->fts_info == FTS_ERR)
            return reject_path(file->fts_path, file->fts_errno, error);
        else if (file->fts_info != FTS_D && file->fts_info != FTS_DP && file->fts_info != FTS_DC &&
                 !add_file(writer, file, file->fts_path + root_length, error))
            return false;
    }
    if (archive_file_count(writer) == 0)
        return problem_set(error, PROBLEM_BAD_DATA, "The directory \"%.300s\" has no files.", path);
    return archive_write_close(writer) == ARCHIVE_OK ||
           report_write_error(archive_errno(writer), error);
}

/* Public interface ---------------------------------------------------------------------------- */

int input_open(const char *path, problem *error)
{
    int source = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source < 0 || fstat(source, &status) != 0) {
        reject_path(path, errno, error);
        return -1;
    }
    if (S_ISREG(status.st_mode) && lseek(source, 0, SEEK_CUR) == 0)
        return source;
    int copy = body_create_scratch_file(&(body){.scratch_dir = g_get_tmp_dir()}, error);
    if (copy >= 0 && !(S_ISDIR(status.st_mode) ? pack_directory(path, copy, error)
                                               : copy_stream(source, path, copy, error))) {
        close(copy);
        copy = -1;
    }
    close(source);
    return copy;
}

bool input_reads_file(const char *input_path, const char *path)
{
    struct stat input, file;
    if (!input_path || stat(path, &file) != 0 || !S_ISREG(file.st_mode) ||
        (g_str_equal(input_path, "-") ? fstat(STDIN_FILENO, &input) : stat(input_path, &input)) !=
            0)
        return false;
    if (!S_ISDIR(input.st_mode))
        return input.st_dev == file.st_dev && input.st_ino == file.st_ino;
    g_autofree char *directory = realpath(input_path, nullptr), *resolved = realpath(path, nullptr);
    g_autofree char *prefix = g_strconcat(directory, "/", nullptr);
    g_autoptr(GMappedFile) content = prefix && resolved && g_str_has_prefix(resolved, prefix)
                                         ? g_mapped_file_new(path, false, nullptr)
                                         : nullptr;
    return content &&
           image_find_codec(g_mapped_file_get_contents(content), g_mapped_file_get_length(content));
}

char *input_get_name(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, nullptr);
    g_autofree char *name = g_path_get_basename(absolute);
    return g_utf8_make_valid(g_str_equal(path, "-") ? "standard input" : name, -1);
}
