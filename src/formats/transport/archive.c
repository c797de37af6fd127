/* Makes two passes with libarchive. The first checks the entries' declared sizes against the
 * limits. The second extracts the contents, none of which may exceed its declared size. */
#include "formats/transport/archive.h"

#include "base/budget.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EMPTY_ZIP "PK\5\6"
#define ZIP_DIRECTORY_ENTRY "PK\1\2"
constexpr int TAR_MAGIC_OFFSET = 257;
constexpr int ZIP_BYTES_PER_ENTRY = 192; /* libarchive's memory per central directory entry */
constexpr int TAR_BLOCK_BYTES = 512;
constexpr int ZIP_PATH_LENGTH_OFFSET = 28;
constexpr int ZIP_PATH_OFFSET = 46; /* in a central directory entry */
constexpr int ZIP_TAIL_BYTES = 1 << 20;
constexpr int SIGNATURE_BYTES = 32;
constexpr int SCAN_CHUNK_BYTES = 4 << 20;
constexpr int RELEASE_ALIGNMENT = 64 << 10;

typedef struct unpack_context {
    parse_context *upload;
    const archive_filter *filter;
    archive_files *files;
    struct archive *reader;
    size_t entry_index, selected_count;
    region is_selected;      /* one bool per entry, set by the first pass */
    uint64_t declared_bytes; /* total of the selected files */
    FILE *scratch;
    size_t written_bytes;
} unpack_context;

bool zip_has_signature(const body *content)
{
    return body_starts_with(content, "PK\3\4") || body_starts_with(content, EMPTY_ZIP);
}

bool tar_has_signature(const body *content)
{
    const char *magic = content->start + MIN(body_get_size(content), TAR_MAGIC_OFFSET);
    return content->end - magic >= 8 &&
           (memcmp(magic, "ustar", 6) == 0 || memcmp(magic, "ustar  ", 8) == 0);
}

size_t zip_count_last_paths(const body *content, bool (*accepts_path)(const char *path))
{
    const char *end = content->end, *pos = end - MIN(body_get_size(content), ZIP_TAIL_BYTES);
    size_t count = 0;
    while ((pos = memmem(pos, end - pos, ZIP_DIRECTORY_ENTRY, 4)) && end - pos > ZIP_PATH_OFFSET) {
        uint16_t length;
        memcpy(&length, pos + ZIP_PATH_LENGTH_OFFSET, sizeof length);
        pos += ZIP_PATH_OFFSET;
        g_autofree char *path = g_strndup(pos, MIN(MIN(length, end - pos), UPLOAD_MAX_NAME));
        count += accepts_path(path);
    }
    return count;
}

static bool check_entry_count(size_t entry_count, problem *error)
{
    return entry_count <= ARCHIVE_MAX_ENTRIES ||
           problem_set(error, PROBLEM_TOO_LARGE,
                       "The archive has more entries than the limit of %d. Send it in parts.",
                       ARCHIVE_MAX_ENTRIES);
}

/* libarchive loads a zip's whole central directory, so count its entries' signatures and reserve
 * the memory first. */
static bool reserve_zip_directory(parse_context *upload, size_t *reserved_bytes)
{
    body *content = &upload->content;
    size_t entry_count = 0;
    for (size_t offset = 0; offset < body_get_size(content); offset += SCAN_CHUNK_BYTES) {
        const char *pos = content->start + offset;
        const char *end = pos + MIN(SCAN_CHUNK_BYTES + 3, body_get_size(content) - offset);
        for (; (pos = memmem(pos, end - pos, ZIP_DIRECTORY_ENTRY, 4)); pos += 4)
            entry_count++;
        region_release_pages(&content->memory, end);
        if (!check_entry_count(entry_count, upload->error) ||
            !work_check_active(upload->work, upload->error))
            return false;
    }
    return budget_reserve(reserved_bytes, entry_count * ZIP_BYTES_PER_ENTRY, upload->error);
}

static bool reject_corrupt_archive(const unpack_context *self, const char *cause)
{
    return problem_set(self->upload->error, PROBLEM_BAD_DATA,
                       "The archive is corrupt or truncated (%.100s). Create it again.",
                       cause ? cause : "unknown cause");
}

