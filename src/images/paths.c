#include "images/paths.h"

#include "formats/cells/cell.h"
#include "table/splits.h"

#include <string.h>

constexpr int MAX_SPLIT_DEPTH = 1; /* as in PRODUCT/train/CLASS/ */
constexpr int NO_SPLITS = -1;

/* A part of a path. It is not NUL-terminated. */
typedef struct path_span {
    const char *start, *end;
} path_span;

/* Removes the last component of `directory`, which is empty or ends in a slash, and returns it. */
static path_span pop_component(path_span *directory)
{
    const char *end = directory->end - (directory->end > directory->start);
    const char *slash = memrchr(directory->start, '/', end - directory->start);
    directory->end = slash ? slash + 1 : directory->start;
    return (path_span){directory->end, end};
}

static path_span get_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (path_span){path, slash ? slash + 1 : path};
}

static size_t get_span_length(path_span span)
{
    return span.end - span.start;
}

static bool are_equal(path_span a, path_span b)
{
    return get_span_length(a) == get_span_length(b) &&
           !memcmp(a.start, b.start, get_span_length(a));
}

static bool is_one_of(path_span name, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == get_span_length(name) &&
            g_ascii_strncasecmp(*words, name.start, get_span_length(name)) == 0)
            return true;
    return false;
}

/* Returns the length of the directory that contains all `paths`, including its last slash. */
static size_t find_root_length(text_list paths)
{
    path_span root = get_directory(text_list_get(paths, 0));
    for (size_t row = 1, rows = text_list_count(paths); row < rows; row++)
        while (strncmp(root.start, text_list_get(paths, row), get_span_length(root)) != 0)
            pop_component(&root);
    return get_span_length(root);
}

/* Splits -------------------------------------------------------------------------------------- */

/* Returns the directory name at `depth` in `path`, or an empty span if there is none. */
static path_span get_component(const char *path, int depth)
{
    const char *slash = strchr(path, '/');
    for (; slash && depth > 0; depth--)
        slash = strchr(path = slash + 1, '/');
    return (path_span){path, slash ? slash : path};
}

static bool is_training_name(path_span name)
{
    return is_one_of(name, (const char *const[]){"train", "training", nullptr});
}

static bool is_split_name(path_span name)
{
    static const char *const words[] = {"val", "valid", "validation", "test", "testing", nullptr};
    return is_training_name(name) || is_one_of(name, words);
}

/* Beside other names, requires a training split and another one. So car/ and train/ are classes,
 * and so are valid/, invalid/ and test/. */
static bool has_splits_at(text_list paths, size_t root_length, int depth)
{
    bool has_training = false, has_held_out = false, has_other_names = false;
    for (size_t row = 0, rows = text_list_count(paths); row < rows; row++) {
        path_span name = get_component(text_list_get(paths, row) + root_length, depth);
        if (is_training_name(name))
            has_training = true;
        else if (is_split_name(name))
            has_held_out = true;
        else
            has_other_names |= name.end > name.start;
    }
    return has_other_names ? has_training && has_held_out : has_training || has_held_out;
}

/* Returns the depth of the split directories below the root, or NO_SPLITS. */
static int find_split_depth(text_list paths, size_t root_length)
{
    for (int depth = 0; depth <= MAX_SPLIT_DEPTH; depth++)
        if (has_splits_at(paths, root_length, depth))
            return depth;
    return NO_SPLITS;
}

static bool set_splits(table *data, size_t root_length, int depth, problem *error)
{
    g_auto(text_builder) splits = {};
    for (size_t row = 0; row < data->matrix.rows; row++) {
        path_span name = get_component(text_list_get(data->ids, row) + root_length, depth);
        if (!text_builder_add(&splits, name.start, is_split_name(name) ? get_span_length(name) : 0,
                              error))
            return false;
    }
    text_list list;
    return text_builder_finish(&splits, &list, error) && table_set_splits(data, list, error);
}

/* Labels -------------------------------------------------------------------------------------- */

/* Returns how many innermost directories have the same names in all `paths`, as in CLASS/images/.
 */
static size_t count_common_leaves(text_list paths, size_t root_length)
{
    size_t count = SIZE_MAX;
    for (size_t row = 0, rows = text_list_count(paths); count > 0 && row < rows; row++) {
        path_span first = get_directory(text_list_get(paths, 0) + root_length);
        path_span other = get_directory(text_list_get(paths, row) + root_length);
        size_t equal_count = 0;
        while (first.end > first.start && are_equal(pop_component(&first), pop_component(&other)))
            equal_count++;
        count = MIN(count, equal_count);
    }
    return count;
}

/* Matches a name that says how files are stored and not what they show, such as batch_07. */
static bool is_container(path_span name)
{
    static const char *const words[] = {"image", "images", "img",   "imgs",   "photos", "pics",
                                        "jpg",   "jpeg",   "png",   "data",   "files",  "batch",
                                        "part",  "shard",  "chunk", "folder", nullptr};
    while (name.end > name.start && strchr("0123456789_-. ", name.end[-1]))
        name.end--;
    return is_one_of(name, words);
}

/* Returns the innermost directory that is neither the split nor a container. If there is none,
 * returns the outermost container, which may be empty. */
static path_span find_label(path_span directory, size_t common_leaf_count, const char *split)
{
    for (size_t i = 0; i < common_leaf_count; i++)
        pop_component(&directory);
    path_span label = {directory.start, directory.start};
    while (directory.end > directory.start && (label.start == label.end || is_container(label))) {
        path_span name = pop_component(&directory);
        label = name.start == split ? label : name;
    }
    return label;
}

static bool set_labels(table *data, size_t root_length, int split_depth, problem *error)
{
    size_t common_leaf_count = count_common_leaves(data->ids, root_length);
    g_auto(text_builder) labels = {};
    for (size_t row = 0; row < data->matrix.rows; row++) {
        const char *path = text_list_get(data->ids, row) + root_length;
        bool has_split = split_depth != NO_SPLITS && table_get_split(data, row);
        path_span label = find_label(get_directory(path), common_leaf_count,
                                     has_split ? get_component(path, split_depth).start : nullptr);
        cell name = {.text = label.start, .size = get_span_length(label)};
        g_autofree char *composed = cell_normalize(&name, G_NORMALIZE_NFC);
        if (!text_builder_add(&labels, composed ? composed : name.text,
                              composed ? strlen(composed) : name.size, error))
            return false;
    }
    text_list list;
    return text_builder_finish(&labels, &list, error) && table_set_labels(data, list, error);
}

bool images_parse_paths(table *data, problem *error)
{
    size_t root_length = find_root_length(data->ids);
    int depth = find_split_depth(data->ids, root_length);
    if (depth != NO_SPLITS && !set_splits(data, root_length, depth, error))
        return false;
    /* An archive of one split has its name in the root. */
    if (depth == NO_SPLITS && has_splits_at(data->ids, 0, 0) && !set_splits(data, 0, 0, error))
        return false;
    return set_labels(data, root_length, depth, error);
}
