#include "core/cells/errors/spelling.h"

#include <string.h>

constexpr size_t MIN_WORD_LENGTH = 3;
constexpr uint64_t HASH_BASE = 0x9e3779b97f4a7c15;
constexpr uint32_t FIRST_IDEOGRAPH = 0x2e80;

uint64_t rg_hash_chars(rg_chars text, bool folds_case)
{
    uint64_t hash = 0;
    for (size_t i = text.length; i-- > 0;)
        hash = hash * HASH_BASE + (folds_case ? rg_fold_case(text.chars[i]) : text.chars[i]);
    return hash;
}

size_t rg_list_variant_keys(rg_tag level, rg_chars token, uint64_t *keys)
{
    rg_tag tag = level == RG_TAG_VALUE ? RG_TAG_VALUE_VARIANT : RG_TAG_WORD_VARIANT;
    uint64_t hash = rg_hash_chars((rg_chars){token.chars + 1, token.length - 1}, false), power = 1;
    size_t count = 0;
    for (; count <= token.length; count++, power *= HASH_BASE) {
        keys[count] = rg_make_key(tag, hash);
        if (count < token.length)
            hash += power * token.chars[count] -
                    power * (count + 1 < token.length ? token.chars[count + 1] : 0);
    }
    if (level == RG_TAG_VALUE)
        keys[count++] = rg_make_key(tag, rg_hash_chars(token, true));
    return count;
}

rg_chars rg_find_next_word(rg_chars text, size_t *position)
{
    while (*position < text.length) {
        size_t start = *position, letter_count = 0;
        for (; *position < text.length && rg_classify_char(text.chars[*position]); ++*position)
            letter_count += !rg_is_digit(text.chars[*position]);
        if (letter_count >= MIN_WORD_LENGTH && letter_count == *position - start)
            return (rg_chars){text.chars + start, letter_count};
        ++*position;
    }
    return (rg_chars){};
}

static bool contains_letter(rg_chars text)
{
    for (size_t i = 0; i < text.length; i++)
        if (rg_is_letter(text.chars[i]))
            return true;
    return false;
}

/* Whether `suffix` changes the meaning of a word, as in "A+", "C#", "basalt?" and "lines". */
static bool is_meaningful_suffix(rg_tag level, rg_chars suffix)
{
    const char *suffixes = level == RG_TAG_WORD ? "s" : "*+#?";
    return suffix.length == 1 && suffix.chars[0] < 0x80 && strchr(suffixes, suffix.chars[0]);
}

static rg_edit_class classify_edit(rg_tag level, rg_chars token, rg_chars source)
{
    rg_chars added = token, removed = source;
    size_t start = rg_strip_common_affixes(&added, &removed), end = start + removed.length;
    if (rg_hash_chars(added, true) == rg_hash_chars(removed, true))
        return level == RG_TAG_WORD ? RG_EDIT_NONE
               : source.length > 2  ? RG_EDIT_LETTER
                                    : RG_EDIT_CODE;
    bool is_appended = removed.length == 0 && start > 0 && rg_is_letter(source.chars[start - 1]) &&
                       (end == source.length || !rg_is_letter(source.chars[end]));
    if (is_appended && is_meaningful_suffix(level, added))
        return RG_EDIT_CODE;
    while (removed.length == 0 && added.length > 1 &&
           added.chars[0] == added.chars[added.length - 1])
        added.length--; /* a repeated keystroke */
    bool is_transposition = added.length == 2 && removed.length == 2 &&
                            added.chars[0] == removed.chars[1] &&
                            added.chars[1] == removed.chars[0];
    bool is_substitution = added.length == 1 && removed.length == 1;
    bool has_letter = contains_letter(added) || contains_letter(removed);
    bool involves_digit = added.length > 0 && rg_is_digit(added.chars[0]);
    for (size_t i = start; i <= end && i < source.length; i++)
        involves_digit |= rg_is_digit(source.chars[i]);
    if (!is_transposition && rg_max(added.length, removed.length) > 1) {
        size_t max_distance = rg_min(source.length / 4, RG_MAX_EDIT_DISTANCE);
        bool is_near = !involves_digit && rg_is_within_distance(added, removed, max_distance);
        return is_near ? RG_EDIT_CODE : RG_EDIT_NONE;
    }
    if (!has_letter)
        return involves_digit      ? RG_EDIT_NUMBER
               : is_substitution   ? RG_EDIT_CODE
               : source.length > 2 ? RG_EDIT_LETTER
                                   : RG_EDIT_SHORT;
    size_t word_start = start, word_end = end;
    while (word_start > 0 && rg_is_letter(source.chars[word_start - 1]))
        word_start--;
    while (word_end < source.length && rg_is_letter(source.chars[word_end]))
        word_end++;
    if (word_end > word_start && source.chars[word_start] >= FIRST_IDEOGRAPH)
        return RG_EDIT_CODE;
    if (word_end - word_start < MIN_WORD_LENGTH) {
        bool adds_lower_case = removed.length == 0 &&
                               rg_classify_char(added.chars[0]) == RG_LOWER &&
                               rg_classify_char(source.chars[0]) == RG_UPPER;
        return is_transposition || adds_lower_case ? RG_EDIT_SHORT : RG_EDIT_CODE;
    }
    if (!is_transposition && level == RG_TAG_WORD && source.length == MIN_WORD_LENGTH)
        return RG_EDIT_CODE; /* "the" has many valid neighbours */
    if (!is_transposition &&
        (word_end - word_start <= 4 || word_end == end || (is_substitution && word_start == start)))
        return RG_EDIT_SHORT;
    return RG_EDIT_LETTER;
}

