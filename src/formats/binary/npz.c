/* An npz file is a zip of npy files, one for each named array. The matrix is read as any npy file
 * is. The labels and the ids are vectors of numbers or of strings, and both become text. */
#include "formats/binary/npy.h"
#include "formats/cells/cell.h"
#include "formats/number.h"
#include "formats/readers.h"
#include "formats/transport/archive.h"

#include <math.h>
#include <stdckdint.h>
#include <string.h>

#define EXTENSION ".npy"
constexpr int ZIP_NAME_LENGTH_OFFSET = 26;
constexpr int ZIP_NAME_OFFSET = 30;
#define SAVEZ_ADVICE                                                                               \
    "Save it as numpy.savez(\"x.npz\", X=rows, y=labels, ids=ids); y and ids are optional."

typedef enum member_role {
    MEMBER_MATRIX,
    MEMBER_LABELS,
    MEMBER_IDS,
    MEMBER_UNUSED,
} member_role;

typedef struct npz_member {
    const char *path; /* nullptr if the file has no such array */
    size_t index;
    npy_header header;
    const char *values;
    size_t size; /* of the values, in bytes */
} npz_member;

/* A view of a member as `rows` x `width` items. */
typedef struct item_view {
    const npz_member *member;
    char kind; /* as in NumPy: 'U', 'S', 'b', 'i', 'u' or 'f' */
    size_t rows, width, item_size;
} item_view;

bool npz_has_signature(const body *content)
{
    if (!zip_has_signature(content) || body_get_size(content) < ZIP_NAME_OFFSET)
        return false;
    const uint8_t *pos = (const uint8_t *)content->start + ZIP_NAME_LENGTH_OFFSET;
    size_t length = pos[0] | pos[1] << 8, suffix_length = strlen(EXTENSION);
    return length >= suffix_length && length <= body_get_size(content) - ZIP_NAME_OFFSET &&
           memcmp(content->start + ZIP_NAME_OFFSET + length - suffix_length, EXTENSION,
                  suffix_length) == 0;
}

static bool is_npy_path(const char *path, void *)
{
    return g_str_has_suffix(path, EXTENSION);
}

/* Returns the "%.*s" precision that prints `path` without its extension. */
static int get_name_length(const char *path)
{
    return (int)MIN(strlen(path) - strlen(EXTENSION), 80);
}

static member_role get_member_role(const npz_member *array)
{
    if (!g_ascii_strcasecmp(array->path, "y" EXTENSION) ||
        !g_ascii_strcasecmp(array->path, "labels" EXTENSION))
        return MEMBER_LABELS;
    if (!g_ascii_strcasecmp(array->path, "ids" EXTENSION))
        return MEMBER_IDS;
    return array->header.layout.dim_count >= 2 ? MEMBER_MATRIX : MEMBER_UNUSED;
}

static void select_member_content(parse_context *upload, const archive_files *archive, size_t index)
{
    upload->content.start = archive_get_bytes(archive, index);
    upload->content.end = upload->content.start + archive->list[index].size;
}

static bool open_member(parse_context *upload, const archive_files *archive, size_t index,
                        npz_member *array)
{
    *array = (npz_member){.path = text_list_get(archive->paths, index), .index = index};
    if (archive->list[index].is_corrupt)
        return problem_set(upload->error, PROBLEM_BAD_DATA,
                           "The array %.*s of the npz file is corrupt. Save and send it again.",
                           get_name_length(array->path), array->path);
    select_member_content(upload, archive, index);
    if (!npy_read_header(upload, &array->header))
        return false;
    array->values = upload->content.start;
    array->size = body_get_size(&upload->content);
    return true;
}

/* Fills `members`, indexed by role, and reports the other arrays as skipped. */
static bool find_members(parse_context *upload, const archive_files *archive, npz_member *members)
{
    static const char *const roles[] = {"the rows", "the labels", "the ids"};
    for (size_t i = 0; i < archive->count; i++) {
        npz_member array;
        if (!open_member(upload, archive, i, &array))
            return false;
        member_role role = get_member_role(&array);
        if (role == MEMBER_UNUSED)
            parse_report_skipped_file(upload, array.path);
        else if (!members[role].path)
            members[role] = array;
        else
            return problem_set(upload->error, PROBLEM_BAD_DATA,
                               "Both %.*s and %.*s of the npz file could be %s. " SAVEZ_ADVICE,
                               get_name_length(members[role].path), members[role].path,
                               get_name_length(array.path), array.path, roles[role]);
    }
    return members[MEMBER_MATRIX].path ||
           problem_set(upload->error, PROBLEM_BAD_DATA,
                       "The npz file has no array of two or more dimensions; a sparse matrix needs "
                       "toarray() first. " SAVEZ_ADVICE);
}

