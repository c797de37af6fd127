#include "formats/workbook/workbook.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_FORMAT_ID = UINT16_MAX;
constexpr size_t MAX_LISTED_BYTES = 300; /* of the sheets' names in an error */
constexpr size_t MAX_REPORTED_SHEETS = 100;

typedef struct workbook_loader {
    workbook *book;
    GString *sheet_names;
    bool has_name_match;
    char *main_path, *sheet_id, *styles_path, *strings_path;
    uint8_t *formats; /* style_flags by numFmtId */
    bool has_cell_styles;
    string_runs runs;
} workbook_loader;

/* The option `sheet` is a name, or else an index. The default is the first visible sheet. */
static bool select_sheet(void *context, const char *element, const char **attributes)
{
    workbook_loader *loader = context;
    workbook *book = loader->book;
    const char *date1904 = part_get_attribute(attributes, "date1904");
    book->is_1904_based |= g_str_equal(date1904, "1") || g_str_equal(date1904, "true");
    if (!g_str_equal(element, "sheet"))
        return true;
    const char *name = part_get_attribute(attributes, "name");
    const char *requested = book->upload->options.sheet;
    g_autofree char *index = g_strdup_printf("%zu", book->sheet_count++);
    bool is_visible = !strstr(part_get_attribute(attributes, "state"), "idden");
    if (is_visible && json_array_size(book->visible_sheets) < MAX_REPORTED_SHEETS &&
        strlen(name) <= MAX_LISTED_BYTES)
        json_array_append_new(book->visible_sheets, json_string(name));
    if (loader->has_name_match)
        return true;
    if (loader->sheet_names->len < MAX_LISTED_BYTES)
        g_string_append_printf(loader->sheet_names, ", \"%s\"", name);
    loader->has_name_match = requested && g_str_equal(requested, name);
    if (requested ? loader->has_name_match || g_str_equal(requested, index)
                  : !loader->sheet_id && is_visible) {
        g_free(book->sheet_name);
        g_free(loader->sheet_id);
        book->sheet_name = g_strdup(name);
        loader->sheet_id = g_strdup(part_get_attribute(attributes, "id"));
    }
    return true;
}

/* Returns the path of `target`, which is absolute or relative to the part `base`. */
static char *resolve_path(const char *base, const char *target)
{
    g_autofree char *directory = g_strconcat("/", base, "/..", nullptr);
    g_autofree char *path = g_canonicalize_filename(target, directory);
    return g_strdup(path + 1);
}

static bool parse_relationships(parse_context *upload, const char *path,
                                const part_handler *handler)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *relative_path = g_strdup_printf("_rels/%s.rels", name);
    g_autofree char *relationships_path = resolve_path(path, relative_path);
    return part_parse(upload, relationships_path, handler);
}

static bool resolve_relationship(void *context, const char *element, const char **attributes)
{
    workbook_loader *loader = context;
    const char *type = part_get_attribute(attributes, "Type");
    const char *target = part_get_attribute(attributes, "Target");
    char **path = g_str_equal(part_get_attribute(attributes, "Id"), loader->sheet_id)
                      ? &loader->book->sheet_path
                  : g_str_has_suffix(type, "/styles")        ? &loader->styles_path
                  : g_str_has_suffix(type, "/sharedStrings") ? &loader->strings_path
                                                             : nullptr;
    if (g_str_equal(element, "Relationship") && path && !*path)
        *path = resolve_path(loader->main_path, target);
    return true;
}

/* Elapsed time, as in [h]:mm, stays a number of days. */
static uint8_t classify_format(const char *code)
{
    static const char literals[] = "\"[^\"]*+\"|[\\\\_*].|\\[(?![hms]+])[^][]*+]|general|am/pm";
    g_autoptr(GRegex) regex = g_regex_new(literals, G_REGEX_CASELESS, 0, nullptr);
    g_autofree char *fields = g_regex_replace_literal(regex, code, -1, 0, "", 0, nullptr);
    if (!fields || strchr(fields, '['))
        return 0;
    bool has_time = strpbrk(fields, "hHsS");
    return (has_time ? STYLE_TIME : 0) |
           (strpbrk(fields, has_time ? "dDyY" : "dDyYmM") ? STYLE_DATE : 0);
}