/* A deletion or a transposition chooses a position in `source`; other edits a character too. */
static double count_similar_edits(rg_chars token, rg_chars source)
{
    double position_count = source.length;
    rg_strip_common_affixes(&token, &source);
    bool adds_char = token.length == 1 || token.length > source.length;
    return adds_char ? position_count * RG_ALPHABET_SIZE : position_count;
}

double rg_compute_match_odds(const rg_parameters *p, const rg_channel *channel, const rg_match *m)
{
    const double variant_rates[] = {
        [RG_EDIT_NUMBER] = 1,
        [RG_EDIT_CODE] = 1,
        [RG_EDIT_SHORT] = p->short_variants,
        [RG_EDIT_LETTER] = p->letter_variants,
    };
    /* The prior adds at most one misspelling, since a frequent source would have shown more. */
    double expected =
        (channel->error_rate * m->source_count + fmin(p->min_error_rate * m->source_count, 1)) /
        RG_EDIT_CLASS_COUNT;
    double cutoff = expected + p->rare_error_rate * m->source_count;
    double misspellings = expected / (m->count * (m->count + 1)) * exp((1 - m->count) / cutoff);
    double coincidence_rate = channel->ngram_weight * m->density * m->edit_count;
    double variants = (variant_rates[m->edit_class] + coincidence_rate) *
                      (pow(m->count, -channel->exponent) - pow(m->count + 1, -channel->exponent));
    return misspellings / variants;
}

static void try_source(const rg_value *value, rg_tag level, rg_chars token, rg_slot slot,
                       rg_match *best)
{
    if (slot.count < value->parameters->min_valid_ratio * best->count)
        return;
    rg_char_buffer buffer;
    rg_match m = {
        .count = best->count, slot.count, .source = rg_map_get_text(value->map, slot.value)};
    rg_chars source = rg_decode_text(m.source, buffer);
    if (!source.length || (m.edit_class = classify_edit(level, token, source)) == RG_EDIT_NONE)
        return;
    m.density = best->source ? best->density : rg_estimate_token_density(value, level, token);
    m.suggestion_risk = 1 - slot.count / fmax(slot.total, slot.count);
    m.edit_count = count_similar_edits(token, source);
    m.odds = rg_compute_match_odds(value->parameters, &value->rules->channels[level], &m);
    if (m.odds > best->odds)
        *best = m;
}

rg_match rg_find_source(const rg_value *value, rg_tag level, rg_chars token, double count)
{
    rg_match best = {.count = count};
    if (!(value->rules->source_lengths[level] >> rg_min(token.length, 63) & 1))
        return best;
    uint64_t keys[RG_MAX_TEXT_LENGTH + 2];
    for (size_t i = rg_list_variant_keys(level, token, keys); i-- > 0;)
        try_source(value, level, token, rg_map_get(value->map, keys[i]), &best);
    const uint64_t *common = value->rules->common_values;
    bool tries_common = level == RG_TAG_VALUE && !best.source;
    for (size_t i = 0; tries_common && i < RG_MAX_COMMON_VALUES && common[i]; i++)
        try_source(value, level, token, rg_map_get(value->map, common[i]), &best);
    return best;
}

