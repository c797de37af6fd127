/* Counts the tokens of a column, indexes the sources, and fits the channels.
 *
 * A slot of `tokens` has a row that contains the token as its value. A word's slot has its
 * position in that row's text as its total. */
#include "common/memory.h"
#include "core/cells/errors/spelling.h"

constexpr size_t MAX_SOURCES = 4096; /* the most frequent tokens */
constexpr size_t MAX_FITTED_TOKENS = 4096;
constexpr int EM_ITERATIONS = 12;

static rg_chars get_token(const rg_column_fit *fit, rg_tag level, const rg_slot *slot,
                          rg_char_buffer buffer)
{
    rg_chars text = rg_decode_text(rg_get_cell_text(fit, slot->value), buffer);
    return level == RG_TAG_VALUE ? text : rg_find_next_word(text, &(size_t){slot->total});
}

/* Returns the lowest count that at most MAX_SOURCES tokens reach, but no more than 63. */
static uint32_t find_min_source_count(const rg_map *tokens)
{
    size_t histogram[64] = {}, count = 63;
    RG_FOR_EACH_SLOT(slot, tokens)
    histogram[rg_min(slot->count, 63)]++;
    for (size_t total = histogram[count];
         count > 2 && (total += histogram[count - 1]) <= MAX_SOURCES;)
        count--;
    return count;
}

static void add_common_value(rg_column_fit *fit, uint64_t key)
{
    uint64_t *common = fit->rules->common_values;
    for (size_t i = 0; key && i < RG_MAX_COMMON_VALUES; i++) {
        if (rg_map_get(&fit->map, key).count > rg_map_get(&fit->map, common[i]).count) {
            uint64_t displaced = common[i];
            common[i] = key;
            key = displaced;
        }
    }
}

static void index_source(rg_column_fit *fit, rg_tag level, const rg_slot *slot)
{
    rg_char_buffer buffer;
    char text[RG_TEXT_BUFFER_SIZE];
    uint64_t keys[RG_MAX_TEXT_LENGTH + 2];
    rg_chars token = get_token(fit, level, slot, buffer);
    if (!token.length)
        return;
    uint32_t offset = level == RG_TAG_VALUE
                          ? rg_store_value_text(fit, slot->value)
                          : rg_map_add_text(&fit->map, text, rg_encode_text(token, text) - text);
    for (size_t i = rg_list_variant_keys(level, token, keys); i-- > 0;) {
        if (i > 0 && keys[i] == keys[i - 1])
            continue;
        rg_slot *variant = rg_map_insert(&fit->map, keys[i]);
        variant->total += slot->count;
        if (slot->count > variant->count)
            *variant = (rg_slot){keys[i], offset, slot->count, variant->total};
    }
    if (level == RG_TAG_VALUE && slot->count * 4 * RG_MAX_COMMON_VALUES >= fit->rules->rows)
        add_common_value(fit, slot->key);
    size_t max_distance = level == RG_TAG_VALUE ? RG_MAX_EDIT_DISTANCE : 1;
    for (size_t length = token.length - rg_min(token.length, max_distance);
         length <= token.length + max_distance; length++)
        fit->rules->source_lengths[level] |= UINT64_C(1) << rg_min(length, 63);
    uint32_t *max_count = &fit->rules->max_misspelt_counts[level];
    *max_count = fmax(*max_count, slot->count / fit->parent->parameters->min_valid_ratio);
}

typedef struct token_statistics {
    double token_count, occurrences, log_count_sum; /* of all tokens */
    double source_count, source_occurrences;
    double weight;                       /* the tokens that each match stands for */
    double misspelt_count;               /* of tokens, in the last iteration */
    size_t match_count, unmatched_count; /* in the sample */
    rg_match matches[2 * MAX_FITTED_TOKENS];
    const rg_slot *matched_slots[2 * MAX_FITTED_TOKENS];
} token_statistics;

/* One iteration of EM. Edits of numbers are usually valid, so they do not count as errors. Nor do
 * all occurrences of one token, unless many other tokens are misspelt too. */
static void update_channel(const rg_parameters *p, token_statistics *s, rg_channel *channel)
{
    double errors = 0, valid_count = s->token_count, log_count_sum = s->log_count_sum;
    double max_count = p->max_recurrence + s->misspelt_count;
    s->misspelt_count = 0;
    for (const rg_match *m = s->matches; m < s->matches + s->match_count; m++) {
        double wrong = s->weight * (1 - 1 / (1 + rg_compute_match_odds(p, channel, m)));
        valid_count -= wrong;
        log_count_sum -= wrong * log(m->count + 0.5);
        if (m->edit_class != RG_EDIT_NUMBER) {
            errors += wrong * fmin(m->count, max_count);
            s->misspelt_count += wrong;
        }
    }
    channel->error_rate = errors / (s->source_occurrences + errors);
    channel->exponent = fmax(valid_count, 1) / fmax(log_count_sum, 1);
    channel->ngram_weight = fmax(valid_count, 1) / fmax(s->unmatched_count, 1);
}

