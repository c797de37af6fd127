/* Records each cell's text in its source column. A batch looks its cells up in the columns'
 * dictionaries, which are constant during a round, and defers the new entries. The columns then
 * take the round's rows in parallel, each in row order. */
#include "table/builder/pass.h"

#include <math.h>
#include <string.h>

constexpr int MAX_EXCLUDED_BYTES = 256 << 20; /* of the texts of a column in ignore_columns */
constexpr int MAX_HOT_ENTRIES = 4096;         /* that stay in the CPU's cache */
static_assert(MAX_HOT_ENTRIES < MAX_LEVELS);  /* so a column without `levels` defers all entries */
constexpr int MAX_CACHED_INTEGERS = 1 << 17;  /* covers all codes of five digits */

typedef struct cached_integer {
    uint32_t code, entry; /* `code` has CODE_INTEGER, or is 0 in an empty slot */
} cached_integer;

/* A builder's entry: SOURCE_TEMPLATE_PREFIX, and then a template. */
typedef char template_entry[TEMPLATE_MAX_SIZE + 2];

/* Replaces the digits before any exponent. Covers units, grouping, padding and parentheses. */
static bool build_number_template(const cell *field, double value, char *template)
{
    const char *text = field->text;
    uint64_t digits = 0;
    size_t digit_count = 0, size = field->size;
    for (size_t i = 0, exponent_start = size; i < size; i++) {
        unsigned char byte = text[i];
        if (G_LIKELY(byte - (unsigned)'0' < 10 && i < exponent_start)) {
            if (digits >= UINT64_MAX / 10)
                return false;
            digits = 10 * digits + (byte - '0');
            digit_count++;
            byte = TEMPLATE_DIGIT;
        } else if (byte <= TEMPLATE_SIGN) {
            return false;
        } else if (digit_count > 0 && (byte | 0x20) == 'e') {
            exponent_start = i;
        }
        template[1 + i] = (char)byte;
    }
    /* The ratio is 10^scale, and its binary exponent gives scale: log10(2) is 1233 / 2^12. */
    int scale = digits && value ? (ilogb(1.01 * digits / fabs(value)) + 3LL) * 1233 >> 12 : 0;
    template[0] = TEMPLATE_SCALE_BASE + scale;
    return digit_count > 0 && scale >= 0 && scale <= TEMPLATE_MAX_SCALE &&
           rg_template_scale_value(value, scale) == digits;
}

/* The same, for a cell whose digits number_scan() has verified, as in numpy.savetxt's notation. */
static bool build_exponent_template(const cell *field, char *template)
{
    const char *text = field->text;
    size_t first = *text == '-', mark = first, end = field->size;
    memcpy(template + 1, text, field->size);
    while (g_ascii_isdigit(text[mark]))
        mark++;
    while ((text[--end] | 0x20) != 'e')
        continue;
    memset(template + 1 + first, TEMPLATE_DIGIT, end - first);
    template[1 + mark] = text[mark];
    template[0] = TEMPLATE_SCALE_BASE + field->notation - NOTATION_EXPONENT - 1;
    return true;
}

/* Assigns the runs of digits to the fields of a date, in the order of the column's notation. */
static bool build_date_template(const cell *field, date_notation notation, double value,
                                char *template)
{
#define TIME_FIELDS TEMPLATE_HOUR, TEMPLATE_MINUTE, TEMPLATE_SECOND, TEMPLATE_DIGIT, 0
    static const char year_first[] = {TEMPLATE_YEAR, TEMPLATE_MONTH, TEMPLATE_DAY, TIME_FIELDS},
                      day_first[] = {TEMPLATE_DAY, TEMPLATE_MONTH, TEMPLATE_YEAR, TIME_FIELDS},
                      month_first[] = {TEMPLATE_MONTH, TEMPLATE_DAY, TEMPLATE_YEAR, TIME_FIELDS},
                      time_only[] = {TIME_FIELDS};
    const char *text = field->text, *end = text + field->size;
    const char *placeholder = notation == DATES_TIME_OF_DAY ? time_only
                              : number_scan_digits(text, end, &(uint64_t){}) == text + 4
                                  ? year_first
                              : notation == DATES_MONTH_FIRST ? month_first
                                                              : day_first;
    uint64_t fields[TEMPLATE_SIGN], numbers[TEMPLATE_SIGN] = {};
    const char *first_placeholder = placeholder;
    int decimals = 0;
    *template++ = TEMPLATE_DATE;
    while (text < end) {
        if (!*placeholder || !number_is_digit(text, end) ||
            (*placeholder == TEMPLATE_DIGIT && !strchr(".,", text[-1]))) {
            *template++ = *text++;
            continue;
        }
        int byte = (unsigned char)*placeholder++, length = 0;
        for (; number_is_digit(text, end) && length < TEMPLATE_MAX_SECOND_DECIMALS; length++) {
            numbers[byte] = 10 * numbers[byte] + (*text++ - '0');
            *template++ = (char)byte;
        }
        decimals = byte == TEMPLATE_DIGIT ? length : 0;
    }
    bool matches = rg_template_split_date(value, decimals, fields);
    for (const char *used = first_placeholder; matches && used < placeholder; used++)
        matches = numbers[(int)*used] == fields[(int)*used];
    return matches;
}