/* Matches a dotfile, such as a macOS resource fork, or a file directly in a dot directory, such as
 * .ipynb_checkpoints. Higher ancestors are not checked, since data sets are often packed from below
 * .cache. */
static bool is_hidden(const char *path)
{
    g_autofree char *name = g_path_get_basename(path), *parent = g_path_get_dirname(path);
    g_autofree char *directory = g_path_get_basename(parent);
    return *name == '.' || (*directory == '.' && directory[strspn(directory, ".")]);
}

char *archive_decode_name(parse_context *upload, const char *name, const char *default_charset,
                          const char *description)
{
    if (g_utf8_validate(name, -1, nullptr))
        return g_strdup(name);
    const char *charset = upload->options.charset ? upload->options.charset : default_charset;
    char *text =
        charset ? g_convert(name, -1, "UTF-8", charset, nullptr, nullptr, nullptr) : nullptr;
    if (!text) {
        g_autofree char *escaped = g_strescape(name, nullptr);
        problem_set(
            upload->error, PROBLEM_BAD_DATA,
            "The %s \"%.200s\" is not valid %.40s. Give its encoding, as in charset=windows-1252.",
            description, escaped, charset ? charset : "UTF-8");
    }
    return text;
}

static const char *get_raw_path(struct archive_entry *entry)
{
    const char *path = archive_entry_pathname(entry);
    while (path && g_str_has_prefix(path, "./"))
        path += 2;
    return path ? path : "";
}

/* libarchive does this only for names that it can decode. Returns `path`. */
static char *convert_backslashes(char *path)
{
    return path && !strchr(path, '/') ? g_strdelimit(path, "\\", '/') : path;
}

static bool is_zip(const unpack_context *self)
{
    return archive_format(self->reader) == ARCHIVE_FORMAT_ZIP;
}

/* Allows only store and deflate: with zip's other methods, the file controls the decoder's memory
 * use. */
static bool is_extractable(const unpack_context *self, struct archive_entry *entry)
{
    const char *method = archive_format_name(self->reader);
    return !archive_entry_is_encrypted(entry) &&
           (!is_zip(self) || strstr(method, "(uncompressed)") || strstr(method, "(deflation)"));
}

static bool is_accepted(const unpack_context *self, struct archive_entry *entry, const char *path)
{
    const archive_filter *filter = self->filter;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
        return false;
    if (filter->accepts_path(path, filter->context))
        return true;
    if (!filter->accepts_content || !is_extractable(self, entry))
        return false;
    char first_bytes[SIGNATURE_BYTES];
    la_ssize_t size = archive_read_data(self->reader, first_bytes, sizeof first_bytes);
    return size > 0 && filter->accepts_content(first_bytes, size);
}

static bool count_entry(unpack_context *self, struct archive_entry *entry)
{
    parse_context *upload = self->upload;
    if (!check_entry_count(self->entry_index + 1, upload->error) ||
        !region_reserve(&self->is_selected, self->entry_index + 1, upload->error))
        return false;
    g_autofree char *path = convert_backslashes(g_strdup(get_raw_path(entry)));
    bool is_visible = !is_hidden(path), is_selected = is_visible && is_accepted(self, entry, path);
    self->is_selected.bytes[self->entry_index] = is_selected;
    if (!is_selected) {
        if (archive_entry_filetype(entry) != AE_IFDIR)
            parse_report_skipped_file(upload, is_visible ? path : nullptr);
        return true;
    }
    uint64_t size = archive_entry_size(entry);
    if (size > upload->limits->bytes - self->declared_bytes)
        return problem_set(upload->error, PROBLEM_TOO_LARGE,
                           "The archive expands to more than the limit of %" G_GUINT64_FORMAT
                           " bytes. Send less, or raise max_body_bytes.",
                           upload->limits->bytes);
    if (strlen(path) > UPLOAD_MAX_NAME)
        return problem_set(upload->error, PROBLEM_TOO_LARGE,
                           "The path \"%.100s...\" is longer than the limit of %d bytes.", path,
                           UPLOAD_MAX_NAME);
    self->declared_bytes += size;
    if (!is_extractable(self, entry))
        return problem_set(upload->error, PROBLEM_BAD_FORMAT,
                           "\"%.200s\" is %s. Archive the files with zip -r or with tar.", path,
                           archive_entry_is_encrypted(entry)
                               ? "encrypted"
                               : "compressed by a method other than deflate");
    return parse_check_size(upload, ++self->selected_count, 0, RGRAPH_UINT8);
}

