/* Misspellings of a column's values, and of their words. Both are called tokens here.
 *
 * A token near a more frequent one, its source, is either a misspelling or a valid variant. The
 * odds are the ratio of the expected numbers of each that have the token's count. Misspellings grow
 * with the source's count and are rare themselves; variants do not, and are as frequent as other
 * valid tokens. EM fits the error rate and that frequency. The number of variants per source
 * depends on the class of the edit, and a trigram model adds those that are near it by chance.
 *
 * Two tokens one edit apart are equal after at most one deletion from each, so an index of
 * deletions finds the sources in linear time. */
#ifndef CORE_CELLS_ERRORS_SPELLING_H
#define CORE_CELLS_ERRORS_SPELLING_H

#include "core/cells/errors/detectors.h"

constexpr size_t RG_MAX_EDIT_DISTANCE = 3; /* from a common value; 1 from any other source */
constexpr double RG_ALPHABET_SIZE = 26;    /* the characters that an edit can add */

typedef struct rg_match {
    double odds;
    double count, source_count;
    rg_edit_class edit_class;
    double density;    /* from rg_estimate_token_density() */
    double edit_count; /* the tokens that such an edit can make of the source */
    const char *source;
    double suggestion_risk; /* the probability of another source with the same variant key */
    uint64_t word_key;      /* of the token, if it is a word */
} rg_match;

/* The polynomial sum of chars[i] * HASH_BASE^i. */
uint64_t rg_hash_chars(rg_chars text, bool folds_case);

/* Writes the keys of `token` with each character deleted, as it is, and in lower case. */
size_t rg_list_variant_keys(rg_tag level, rg_chars token, uint64_t *keys);

/* Returns the first word of `text` at or after `*position`, and advances that. */
rg_chars rg_find_next_word(rg_chars text, size_t *position);

static inline uint64_t rg_make_word_key(rg_chars word)
{
    return rg_make_key(RG_TAG_WORD, rg_hash_chars(word, false));
}

static inline uint64_t rg_make_word_pair_key(rg_chars first, rg_chars second)
{
    return rg_make_key(rg_make_key(RG_TAG_WORD_PAIR, rg_hash_chars(first, true)),
                       rg_hash_chars(second, true));
}

/* A misspelling's count has a power law, cut off near the source's total of misspellings. */
double rg_compute_match_odds(const rg_parameters *p, const rg_channel *channel, const rg_match *m);

/* Finds the most probable source of a token that occurs `count` times. */
rg_match rg_find_source(const rg_value *value, rg_tag level, rg_chars token, double count);

/* Trains the trigram model in `map` on a valid token. */
void rg_add_ngrams(rg_map *map, rg_tag level, rg_chars token);

/* Returns the probability of `token` under that model, times the tokens that trained it. */
double rg_estimate_token_density(const rg_value *value, rg_tag level, rg_chars token);

rgraph_status rg_fit_spelling(rg_column_fit *fit);

#endif