/* In a column of mostly distinct texts, a lookup seldom succeeds. In a large dictionary it misses
 * the cache, which string_set_add_all() hides. But only an entry that is found gives its level. */
static bool find_entry(row_batch *batch, const recorded_column *recorded, const char *text,
                       size_t size, uint32_t *code)
{
    const source_builder *builder = &recorded->builder;
    bool is_deferred = 2 * builder->used_entry_count > builder->rows ||
                       (builder->used_entry_count > MAX_HOT_ENTRIES && recorded->levels.size == 0);
    *code = is_deferred ? NO_STRING : string_set_find(&builder->entries, text, size);
    if (*code != NO_STRING)
        return true;
    *code = CODE_DEFERRED | batch->deferred_entries.size;
    return text_builder_add(&batch->deferred_entries, text, size, &batch->error);
}

bool record_cell(row_batch *batch, const row_pass *pass, size_t recorded_index, const cell *field,
                 double value, uint32_t *code)
{
    const recorded_column *recorded = &pass->recorded[recorded_index];
    *code = CODE_PLAIN | field->notation;
    if (recorded_index == pass->recorded_count)
        return true;
    const planned_column *column = &pass->plan->columns[recorded->column];
    if (column->conversion == CONVERT_NUMBER && number_is_fixed_point(field->notation))
        return true;
    if (column->conversion == CONVERT_NONE && field->notation == NOTATION_INTEGER &&
        field->kind == CELL_NUMBER && field->form == FORM_PLAIN && field->value >= 0 &&
        field->value < SMALL_INTEGER_LIMIT) {
        *code = CODE_INTEGER | (uint32_t)field->value;
        return true;
    }
    template_entry entry = {SOURCE_TEMPLATE_PREFIX};
    if (field->quoting == CELL_BINARY && field->kind == CELL_DATE && isfinite(value))
        return find_entry(batch, recorded, entry, stpcpy(entry + 1, field->text) - entry, code);
    cell decoded;
    if (field->quoting != CELL_UNQUOTED) {
        decoded = *field;
        field = &decoded;
        if (!cell_decode(&decoded, batch->decode_buffer, &batch->error) && !is_excluded(column))
            return false;
    }
    if (isfinite(value) && field->size < TEMPLATE_MAX_SIZE &&
        (column->conversion == CONVERT_DATE
             ? build_date_template(field, column->schema.dates, value, entry + 1)
         : field->notation ? build_exponent_template(field, entry + 1)
                           : build_number_template(field, value, entry + 1)))
        return find_entry(batch, recorded, entry, field->size + 2, code);
    return find_entry(batch, recorded, field->text, field->size, code);
}

static bool add_plain_template(recorded_column *recorded, size_t notation, char decimal_mark,
                               problem *error)
{
    template_entry entry = {SOURCE_TEMPLATE_PREFIX};
    number_build_template(notation, decimal_mark ? decimal_mark : '.', entry + 1);
    uint32_t code = 0;
    bool ok = string_set_add(&recorded->builder.entries, entry, strlen(entry), &code, error);
    recorded->plain_codes[notation] = 1 + code;
    return ok;
}

/* Resolves `count` codes with CODE_INTEGER. Only those that miss the cache are formatted. It
 * grows with the hash table of the entries, which ascending ids do not have. */
static bool resolve_integers(recorded_column *recorded, uint32_t *codes, size_t count,
                             problem *error)
{
    size_t slot_count =
        CLAMP(recorded->builder.entries.slots.size / sizeof(uint32_t), 1, MAX_CACHED_INTEGERS);
    if (slot_count * sizeof(cached_integer) > recorded->integers.size &&
        !region_allocate_zeros(&recorded->integers, slot_count * sizeof(cached_integer), error))
        return false;
    cached_integer *cache = (cached_integer *)recorded->integers.bytes;
    char buffers[CHUNK_ROWS][sizeof "536870911"];
    const char *texts[CHUNK_ROWS];
    uint32_t misses[CHUNK_ROWS], entries[CHUNK_ROWS];
    size_t miss_count = 0;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&cache[codes[i] & (slot_count - 1)]);
    for (size_t i = 0; i < count; i++) {
        cached_integer cached = cache[codes[i] & (slot_count - 1)];
        if (cached.code == codes[i]) {
            codes[i] = cached.entry;
            continue;
        }
        texts[miss_count] =
            number_format_count(codes[i] ^ CODE_INTEGER, buffers[miss_count] + sizeof *buffers);
        misses[miss_count++] = i;
    }
    if (miss_count > 0 &&
        !string_set_add_all(&recorded->builder.entries, texts, miss_count, entries, error))
        return false;
    for (size_t k = 0; k < miss_count; k++) {
        uint32_t *code = &codes[misses[k]];
        cache[*code & (slot_count - 1)] = (cached_integer){*code, entries[k]};
        *code = entries[k];
    }
    return true;
}