static bool append_to_scratch(unpack_context *self, const void *bytes, size_t size)
{
    if (!self->scratch) {
        int fd = body_create_scratch_file(&self->upload->content, self->upload->error);
        if (fd < 0)
            return false;
        if (!(self->scratch = fdopen(fd, "w")))
            close(fd);
    }
    self->written_bytes += size;
    return (self->scratch && fwrite(bytes, 1, size, self->scratch) == size) ||
           problem_from_errno(self->upload->error, errno, "write the extracted files");
}

static bool read_content(unpack_context *self, size_t declared_size, archive_file *file)
{
    const body *content = &self->upload->content;
    *file = (archive_file){.offset = content->start - content->memory.bytes};
    const void *block = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    int status = ARCHIVE_OK;
    while ((status = archive_read_data_block(self->reader, &block, &size, &offset)) == ARCHIVE_OK) {
        if ((size_t)offset != file->size || size > declared_size - file->size)
            break;
        if (size == 0)
            continue;
        if (size == declared_size &&
            (uintptr_t)block - (uintptr_t)content->start < body_get_size(content)) {
            file->offset = (const char *)block - content->memory.bytes;
        } else {
            *file =
                (archive_file){self->written_bytes - file->size, file->size, .is_unpacked = true};
            if (!work_check_active(self->upload->work, self->upload->error) ||
                !append_to_scratch(self, block, size))
                return false;
        }
        file->size += size;
    }
    file->is_corrupt = status != ARCHIVE_EOF || file->size != declared_size;
    return status != ARCHIVE_FATAL ||
           reject_corrupt_archive(self, archive_error_string(self->reader));
}

static bool extract_entry(unpack_context *self, struct archive_entry *entry)
{
    archive_files *files = self->files;
    if (files->count == self->selected_count || self->entry_index >= self->is_selected.size ||
        !self->is_selected.bytes[self->entry_index])
        return true;
    g_autofree char *path = convert_backslashes(archive_decode_name(
        self->upload, get_raw_path(entry), is_zip(self) ? "CP437" : nullptr, "path"));
    if (!path)
        return false;
    archive_file *file = (archive_file *)files->list_memory.bytes + files->count++;
    return text_builder_add(&files->path_memory, path, strlen(path), self->upload->error) &&
           read_content(self, archive_entry_size(entry), file);
}

/* libarchive accepts a tar that ends after any entry, without its end-of-archive marker. */
static bool check_archive_end(const unpack_context *self, int status)
{
    const body *content = &self->upload->content;
    if (status != ARCHIVE_EOF)
        return reject_corrupt_archive(self, archive_error_string(self->reader));
    size_t marker_end = archive_read_header_position(self->reader) + TAR_BLOCK_BYTES;
    return zip_has_signature(content) || marker_end <= body_get_size(content) ||
           reject_corrupt_archive(self, "no end-of-archive marker");
}