/* Matches a sample of the tokens. Those without a source are valid, and train the trigram model.
 * The others are matched again once that is complete. */
static void match_tokens(rg_column_fit *fit, rg_tag level, const rg_map *tokens,
                         token_statistics *s)
{
    const rg_value value = {fit->parent->parameters, fit->rules, .map = &fit->map};
    rg_char_buffer buffer;
    RG_FOR_EACH_SLOT(slot, tokens)
    {
        if (!rg_is_sampled(slot->key, 1 / s->weight) || s->match_count == 2 * MAX_FITTED_TOKENS)
            continue;
        rg_chars token = get_token(fit, level, slot, buffer);
        if (token.length && rg_find_source(&value, level, token, slot->count).source) {
            s->matched_slots[s->match_count++] = slot;
        } else if (token.length) {
            rg_add_ngrams(&fit->map, level, token);
            s->unmatched_count++;
        }
    }
    for (size_t i = 0; i < s->match_count; i++) {
        const rg_slot *slot = s->matched_slots[i];
        s->matches[i] =
            rg_find_source(&value, level, get_token(fit, level, slot, buffer), slot->count);
    }
}

static rgraph_status fit_channel(rg_column_fit *fit, rg_tag level, const rg_map *tokens)
{
    const rg_parameters *p = fit->parent->parameters;
    RG_AUTO_FREE token_statistics *s = calloc(1, sizeof *s);
    if (!s || tokens->failed)
        return RGRAPH_OUT_OF_MEMORY;
    uint32_t min_count = find_min_source_count(tokens);
    s->token_count = s->occurrences =
        level == RG_TAG_VALUE ? fit->rules->distinct_count - tokens->count : 0;
    s->log_count_sum = s->token_count * log(1.5);
    RG_FOR_EACH_SLOT(slot, tokens)
    {
        s->token_count++;
        s->occurrences += slot->count;
        s->log_count_sum += slot->count > 1 ? log(slot->count + 0.5) : log(1.5);
        if (slot->count > 1)
            rg_map_insert(&fit->map, slot->key)->count = slot->count;
        if (slot->count >= min_count && s->source_count < 2 * MAX_SOURCES) {
            index_source(fit, level, slot);
            s->source_count++;
            s->source_occurrences += slot->count;
        }
    }
    rg_channel *channel = &fit->rules->channels[level];
    *channel = (rg_channel){.error_rate = p->max_error_rate,
                            .exponent = 1 / log(2 + s->source_occurrences / (s->source_count + 1))};
    channel->ngram_weight = s->weight = fmax(s->token_count / MAX_FITTED_TOKENS, 1);
    if (s->source_count == 0)
        return RGRAPH_OK;
    match_tokens(fit, level, tokens, s);
    for (int i = 0; i < EM_ITERATIONS; i++)
        update_channel(p, s, channel);
    fit->rules->typo_rate = fmax(fit->rules->typo_rate, channel->error_rate);
    fit->rules->error_rate =
        fmax(fit->rules->error_rate, fmin((p->min_error_rate + channel->error_rate) *
                                              fmax(s->occurrences / (fit->rules->rows + 1.0), 1),
                                          p->max_error_rate));
    return RGRAPH_OK;
}

/* Counts the words of `value`, or once they are fitted, stores the pairs of repeated ones. */
static void add_words(rg_column_fit *fit, const rg_slot *value, rg_map *words)
{
    rg_char_buffer buffer;
    rg_chars text = get_token(fit, RG_TAG_VALUE, value, buffer), word, previous = {};
    for (size_t position = 0; (word = rg_find_next_word(text, &position)).length;) {
        uint64_t key = rg_make_word_key(word);
        if (words) {
            rg_slot *slot = rg_map_insert(words, key);
            *slot =
                (rg_slot){key, value->value, slot->count + value->count, word.chars - text.chars};
            continue;
        }
        word.length *= rg_map_get(&fit->map, key).count > 1;
        if (previous.length && word.length)
            rg_map_insert(&fit->map, rg_make_word_pair_key(previous, word));
        previous = word;
    }
}

rgraph_status rg_fit_spelling(rg_column_fit *fit)
{
    if (!fit->hashes)
        return RGRAPH_OK;
    RG_AUTO_MAP words = {};
    RG_FOR_EACH_SLOT(slot, &fit->values)
    if (slot->count > 2 ||
        rg_is_sampled(slot->key, (double)RG_MAX_RARE_VALUES / fit->rules->distinct_count))
        add_words(fit, slot, &words);
    rgraph_status status = fit_channel(fit, RG_TAG_VALUE, &fit->values);
    status = status ? status : fit_channel(fit, RG_TAG_WORD, &words);
    RG_FOR_EACH_SLOT(slot, &fit->values)
    if (rg_is_sampled(slot->key, (double)MAX_SOURCES * slot->count / fit->rules->rows))
        add_words(fit, slot, nullptr);
    return status;
}