/* Replaces each code that has a flag with its entry's index. Entries are added in row order. */
static bool resolve_codes(recorded_column *recorded, const row_batch *batch, uint32_t *codes,
                          size_t count, problem *error)
{
    uint32_t flags = 0;
    for (size_t i = 0; i < count; i++)
        flags |= codes[i];
    for (size_t i = 0; flags >= CODE_INTEGER && i < count; i++) {
        if (codes[i] & CODE_DEFERRED) {
            const char *texts[CHUNK_ROWS];
            size_t run = 0;
            for (; i + run < count && codes[i + run] & CODE_DEFERRED; run++)
                texts[run] =
                    batch->deferred_entries.memory.bytes + (codes[i + run] ^ CODE_DEFERRED);
            if (!string_set_add_all(&recorded->builder.entries, texts, run, codes + i, error))
                return false;
            i += run - 1;
        } else if (codes[i] & CODE_PLAIN) {
            size_t notation = codes[i] ^ CODE_PLAIN;
            if (!recorded->plain_codes[notation] &&
                !add_plain_template(recorded, notation, batch->cursor.decimal_mark, error))
                return false;
            codes[i] = recorded->plain_codes[notation] - 1;
        } else if (codes[i] & CODE_INTEGER) {
            size_t run = 1;
            while (i + run < count && is_integer_code(codes[i + run]))
                run++;
            if (!resolve_integers(recorded, codes + i, run, error))
                return false;
            i += run - 1;
        }
    }
    return true;
}

/* Looks up the level of each entry that no appended row uses yet. */
static bool find_levels(const row_pass *pass, recorded_column *recorded, problem *error)
{
    const string_set *entries = &recorded->builder.entries;
    const column_dictionary *dictionary = pass->dictionaries[recorded->column];
    if (pass->plan->columns[recorded->column].conversion != CONVERT_LEVEL ||
        (dictionary && dictionary->overflowed)) {
        region_clear(&recorded->levels);
        return true;
    }
    if (!region_reserve(&recorded->levels, entries->texts.count * sizeof(uint32_t), error))
        return false;
    for (size_t i = recorded->builder.used_entry_count; i < entries->texts.count; i++) {
        const char *text = string_set_get(entries, i);
        ((uint32_t *)recorded->levels.bytes)[i] =
            dictionary ? string_set_find(&dictionary->distinct, text, strlen(text)) : NO_STRING;
    }
    return true;
}

bool record_merge_column(row_pass *pass, size_t index, const row_batch *batch, problem *error)
{
    recorded_column *recorded = &pass->recorded[index];
    source_builder *builder = &recorded->builder;
    constexpr size_t line_rows = 1 << ROW_CODE_BLOCK_SHIFT;
    const uint32_t *batch_codes = (const uint32_t *)batch->codes.bytes;
    size_t code_bytes = pass_get_expected_rows(pass) * builder->code_size;
    if (code_bytes > builder->codes.size) {
        if (!region_resize(&builder->codes, code_bytes, error))
            return false;
        region_prefault(&builder->codes, 0, code_bytes);
    }
    uint32_t codes[CHUNK_ROWS];
    uint32_t first_code = batch->rows ? batch_codes[get_code_index(batch, pass, 0, index)] : 0;
    bool is_repeated = first_code / CODE_REPEATED == 1;
    for (size_t i = 0; is_repeated && i < CHUNK_ROWS; i++)
        codes[i] = first_code ^ CODE_REPEATED;
    for (size_t first = 0; first < batch->rows && !recorded->is_dropped; first += CHUNK_ROWS) {
        size_t count = MIN(batch->rows - first, CHUNK_ROWS);
        for (size_t i = 0; !is_repeated && i < count; i += line_rows)
            memcpy(codes + i, batch_codes + get_code_index(batch, pass, first + i, index),
                   line_rows * sizeof *codes);
        if (!resolve_codes(recorded, batch, codes, count, error) ||
            !find_levels(pass, recorded, error) ||
            !source_builder_append(builder, codes, count, error))
            return false;
        recorded->is_dropped = builder->entries.texts.size > MAX_EXCLUDED_BYTES &&
                               is_excluded(&pass->plan->columns[recorded->column]);
    }
    if (recorded->is_dropped)
        source_builder_clear(builder);
    return true;
}
