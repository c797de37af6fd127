#include "formats/cells/suffix.h"

#include "formats/number.h"

#include <string.h>

constexpr int MAX_NUMBER_BYTES = 40;
constexpr gunichar DEGREE_SIGN = 0xb0;

typedef struct suffixed_number {
    cell number;
    char suffix[UPLOAD_SUFFIX_SIZE]; /* without a final period. Empty if it is too long */
    bool is_attached;                /* no space precedes the suffix */
} suffixed_number;

static bool is_unit_character(gunichar character)
{
    return g_unichar_isalpha(character) || character == DEGREE_SIGN;
}

/* Splits the text before its first letter. */
static suffixed_number split_suffix(const cell *field)
{
    const char *pos = field->text, *end = pos + field->size;
    while (pos < end && !is_unit_character(g_utf8_get_char(pos)))
        pos = g_utf8_next_char(pos);
    suffixed_number parts = {
        .number = cell_trim(&(cell){.text = field->text, .size = pos - field->text})};
    parts.is_attached = parts.number.text + parts.number.size == pos;
    cell suffix = cell_trim(&(cell){.text = pos, .size = end - pos});
    suffix.size -= suffix.size > 0 && suffix.text[suffix.size - 1] == '.';
    if (suffix.size < sizeof parts.suffix)
        memcpy(parts.suffix, suffix.text, suffix.size);
    return parts;
}

/* `words` has a space before and after each word. */
static bool is_listed(const char *words, const char *word)
{
    size_t size = strlen(word);
    for (const char *pos = words; size > 0 && (pos = strstr(pos + 1, word));)
        if (pos[-1] == ' ' && pos[size] == ' ')
            return true;
    return false;
}

/* Returns the multiplier as an exponent, such as "e6", or nullptr. Without a currency sign, 5m is
 * in metres and 300 K in kelvins. */
static const char *find_exponent(const suffixed_number *parts, bool is_money)
{
    static const struct {
        const char *exponent, *words, *attached_letters, *money_letters;
    } multipliers[] = {
        {"e3", " thousand ", " k K ", " k K "},
        {"e6", " million Million mn ", " M ", " m M MM "},
        {"e9", " billion Billion bn Bn ", " B ", " b B "},
        {"e12", " trillion Trillion tn ", " ", " T "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(multipliers); i++)
        if (is_listed(multipliers[i].words, parts->suffix) ||
            (is_money
                 ? is_listed(multipliers[i].money_letters, parts->suffix)
                 : parts->is_attached && is_listed(multipliers[i].attached_letters, parts->suffix)))
            return multipliers[i].exponent;
    return nullptr;
}

/* Appends the exponent to the text, since 25.7 * 1e6 would round twice. */
static bool read_scaled(const cell *number, const char *exponent, char decimal_mark, double *value)
{
    char text[MAX_NUMBER_BYTES + sizeof "e12"];
    if (number->size == 0 || number->size > MAX_NUMBER_BYTES)
        return false;
    memcpy(text, number->text, number->size);
    return number_read(text, g_stpcpy(text + number->size, exponent) - text, decimal_mark, value);
}

bool suffix_read_amount(const cell *trimmed, char decimal_mark, double *value)
{
    if (!g_ascii_isalpha(trimmed->text[trimmed->size - 1]))
        return number_read(trimmed->text, trimmed->size, decimal_mark, value);
    suffixed_number parts = split_suffix(trimmed);
    const char *exponent = find_exponent(&parts, true);
    return exponent && read_scaled(&parts.number, exponent, decimal_mark, value);
}

/* Accepts kg, °C, km/h, m², m3 and "sq ft", but neither "Main St" nor the x640 of 3x640. */
static bool is_unit(const char *suffix)
{
    for (const char *pos = suffix; *pos; pos = g_utf8_next_char(pos)) {
        gunichar character = g_utf8_get_char(pos);
        if (!is_unit_character(character) && *pos != '/' &&
            g_unichar_type(character) != G_UNICODE_OTHER_NUMBER &&
            !(*pos == ' ' && g_ascii_islower(pos[1])) &&
            !((*pos == '2' || *pos == '3') && pos[-1] == 'm'))
            return false;
    }
    return *suffix;
}

/* An integer with an attached letter, capitals or ordinal ending, except for common units. */
static bool is_code(const suffixed_number *parts)
{
    const char *suffix = parts->suffix;
    return parts->is_attached && !cell_contains(&parts->number, '.') &&
           !cell_contains(&parts->number, ',') &&
           (!suffix[1] || !suffix[strspn(suffix, G_CSET_A_2_Z)] ||
            is_listed(" st nd rd th ", suffix)) &&
           !is_listed(" g h k l m s K M KB MB GB TB KG ", suffix);
}

bool suffix_read_number(cell *trimmed, char decimal_mark)
{
    if (trimmed->size > MAX_NUMBER_BYTES)
        return false;
    suffixed_number parts = split_suffix(trimmed);
    if (!is_unit(parts.suffix))
        return false;
    const char *exponent = find_exponent(&parts, false);
    if (!read_scaled(&parts.number, exponent ? exponent : "", decimal_mark, &trimmed->value))
        return false;
    trimmed->form = is_code(&parts) ? FORM_CODE : FORM_QUANTITY;
    return true;
}

/* "days" and "lbs" are plurals, but "ms" and "m/s" are not. */
static suffix_key make_unit_key(const char *unit, bool *is_plural)
{
    suffix_key key = {};
    size_t size = strlen(unit);
    *is_plural = size > 2 && unit[size - 1] == 's' && g_ascii_islower(unit[size - 2]);
    memcpy(key.text, unit, size - *is_plural);
    return key;
}

suffix_key suffix_get_key(const cell *field, bool *is_plural)
{
    suffixed_number parts = split_suffix(field);
    return make_unit_key(find_exponent(&parts, false) ? SUFFIX_MULTIPLIER_KEY : parts.suffix,
                         is_plural);
}

bool suffix_matches_column(const cell *field, const char *suffix, bool has_multipliers)
{
    bool is_plural;
    suffix_key key = suffix_get_key(field, &is_plural);
    if (g_str_equal(key.text, SUFFIX_MULTIPLIER_KEY))
        return has_multipliers;
    return *suffix && g_str_equal(key.text, make_unit_key(suffix, &is_plural).text);
}

void suffix_merge_votes(suffix_vote *sum, const suffix_vote *term)
{
    if (memcmp(&sum->leader, &term->leader, sizeof sum->leader) == 0)
        sum->lead += term->lead;
    else if (sum->lead >= term->lead)
        sum->lead -= term->lead;
    else
        *sum = (suffix_vote){term->leader, term->lead - sum->lead};
}