static bool is_repeated_word(const rg_value *value, rg_chars word)
{
    return rg_map_get(value->map, rg_make_word_key(word)).count > 1;
}

/* Whether other values have `source` after the word `previous`, or before the word at `position`.
 * Neighbours that occur nowhere else are no evidence against it. */
static bool fits_context(const rg_value *value, rg_chars previous, const char *source,
                         size_t position)
{
    rg_char_buffer buffer;
    rg_chars word = rg_decode_text(source, buffer),
             next = rg_find_next_word(value->text, &position);
    if (!is_repeated_word(value, previous) && !is_repeated_word(value, next))
        return previous.length || next.length;
    return rg_map_get(value->map, rg_make_word_pair_key(previous, word)).key ||
           rg_map_get(value->map, rg_make_word_pair_key(word, next)).key;
}

/* Returns the most probable misspelling among the words, and corrects all probable ones. */
static rg_match check_words(const rg_value *value)
{
    rg_match best = {};
    char *output = value->buffer;
    const uint32_t *copied = value->text.chars;
    rg_chars word, previous = {};
    for (size_t position = 0; (word = rg_find_next_word(value->text, &position)).length;
         previous = word) {
        double count = rg_count_occurrences(value, RG_TAG_WORD, rg_hash_chars(word, false));
        if (count > value->rules->max_misspelt_counts[RG_TAG_WORD])
            continue;
        rg_match m = rg_find_source(value, RG_TAG_WORD, word, count);
        if (m.source && !fits_context(value, previous, m.source, position))
            m.odds *= value->parameters->new_context_ratio;
        m.word_key = rg_make_word_key(word);
        if (m.odds > best.odds && best.odds < 1) { /* undo an improbable correction */
            output = value->buffer;
            copied = value->text.chars;
        }
        if (output && m.source && m.odds >= fmin(best.odds, 1) &&
            output - value->buffer + strlen(m.source) < RG_TEXT_BUFFER_SIZE / 4) {
            output =
                stpcpy(rg_encode_text((rg_chars){copied, word.chars - copied}, output), m.source);
            copied = word.chars + word.length;
        }
        best = m.odds > best.odds ? m : best;
    }
    bool is_corrected = copied > value->text.chars;
    if (is_corrected)
        rg_encode_text((rg_chars){copied, value->text.chars + value->text.length - copied}, output);
    best.source = is_corrected ? value->buffer : nullptr;
    return best;
}

static rg_finding check_spelling(const rg_value *value)
{
    if (value->is_missing || !value->text.length)
        return (rg_finding){};
    const uint32_t *max_counts = value->rules->max_misspelt_counts;
    double count = rg_count_occurrences(value, RG_TAG_VALUE, value->hash);
    rg_match whole = count <= max_counts[RG_TAG_VALUE]
                         ? rg_find_source(value, RG_TAG_VALUE, value->text, count)
                         : (rg_match){};
    rg_match word = count <= max_counts[RG_TAG_WORD] ? check_words(value) : (rg_match){};
    rg_match best = whole.odds >= fmin(word.odds, 1) ? whole : word;
    if (best.odds == 0)
        return (rg_finding){};
    rg_finding finding = {fmax(whole.odds, word.odds), rg_make_cell_error(RGRAPH_CELL_SPELLING),
                          best.source ? rg_hash_text(best.source) : 0, .suggestion = best.source};
    finding.word_key = best.word_key;
    finding.suggestion_risk = best.suggestion_risk;
    /* Valid codes are often one edit apart, and so are words, such as "stuck" and "struck". Unless
     * typing errors are frequent, only a longer word is corrected, and only to a repeated value. */
    if (best.edit_class != RG_EDIT_LETTER ||
        !rg_map_get(value->map, rg_make_key(RG_TAG_VALUE, finding.identity)).count)
        finding.suggestion_risk =
            fmax(best.suggestion_risk,
                 rg_estimate_typo_free_probability(value->parameters, value->rules));
    finding.error.support = fmin(best.source_count, value->rules->rows);
    finding.error.total = value->rules->rows;
    return finding;
}

const rg_detector rg_spelling_detector = {rg_fit_spelling, .check_value = check_spelling};