/* The built-in formats of ECMA-376, 18.8.30, including the East Asian and Thai ones. */
static void set_builtin_formats(uint8_t *formats)
{
    static const uint8_t ranges[][3] = {
        {14, 17, STYLE_DATE}, {18, 21, STYLE_TIME}, {22, 22, STYLE_DATE | STYLE_TIME},
        {27, 36, STYLE_DATE}, {32, 33, STYLE_TIME}, {45, 45, STYLE_TIME},
        {47, 47, STYLE_TIME}, {50, 58, STYLE_DATE}, {71, 74, STYLE_DATE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        memset(formats + ranges[i][0], ranges[i][2], ranges[i][1] - ranges[i][0] + 1);
}

/* The schema orders the elements: numFmts, cellStyleXfs, cellXfs. */
static bool add_style(void *context, const char *element, const char **attributes)
{
    workbook_loader *loader = context;
    workbook *book = loader->book;
    size_t id = strtoul(part_get_attribute(attributes, "numFmtId"), nullptr, 10);
    loader->has_cell_styles |= g_str_equal(element, "cellXfs");
    if (g_str_equal(element, "numFmt") && id <= MAX_FORMAT_ID)
        loader->formats[id] = classify_format(part_get_attribute(attributes, "formatCode"));
    if (!g_str_equal(element, "xf") || !loader->has_cell_styles)
        return true;
    uint8_t flags = id <= MAX_FORMAT_ID ? loader->formats[id] : 0;
    return region_append(&book->styles, &book->style_count, &flags, 1, book->upload->error);
}

bool workbook_add_run(parse_context *upload, string_runs *runs, const char *element,
                      const char *text)
{
    if (g_str_equal(element, "rPh"))
        g_string_truncate(runs->text, runs->run_start);
    if (!g_str_equal(element, "t"))
        return true;
    runs->run_start = runs->text->len;
    return g_string_append(runs->text, text)->len <= 2 * UPLOAD_MAX_TOKEN ||
           part_reject(upload, "text too long", runs->text->str);
}

void workbook_unescape(GString *text)
{
    constexpr size_t ESCAPE_SIZE = sizeof "_x000D_" - 1;
    char *out = text->str;
    for (const char *pos = text->str; *pos;) {
        bool is_escape = pos[0] == '_' && pos[1] == 'x' &&
                         strspn(pos + 2, "0123456789abcdefABCDEF") == 4 &&
                         pos[ESCAPE_SIZE - 1] == '_';
        gunichar character = is_escape ? strtoul(pos + 2, nullptr, 16) : 0;
        if (character && g_unichar_validate(character)) {
            out += g_unichar_to_utf8(character, out);
            pos += ESCAPE_SIZE;
        } else {
            *out++ = *pos++;
        }
    }
    g_string_truncate(text, out - text->str);
}

static bool add_shared_string(void *context, const char *element, const char *text)
{
    workbook_loader *loader = context;
    workbook *book = loader->book;
    GString *string = loader->runs.text;
    if (!g_str_equal(element, "si"))
        return workbook_add_run(book->upload, &loader->runs, element, text);
    bool ok = text_builder_add(&book->string_memory, string->str, string->len, book->upload->error);
    g_string_truncate(string, 0);
    return ok;
}

static bool load_parts(workbook_loader *loader)
{
    workbook *book = loader->book;
    parse_context *upload = book->upload;
    if (!(loader->main_path = part_find_main(upload)))
        return false;
    if (!part_parse(upload, loader->main_path, &(part_handler){select_sheet, nullptr, loader}))
        return false;
    if (!loader->sheet_id && upload->options.sheet && book->sheet_count > 0)
        return problem_set(upload->error, PROBLEM_BAD_PARAMETER,
                           "sheet must be the name or the index of one of %s, got \"%.60s\".",
                           loader->sheet_names->str + strlen(", "), upload->options.sheet);
    if (loader->sheet_id &&
        !parse_relationships(upload, loader->main_path,
                             &(part_handler){resolve_relationship, nullptr, loader}))
        return false;
    if (!book->sheet_path)
        return part_reject(upload, "no visible sheet", loader->main_path);
    set_builtin_formats(loader->formats);
    return (!loader->styles_path ||
            part_parse(upload, loader->styles_path, &(part_handler){add_style, nullptr, loader})) &&
           (!loader->strings_path ||
            part_parse(upload, loader->strings_path,
                       &(part_handler){nullptr, add_shared_string, loader})) &&
           text_builder_finish(&book->string_memory, &book->shared_strings, upload->error);
}

bool workbook_open(workbook *book, parse_context *upload)
{
    book->upload = upload;
    book->visible_sheets = json_array();
    g_autoptr(GString) sheet_names = g_string_new(nullptr);
    g_autoptr(GString) string = g_string_new(nullptr);
    g_autofree uint8_t *formats = g_malloc0(MAX_FORMAT_ID + 1);
    workbook_loader loader = {book, sheet_names, .formats = formats, .runs.text = string};
    bool ok = load_parts(&loader);
    g_free(loader.main_path);
    g_free(loader.sheet_id);
    g_free(loader.styles_path);
    g_free(loader.strings_path);
    return ok;
}

static bool find_table_target(void *target, const char *, const char **attributes)
{
    if (g_str_has_suffix(part_get_attribute(attributes, "Type"), "/table"))
        g_string_assign(target, part_get_attribute(attributes, "Target"));
    return true;
}

bool workbook_parse_table(const workbook *book, const part_handler *handler)
{
    g_autoptr(GString) target = g_string_new(nullptr);
    if (!parse_relationships(book->upload, book->sheet_path,
                             &(part_handler){find_table_target, nullptr, target}))
        return false;
    g_autofree char *path = resolve_path(book->sheet_path, target->str);
    return part_parse(book->upload, path, handler);
}

void workbook_clear(workbook *book)
{
    g_free(book->sheet_name);
    g_free(book->sheet_path);
    json_decref(book->visible_sheets);
    region_clear(&book->styles);
    text_builder_clear(&book->string_memory);
}
