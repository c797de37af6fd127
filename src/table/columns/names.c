/* Splits a column name into words, as in order_id, OrderID or "Order id", to infer a role hint. */
#include "table/columns/plan.h"

#include <string.h>

typedef enum word_position {
    ANY_WORD,
    ONLY_WORD,
    LAST_WORD,   /* includes a one-word name */
    SUFFIX_WORD, /* the last of two or more words */
    FIRST_WORD,  /* includes a one-word name */
} word_position;

/* The first matching rule wins. */
static const struct {
    const char *words; /* each delimited by spaces */
    word_position position;
    name_hint hint;
} hint_rules[] = {
    {" id ", ONLY_WORD, HINT_ID},
    {" index ", ONLY_WORD, HINT_ROW_NUMBER},
    {" idx rownames ", ONLY_WORD, HINT_KEY},
    {" id identifier uuid guid rowid userid objectid geoid ", LAST_WORD, HINT_KEY},
    {" key ", SUFFIX_WORD, HINT_KEY},
    {" id ", FIRST_WORD, HINT_KEY},
    {" zipcode postcode fips isbn ssn ", ANY_WORD, HINT_CODE},
    {" code zip postal plz sku ", LAST_WORD, HINT_CODE},
    {" no nr num number key phone telephone ", LAST_WORD, HINT_SERIAL},
    {" date datetime timestamp datum dob ", ANY_WORD, HINT_DATE},
    {" at on dt ", SUFFIX_WORD, HINT_DATE},
    {" day week month year ", ONLY_WORD, HINT_DATE},
};

constexpr int MAX_WORD_LENGTH = 12;

typedef struct name_word {
    char text[MAX_WORD_LENGTH + 3]; /* lower case, delimited by spaces */
    bool is_first, is_last;
} name_word;

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || (unsigned char)byte > 127;
}

/* True at a capital after a lower-case letter, and between letters and digits. */
static bool is_word_boundary(const char *pos)
{
    return (g_ascii_islower(pos[-1]) && g_ascii_isupper(*pos)) ||
           g_ascii_isdigit(pos[-1]) != g_ascii_isdigit(*pos);
}

static const char *skip_separators(const char *pos)
{
    while (*pos && !is_word_byte(*pos))
        pos++;
    return pos;
}

/* Returns where the next word starts. */
static const char *parse_word(const char *pos, name_word *word)
{
    size_t size = 0;
    word->text[size++] = ' ';
    do {
        if (size <= MAX_WORD_LENGTH)
            word->text[size++] = g_ascii_tolower(*pos);
        pos++;
    } while (is_word_byte(*pos) && !is_word_boundary(pos));
    memcpy(word->text + size, " ", 2);
    pos = skip_separators(pos);
    word->is_last = !*pos;
    return pos;
}

static bool is_at_position(const name_word *word, word_position position)
{
    return position == ANY_WORD || (position == ONLY_WORD && word->is_first && word->is_last) ||
           (position == LAST_WORD && word->is_last) || (position == FIRST_WORD && word->is_first) ||
           (position == SUFFIX_WORD && word->is_last && !word->is_first);
}

name_hint infer_name_hint(const char *name, bool may_be_index)
{
    /* The index column of pandas and R: a blank name, read back as "Unnamed: 0" or, by readr,
     * "...1". */
    if (may_be_index &&
        (!*name || g_str_has_prefix(name, "Unnamed: 0") || g_str_equal(name, "...1")))
        return HINT_INDEX;

    size_t best = G_N_ELEMENTS(hint_rules);
    name_word word = {.is_first = true};
    for (const char *pos = skip_separators(name); *pos; word.is_first = false) {
        pos = parse_word(pos, &word);
        /* "lines of code", "sales per sku" and "year to date" are quantities. */
        if (strstr(" of per to ", word.text))
            break;
        for (size_t i = 0; i < best; i++)
            if (is_at_position(&word, hint_rules[i].position) &&
                strstr(hint_rules[i].words, word.text))
                best = i;
    }
    return best < G_N_ELEMENTS(hint_rules) ? hint_rules[best].hint : HINT_NONE;
}
