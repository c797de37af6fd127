/* A character trigram model of a column's valid tokens, which predicts how many of them are near a
 * source by chance. That is many among names and short codes, unless the edit gives an unusual
 * sequence of characters, and next to none among a few categories. */
#include "core/cells/errors/spelling.h"

constexpr size_t MAX_TOKEN_LENGTH = 12; /* a longer token has a negligible probability */
constexpr size_t NGRAM_ORDER = 3;

typedef struct ngram_keys {
    uint64_t context, ngram; /* without and with the last character */
} ngram_keys;

static uint64_t make_length_key(rg_tag level, rg_chars token)
{
    return rg_make_key(rg_make_key(RG_TAG_TOKEN_LENGTH, level), token.length);
}

/* Writes the keys of the n-grams that end at `position`, the shortest first. NULs precede `token`,
 * and its last character has separate counts. */
static void list_ngram_keys(rg_tag level, rg_chars token, size_t position,
                            ngram_keys keys[static NGRAM_ORDER])
{
    uint64_t context = rg_make_key(rg_make_key(RG_TAG_NGRAM, level), position + 1 == token.length);
    for (size_t i = 0; i < NGRAM_ORDER; i++) {
        keys[i] = (ngram_keys){context, rg_make_key(context, token.chars[position])};
        context = rg_make_key(context, i < position ? token.chars[position - 1 - i] : 0);
    }
}

void rg_add_ngrams(rg_map *map, rg_tag level, rg_chars token)
{
    if (token.length > MAX_TOKEN_LENGTH)
        return;
    rg_map_insert(map, make_length_key(level, token))->count++;
    ngram_keys keys[NGRAM_ORDER];
    for (size_t position = 0; position < token.length; position++) {
        list_ngram_keys(level, token, position, keys);
        for (size_t i = 0; i < NGRAM_ORDER; i++) {
            rg_map_insert(map, keys[i].context)->total++;
            rg_map_insert(map, keys[i].ngram)->count++;
        }
    }
}

/* The estimate from each context is the Dirichlet prior of that from the next longer one. */
double rg_estimate_token_density(const rg_value *value, rg_tag level, rg_chars token)
{
    double density = rg_map_get(value->map, make_length_key(level, token)).count;
    ngram_keys keys[NGRAM_ORDER];
    for (size_t position = 0; density > 0 && position < token.length; position++) {
        list_ngram_keys(level, token, position, keys);
        double probability = 1 / RG_ALPHABET_SIZE;
        for (size_t i = 0; i < NGRAM_ORDER; i++)
            probability =
                (rg_map_get(value->map, keys[i].ngram).count + RG_ALPHABET_SIZE * probability) /
                (rg_map_get(value->map, keys[i].context).total + RG_ALPHABET_SIZE);
        density *= probability;
    }
    return density;
}