static bool for_each_entry(unpack_context *self,
                           bool (*visit)(unpack_context *, struct archive_entry *))
{
    body *content = &self->upload->content;
    if (body_starts_with(content, EMPTY_ZIP)) /* which libarchive does not recognise */
        return true;
    if (!(self->reader = archive_read_new()))
        return problem_from_errno(self->upload->error, ENOMEM, "read the archive");
    if (zip_has_signature(content)) {
        archive_read_support_format_zip_seekable(self->reader);
        archive_read_set_format_option(self->reader, "zip", "mac-ext", nullptr);
    } else {
        archive_read_support_format_tar(self->reader);
    }
    int status = archive_read_open_memory(self->reader, content->start, body_get_size(content));
    bool ok = true;
    for (self->entry_index = 0; ok && (status == ARCHIVE_OK || status == ARCHIVE_WARN);
         self->entry_index++) {
        struct archive_entry *entry = nullptr;
        status = archive_read_next_header(self->reader, &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            break;
        ok = work_check_active(self->upload->work, self->upload->error) && visit(self, entry);
        size_t position = archive_filter_bytes(self->reader, 0);
        region_release_pages(&content->memory,
                             content->start + MIN(position, body_get_size(content)));
    }
    ok = ok && check_archive_end(self, status);
    archive_read_free(self->reader);
    return ok;
}

bool archive_finish_files(archive_files *files, problem *error)
{
    files->list = (const archive_file *)files->list_memory.bytes;
    return text_builder_finish(&files->path_memory, &files->paths, error);
}

static bool unpack_entries(unpack_context *self)
{
    problem *error = self->upload->error;
    if (!for_each_entry(self, count_entry) ||
        !region_resize(&self->files->list_memory, self->selected_count * sizeof(archive_file),
                       error) ||
        !for_each_entry(self, extract_entry) || !archive_finish_files(self->files, error))
        return false;
    if (self->scratch && fflush(self->scratch) != 0)
        return problem_from_errno(error, errno, "write the extracted files");
    return !self->scratch || region_load(&self->files->unpacked, fileno(self->scratch), error);
}

bool archive_unpack(parse_context *upload, const archive_filter *filter, archive_files *files)
{
    unpack_context self = {.upload = upload, .filter = filter, .files = files};
    files->body = &upload->content.memory;
    parse_set_report(upload, "skipped_files", json_integer(0));
    /* libarchive returns paths in the encoding of the thread's locale. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (!utf8)
        return problem_from_errno(upload->error, errno, "load the locale C.UTF-8");
    locale_t previous_locale = uselocale(utf8);
    size_t reserved_bytes = 0;
    bool ok =
        (!zip_has_signature(&upload->content) || reserve_zip_directory(upload, &reserved_bytes)) &&
        unpack_entries(&self);
    budget_release(&reserved_bytes);
    region_clear(&self.is_selected);
    uselocale(previous_locale);
    freelocale(utf8);
    if (self.scratch)
        fclose(self.scratch);
    return ok;
}

bool archive_add_file(parse_context *upload, archive_files *files, const char *path,
                      const void *bytes, size_t size)
{
    files->body = &upload->content.memory;
    if (!region_reserve(&files->list_memory, (files->count + 1) * sizeof(archive_file),
                        upload->error))
        return false;
    archive_file *file = (archive_file *)files->list_memory.bytes + files->count;
    size_t offset = files->count > 0 ? file[-1].offset + file[-1].size : 0;
    if (!region_reserve(&files->unpacked, offset + size + 1, upload->error))
        return false;
    *file = (archive_file){offset, size, .is_unpacked = true};
    files->count++;
    memcpy(files->unpacked.bytes + offset, bytes, size);
    return text_builder_add(&files->path_memory, path, strlen(path), upload->error);
}

void archive_files_clear(archive_files *files)
{
    region_clear(&files->unpacked);
    region_clear(&files->list_memory);
    text_builder_clear(&files->path_memory);
}

const char *archive_get_bytes(const archive_files *files, size_t index)
{
    const archive_file *file = &files->list[index];
    return (file->is_unpacked ? &files->unpacked : files->body)->bytes + file->offset;
}

/* Releases the pages of `memory` that span the files in [first, end). */
static void release_pages(const region *memory, bool is_unpacked, const archive_file *first,
                          const archive_file *end)
{
    size_t low = SIZE_MAX, high = 0;
    for (const archive_file *file = first; file < end; file++) {
        if (file->is_unpacked == is_unpacked && file->size > 0) {
            low = MIN(low, file->offset / RELEASE_ALIGNMENT * RELEASE_ALIGNMENT);
            high = MAX(high, file->offset + file->size);
        }
    }
    if (memory->is_mapped && low < high)
        madvise(memory->bytes + low, high - low, MADV_DONTNEED);
}

void archive_release(const archive_files *files, size_t first, size_t end)
{
    release_pages(files->body, false, files->list + first, files->list + end);
    release_pages(&files->unpacked, true, files->list + first, files->list + end);
}
