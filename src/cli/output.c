#include "cli/output.h"

#include "cli/terminal.h"
#include "images/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t CHUNK_BYTES = 64 << 10;
constexpr mode_t DEFAULT_MODE = 0666;

static char temporary_path[PATH_MAX]; /* empty unless a file is being written */

static bool is_same_file(const struct stat *file, const char *path)
{
    struct stat other;
    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

bool output_is_standard(const char *path)
{
    struct stat file;
    return !path || g_str_equal(path, "-") ||
           (fstat(STDOUT_FILENO, &file) == 0 && is_same_file(&file, path));
}

/* Resolves symbolic links, so that a link's target is replaced and the link stays. */
static char *resolve_path(const char *path)
{
    char *resolved = realpath(path, nullptr);
    return resolved ? resolved : g_strdup(path);
}

static bool check_extension(const char *path, const char *format, problem *error)
{
    static const char *const known_extensions[] = {
        "csv",   "tsv",     "json", "jsonl", "ndjson", "npy", "npz",  "parquet", "pq",
        "arrow", "feather", "xlsx", "xlsm",  "xls",    "ods", "html", "pdf",     "zip",
        "tar",   "tgz",     "gz",   "bz2",   "xz",     "zst", "onnx", "rgraph",  nullptr};
    const char *dot = strrchr(path, '.');
    g_autofree char *extension = g_ascii_strdown(dot ? dot + 1 : "", -1);
    if (g_str_equal(extension, format) ||
        !(g_strv_contains(known_extensions, extension) || image_has_extension(path)))
        return true;
    bool is_table = g_str_equal(format, "table");
    return problem_set(error, PROBLEM_BAD_PARAMETER,
                       "Cannot write \"%.300s\": The output's format is %s, not %s. Use the "
                       "extension .%s.",
                       path, format, extension, is_table ? "txt, .csv or .json" : format);
}

bool output_check_path(const char *path, const char *format, problem *error)
{
    if (output_is_standard(path))
        return true;
    struct stat file;
    bool exists = stat(path, &file) == 0, is_regular = !exists || S_ISREG(file.st_mode);
    g_autofree char *resolved = resolve_path(path), *directory = g_path_get_dirname(resolved);
    const char *cause = nullptr;
    if (!*path || g_str_has_suffix(path, "/") || (exists && S_ISDIR(file.st_mode)))
        cause = "Expected the name of a file";
    else if ((exists && access(path, W_OK) != 0) || (is_regular && access(directory, W_OK) != 0))
        cause = g_strerror(errno);
    if (cause)
        return problem_set(error, PROBLEM_BAD_PARAMETER, "Cannot write \"%.300s\": %s.", path,
                           cause);
    return check_extension(path, format, error);
}

bool output_is_same_path(const char *path, const char *other_path)
{
    struct stat file;
    if (output_is_standard(path) || output_is_standard(other_path))
        return false;
    if (stat(path, &file) == 0)
        return S_ISREG(file.st_mode) && is_same_file(&file, other_path);
    g_autofree char *directory = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *other_directory = g_path_get_dirname(other_path),
                    *other_name = g_path_get_basename(other_path);
    return g_str_equal(name, other_name) && stat(directory, &file) == 0 &&
           is_same_file(&file, other_directory);
}

/* A device or a pipe is opened directly. A file that is replaced keeps its permissions. */
static FILE *open_output(const char *path)
{
    struct stat file;
    if (output_is_standard(path))
        return stdout;
    bool exists = stat(path, &file) == 0;
    if (exists && !S_ISREG(file.st_mode))
        return fopen(path, "we");
    g_autofree char *resolved = resolve_path(path), *directory = g_path_get_dirname(resolved);
    snprintf(temporary_path, sizeof temporary_path, "%s/.rgraph-XXXXXX", directory);
    mode_t mode = exists ? file.st_mode & ACCESSPERMS : DEFAULT_MODE;
    int fd = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, (int)mode);
    if (fd >= 0 && exists)
        fchmod(fd, mode); /* which the umask has restricted */
    return fd >= 0 ? fdopen(fd, "w") : nullptr;
}

/* `file` is the result of open_output(), even if that failed. */
static bool close_output(FILE *file, const char *path, problem *error)
{
    bool is_written = file && !ferror(file) && fflush(file) == 0;
    int error_number = errno;
    g_autofree char *resolved = *temporary_path ? resolve_path(path) : nullptr;
    if ((file && file != stdout && fclose(file) != 0) ||
        (is_written && resolved && rename(temporary_path, resolved) != 0)) {
        is_written = false;
        error_number = errno;
    }
    if (!is_written)
        output_discard();
    *temporary_path = '\0';
    return is_written || problem_set(error, PROBLEM_INTERNAL, "Cannot write \"%.300s\": %s.",
                                     output_is_standard(path) ? "standard output" : path,
                                     g_strerror(error_number));
}

void output_discard(void)
{
    if (*temporary_path)
        unlink(temporary_path);
}

/* Writes the complete lines of `pending`, and removes them. So no character is split. */
static void write_escaped_lines(GString *pending, FILE *file)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    const char *line = pending->str, *end = line + pending->len;
    for (const char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
        terminal_append_escaped(text, line, newline - line);
        g_string_append_c(text, '\n');
    }
    g_string_erase(pending, 0, line - pending->str);
    fputs(text->str, file);
}

bool output_write_stream(const char *path, stream *source, problem *error)
{
    char chunk[CHUNK_BYTES];
    FILE *file = open_output(path);
    g_autoptr(GString) pending = file && isatty(fileno(file)) ? g_string_new(nullptr) : nullptr;
    for (size_t size; file && !ferror(file) && (size = stream_read(source, chunk, sizeof chunk));)
        if (pending)
            write_escaped_lines(g_string_append_len(pending, chunk, (gssize)size), file);
        else
            fwrite(chunk, 1, size, file);
    bool is_written = close_output(file, path, error);
    stream_free(source);
    return is_written;
}

bool output_write_bytes(const char *path, const char *bytes, size_t size, problem *error)
{
    FILE *file = open_output(path);
    if (file)
        fwrite(bytes, 1, size, file);
    return close_output(file, path, error);
}