static bool init_item_view(parse_context *upload, const npz_member *array, size_t rows,
                           item_view *view)
{
    const binary_layout *layout = &array->header.layout;
    const char *type = array->header.descr + strspn(array->header.descr, "<>|=");
    *view = (item_view){array, *type, rows, layout->dim_count == 2 ? layout->shape[1] : 1, 0};
    if (array->header.is_numeric)
        view->item_size = rgraph_dtype_size(layout->dtype);
    else if (*type == 'U' || *type == 'S')
        view->item_size =
            MIN(g_ascii_strtoull(type + 1, nullptr, 10), UPLOAD_MAX_TOKEN) * (*type == 'U' ? 4 : 1);
    else
        return problem_set(upload->error, PROBLEM_BAD_FORMAT,
                           "The array %.*s of the npz file contains neither numbers nor strings. "
                           "Save it as numpy.asarray(values, dtype=str).",
                           get_name_length(array->path), array->path);
    size_t bytes = 0;
    bool has_valid_shape = layout->dim_count >= 1 && layout->dim_count <= 2 &&
                           layout->shape[0] == rows && view->width > 0 &&
                           (array->header.is_numeric || view->width == 1) &&
                           !ckd_mul(&bytes, rows, view->item_size) &&
                           !ckd_mul(&bytes, bytes, view->width) && bytes == array->size;
    return has_valid_shape ||
           problem_set(upload->error, PROBLEM_BAD_DATA,
                       "The array %.*s of the npz file must have one entry for each of the "
                       "%zu rows.",
                       get_name_length(array->path), array->path, rows);
}

static double read_item(const item_view *view, size_t row, size_t column, GString *text)
{
    const binary_layout *layout = &view->member->header.layout;
    size_t index =
        layout->is_fortran_order ? column * view->rows + row : row * view->width + column;
    return binary_read_item(layout, view->member->values + index * view->item_size, text);
}

static bool append_string(parse_context *upload, const item_view *view, size_t row, GString *out)
{
    const char *pos = view->member->values + row * view->item_size;
    if (view->kind == 'S') {
        g_autofree char *bytes = g_strndup(pos, view->item_size);
        g_autofree char *text = archive_decode_name(upload, bytes, nullptr, "npz file's string");
        return text && g_string_append(out, text);
    }
    for (const char *end = pos + view->item_size; pos < end; pos += sizeof(gunichar)) {
        gunichar code_point = 0;
        binary_copy_item(&code_point, pos, sizeof code_point,
                         view->member->header.layout.is_byte_swapped);
        if (code_point == 0)
            break;
        if (!g_unichar_validate(code_point))
            return problem_set(upload->error, PROBLEM_BAD_DATA,
                               "Row %zu of the npz file's array %.*s has the invalid code point "
                               "U+%04X. Decode its text with the right encoding.",
                               row, get_name_length(view->member->path), view->member->path,
                               code_point);
        g_string_append_unichar(out, code_point);
    }
    return true;
}

/* Appends the index of the row's single 1, or nothing if the row is all zeros. Returns false for
 * any other row. */
static bool append_one_hot(const item_view *view, size_t row, GString *out)
{
    for (size_t column = 0; column < view->width; column++) {
        double value = read_item(view, row, column, nullptr);
        if (value != 0 && (value != 1 || out->len > 0))
            return false;
        if (value == 1)
            number_append_count(out, column);
    }
    return true;
}

static bool read_texts(parse_context *upload, const npz_member *array, size_t rows,
                       text_builder *texts)
{
    item_view view;
    if (!init_item_view(upload, array, rows, &view))
        return false;
    bool is_label = get_member_role(array) == MEMBER_LABELS;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t row = 0; row < rows; row++) {
        g_string_truncate(text, 0);
        if (!array->header.is_numeric) {
            if (!append_string(upload, &view, row, text))
                return false;
        } else if (view.width == 1) {
            double value = read_item(&view, row, 0, text);
            if (view.kind == 'b' || !isfinite(value))
                g_string_assign(text, view.kind != 'b' ? "" : value ? "true" : "false");
        } else if (!append_one_hot(&view, row, text)) {
            return problem_set(upload->error, PROBLEM_BAD_DATA,
                               "The array %.*s of the npz file has %zu columns, and row %zu is not "
                               "one-hot. Give one value for each row, as with argmax(axis=1).",
                               get_name_length(array->path), array->path, view.width, row);
        }
        g_autofree char *composed =
            is_label
                ? cell_normalize(&(cell){.text = text->str, .size = text->len}, G_NORMALIZE_NFC)
                : nullptr;
        if (composed)
            g_string_assign(text, composed);
        if (!work_check_active(upload->work, upload->error) ||
            !text_builder_add(texts, text->str, text->len, upload->error))
            return false;
    }
    return true;
}

/* The matrix may be used in place, so the content takes ownership of the region that holds it. */
static bool read_matrix(parse_context *upload, archive_files *archive, size_t index)
{
    select_member_content(upload, archive, index);
    if (archive->list[index].is_unpacked) {
        region_clear(&upload->content.memory);
        upload->content.memory = region_steal(&archive->unpacked);
    }
    return npy_read(upload);
}

bool npz_read(parse_context *upload)
{
    g_auto(archive_files) archive = {};
    g_auto(text_builder) labels = {};
    g_auto(text_builder) ids = {};
    npz_member members[MEMBER_UNUSED] = {};
    if (!archive_unpack(upload, &(archive_filter){.accepts_path = is_npy_path}, &archive) ||
        !find_members(upload, &archive, members))
        return false;

    size_t rows = members[MEMBER_MATRIX].header.layout.shape[0];
    bool has_labels = members[MEMBER_LABELS].path && !upload->reference,
         has_ids = members[MEMBER_IDS].path;
    if (!parse_check_size(upload, rows, 0, RGRAPH_UINT8) ||
        (has_labels && !read_texts(upload, &members[MEMBER_LABELS], rows, &labels)) ||
        (has_ids && !read_texts(upload, &members[MEMBER_IDS], rows, &ids)) ||
        !read_matrix(upload, &archive, members[MEMBER_MATRIX].index))
        return false;

    return upload->sink->set_texts(upload, &ids, &labels);
}
