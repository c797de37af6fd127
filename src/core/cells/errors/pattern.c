/* Values that break the pattern of their column.
 *
 * A view reduces a value to a shape, such as its sequence of character classes. Simulated typing
 * errors show how often each shape arises by error, and a shape is valid if it is much more
 * frequent than that. The probability that a value of another shape is wrong is the ratio of the
 * expected number of errors among such values to their observed number. A rigid format, which few
 * shapes cover, has its rare violations reported even if they do not look like typing errors. */
#include "core/cells/errors/detectors.h"

constexpr size_t SAMPLE_ROWS = 2048;
constexpr size_t MAX_REPAIRED_LENGTH = 48;
constexpr size_t MAX_INSERTED_CHARS = 5;

typedef enum shape_view {
    VIEW_RUNS,     /* "AB-1234" is a-9 */
    VIEW_LENGTHS,  /* xx-xxxx */
    VIEW_REQUIRED, /* which of rules->required_chars it contains */
    VIEW_CASE,     /* which transitions between upper case, lower case and digits it contains */
} shape_view;

/* One bit for digits, and one for each punctuation mark from '!' to '`'. */
static uint64_t get_char_mask(rg_chars text)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < text.length; i++) {
        uint32_t c = rg_is_digit(text.chars[i]) ? '0' : text.chars[i];
        if (c > ' ' && c < 'a' && !rg_is_letter(c))
            mask |= UINT64_C(1) << (c - '!');
    }
    return mask;
}

/* Otherwise the values are words, whose lengths vary and which one edit cannot repair. */
static bool has_digits(const rg_column_rules *rules)
{
    return rules->required_chars >> ('0' - '!') & 1;
}

static uint64_t get_case_transitions(rg_chars text)
{
    uint64_t mask = 0;
    rg_char_class previous = RG_SYMBOL;
    for (size_t i = 0; i < text.length; i++) {
        rg_char_class current = rg_classify_char(text.chars[i]);
        mask |= (current == RG_LOWER) << 0 | (previous == RG_LOWER && current == RG_UPPER) << 1 |
                (current == RG_LOWER && previous == RG_SYMBOL) << 2 |
                (current == RG_LOWER && i == 0) << 3 |
                (current * previous == RG_DIGIT * RG_LOWER) << 4;
        previous = current;
    }
    return mask;
}

static uint64_t compute_shape(const rg_column_rules *rules, shape_view view, rg_chars text)
{
    uint64_t shape = view == VIEW_REQUIRED ? get_char_mask(text) & rules->required_chars
                     : view == VIEW_CASE   ? get_case_transitions(text)
                                           : 0;
    for (uint32_t i = 0, previous = 0; view <= VIEW_LENGTHS && i < text.length; i++) {
        rg_char_class class = rg_classify_char(text.chars[i]);
        uint32_t c = class == RG_SYMBOL                          ? text.chars[i]
                     : class == RG_DIGIT && view != VIEW_LENGTHS ? '9'
                                                                 : 'a';
        if (c != previous || class == RG_SYMBOL || view == VIEW_LENGTHS)
            shape = shape * 0x100000001b3 + c;
        previous = c;
    }
    return rg_make_key(rg_make_key(RG_TAG_SHAPE, view), shape);
}

/* Returns the violated view with the highest odds, or nullptr. */
static const rg_pattern_rule *find_violation(const rg_value *value, rg_chars text)
{
    const rg_pattern_rule *violated = nullptr;
    for (shape_view v = 0; v < RG_SHAPE_VIEW_COUNT; v++) {
        const rg_pattern_rule *rule = &value->rules->patterns[v];
        if (rule->odds > (violated ? violated->odds : 0) &&
            !rg_map_get(value->map, compute_shape(value->rules, v, text)).key)
            violated = rule;
    }
    return violated;
}

typedef enum edit_kind {
    DELETION,
    TRANSPOSITION,
    INSERTION,
    EDIT_COUNT
} edit_kind;

/* `position` may equal text.length only for an insertion. */
static rg_chars apply_edit(rg_chars text, edit_kind edit, size_t position, uint32_t c,
                           uint32_t *output)
{
    size_t length = position, next = position + (edit != INSERTION);
    memcpy(output, text.chars, position * sizeof *output);
    if (edit == TRANSPOSITION && next < text.length)
        output[length++] = text.chars[next++];
    if (edit != DELETION)
        output[length++] = edit == TRANSPOSITION ? text.chars[position] : c;
    memcpy(output + length, text.chars + next, (text.length - next) * sizeof *output);
    return (rg_chars){output, length + text.length - next};
}

/* Suggests the text that one edit gives a valid shape in every view, if there is exactly one. The
 * edits are deletions, transpositions, and insertions of a digit or a symbol of the example. */
static void repair_value(const rg_value *value, rg_finding *finding)
{
    rg_char_buffer buffer;
    rg_chars example = rg_decode_text(finding->example, buffer);
    uint32_t inserted[MAX_INSERTED_CHARS] = {'0'}, edited[MAX_REPAIRED_LENGTH + 1];
    size_t inserted_count = 1;
    for (size_t i = 0; i < example.length && inserted_count < MAX_INSERTED_CHARS; i++)
        if (!rg_classify_char(example.chars[i]) && inserted[inserted_count - 1] != example.chars[i])
            inserted[inserted_count++] = example.chars[i];
    uint64_t found = 0;
    for (size_t position = 0; position <= value->text.length; position++) {
        for (size_t e = position < value->text.length ? 0 : INSERTION;
             e < INSERTION + inserted_count; e++) {
            rg_chars text = apply_edit(value->text, rg_min(e, INSERTION), position,
                                       e < INSERTION ? 0 : inserted[e - INSERTION], edited);
            if (!text.length || find_violation(value, text))
                continue;
            rg_encode_text(text, value->buffer);
            if (e == INSERTION || (found && found != rg_hash_text(value->buffer)))
                return; /* any digit fits as well as 0 */
            found = rg_hash_text(value->buffer);
            if (e == DELETION && rg_classify_char(value->text.chars[position])) /* as in "14A" */
                finding->suggestion_risk =
                    rg_estimate_typo_free_probability(value->parameters, value->rules);
        }
    }
    finding->identity = found;
    finding->suggestion = found ? value->buffer : nullptr;
}

static rg_finding check_pattern(const rg_value *value)
{
    const rg_pattern_rule *rule =
        value->is_missing || !value->text.length ? nullptr : find_violation(value, value->text);
    if (!rule)
        return (rg_finding){};
    double count = rg_count_occurrences(value, RG_TAG_VALUE, value->hash);
    rg_finding finding = {rule->odds *
                              rg_step_down(count - 1, value->parameters->max_recurrence / 2),
                          rg_make_cell_error(RGRAPH_CELL_PATTERN),
                          .example = rg_map_get_text(value->map, rule->example)};
    finding.error.support = rule->support;
    finding.error.total = value->rules->rows;
    if (value->buffer && finding.odds >= 1 && has_digits(value->rules) &&
        value->rules->patterns[VIEW_RUNS].odds > 0 && value->text.length <= MAX_REPAIRED_LENGTH)
        repair_value(value, &finding);
    return finding;
}

/* Fitting. In a map of shapes, count: sampled rows; total: simulated errors that changed another
 * shape to it; value: a row, as an example. */
typedef struct shape_sample {
    rg_map shapes[RG_SHAPE_VIEW_COUNT];
    double rows, simulations;
} shape_sample;

typedef struct view_statistics {
    double violations, expected; /* rows without a valid shape; those at an error rate of 1 */
    size_t valid_shape_count;
    rg_slot mode;
} view_statistics;

/* The number of rows of a value in a sample of about SAMPLE_ROWS rows. */
static size_t count_sampled_rows(const rg_column_fit *fit, const rg_slot *value)
{
    double expected =
        value->total ? value->count * fmin((double)SAMPLE_ROWS / fit->rules->rows, 1) : 0;
    return (size_t)expected + rg_is_sampled(value->key, expected - (size_t)expected);
}

static uint64_t find_required_chars(const rg_column_fit *fit)
{
    size_t counts[64] = {}, rows = 0;
    rg_char_buffer buffer;
    RG_FOR_EACH_SLOT(value, &fit->values)
    {
        size_t count = count_sampled_rows(fit, value);
        rg_chars text =
            rg_decode_text(count ? rg_get_cell_text(fit, value->value) : nullptr, buffer);
        rows += text.length > 0 ? count : 0;
        for (uint64_t mask = get_char_mask(text); mask; mask &= mask - 1)
            counts[__builtin_ctzll(mask)] += count;
    }
    uint64_t mask = 0;
    for (size_t bit = 0; bit < 64; bit++)
        mask |= (uint64_t)(2 * counts[bit] > rows) << bit;
    return mask;
}

static void add_sampled_value(const rg_column_fit *fit, const rg_slot *value, shape_sample *s)
{
    size_t count = count_sampled_rows(fit, value);
    uint32_t buffer[RG_MAX_TEXT_LENGTH + 1];
    rg_char_buffer text_buffer;
    rg_chars text =
        rg_decode_text(count ? rg_get_cell_text(fit, value->value) : nullptr, text_buffer);
    if (!text.length)
        return;
    uint64_t shapes[RG_SHAPE_VIEW_COUNT], state = value->key;
    s->rows += count;
    for (shape_view v = 0; v < RG_SHAPE_VIEW_COUNT; v++) {
        rg_slot *slot =
            rg_map_insert(&s->shapes[v], shapes[v] = compute_shape(fit->rules, v, text));
        slot->value = count > slot->count ? value->value : slot->value;
        slot->count += count;
    }
    for (size_t i = count * rg_min(rg_count_tiles(SAMPLE_ROWS / 2, fit->rules->rows), 8); i > 0;
         i--) {
        edit_kind edit = rg_next_random(&state) % EDIT_COUNT;
        size_t position = rg_next_random(&state) % (text.length + (edit == INSERTION));
        rg_chars edited = apply_edit(text, edit, position, 'a', buffer);
        s->simulations++;
        for (shape_view v = 0; v < RG_SHAPE_VIEW_COUNT; v++) {
            uint64_t shape = compute_shape(fit->rules, v, edited);
            rg_map_insert(&s->shapes[v], shape)->total += shape != shapes[v];
        }
    }
}

static bool is_valid_shape(const rg_parameters *p, const shape_sample *s, const rg_slot *shape,
                           double error_rate)
{
    return shape->count >
           p->min_valid_ratio * error_rate * s->rows * shape->total / s->simulations +
               p->min_shape_rows;
}

static view_statistics summarize_view(const rg_parameters *p, const shape_sample *s,
                                      shape_view view, double error_rate)
{
    view_statistics statistics = {};
    RG_FOR_EACH_SLOT(shape, &s->shapes[view])
    {
        bool is_valid = is_valid_shape(p, s, shape, error_rate);
        statistics.valid_shape_count += is_valid;
        statistics.violations += is_valid ? 0 : shape->count;
        statistics.expected += is_valid ? 0 : s->rows * shape->total / s->simulations;
        statistics.mode = shape->count > statistics.mode.count ? *shape : statistics.mode;
    }
    return statistics;
}

/* The rows of any shape include its errors, so each shape overestimates the error rate, apart from
 * noise. Returns a low quantile of the estimates, weighted by their expected errors. */
static double estimate_error_rate(const rg_parameters *p, const shape_sample *s)
{
    constexpr size_t BIN_COUNT = 100;
    double weights[BIN_COUNT] = {}, total = 0, bin_width = p->max_noise_rate / BIN_COUNT;
    for (shape_view v = 0; v < RG_SHAPE_VIEW_COUNT; v++) {
        RG_FOR_EACH_SLOT(shape, &s->shapes[v])
        {
            if (shape->total == 0 ||
                is_valid_shape(p, s, shape, p->max_noise_rate / p->min_valid_ratio))
                continue;
            double expected = s->rows * shape->total / s->simulations;
            weights[rg_min(shape->count / expected / bin_width, BIN_COUNT - 1)] += expected;
            total += expected;
        }
    }
    size_t bin = 0;
    for (double sum = 0; (sum += weights[bin]) < p->error_rate_quantile * total;)
        bin++;
    return bin < BIN_COUNT - 1 ? bin * bin_width : 0;
}

/* Words and quantities vary in length and may be followed by other words, so they are no format. */
static bool is_rigid(const rg_column_fit *fit, shape_view view, const view_statistics *statistics)
{
    rg_char_buffer buffer;
    rg_chars example = rg_decode_text(rg_get_cell_text(fit, statistics->mode.value), buffer);
    size_t digit_count = 0;
    for (size_t i = 0; i < example.length; i++)
        digit_count += rg_is_digit(example.chars[i]);
    const rg_parameters *p = fit->parent->parameters;
    if (fit->rules->distinct_count < p->min_format_values || statistics->valid_shape_count > 2)
        return false;
    return view == VIEW_REQUIRED ||
           (digit_count > 0 &&
            (view == VIEW_RUNS || (view == VIEW_LENGTHS && statistics->valid_shape_count == 1)));
}

/* A serial number gains digits as it grows, so its length is no pattern. */
static bool is_serial_number(rg_column_fit *fit, size_t row)
{
    const char *text = rg_get_cell_text(fit, row), *digits = "0123456789";
    text += strcspn(text, digits);
    return *text != '0' && !strpbrk(text + strspn(text, digits), digits) &&
           2 * fit->rules->distinct_count > fit->rules->rows &&
           2 * rg_estimate_successor_fraction(fit) > 1;
}

static void fit_view(rg_column_fit *fit, const shape_sample *s, shape_view view)
{
    const rg_parameters *p = fit->parent->parameters;
    rg_column_rules *rules = fit->rules;
    view_statistics statistics = summarize_view(p, s, view, rules->error_rate);
    if (!statistics.valid_shape_count)
        return;
    double violations = fmax(statistics.violations, 1);
    double odds =
        rg_probability_to_odds(fmin(fmin(rules->error_rate * statistics.expected, violations) /
                                        (violations + p->min_shape_rows),
                                    p->max_rule_probability));
    if (is_rigid(fit, view, &statistics)) {
        fit->is_code |= view == VIEW_LENGTHS;
        odds += fmin(pow(fmax(p->rare_error_rate * s->rows, p->min_shape_rows) / violations, 2),
                     rg_probability_to_odds(p->max_rule_probability));
    }
    if (odds < RGRAPH_MIN_CELL_PROBABILITY)
        return;
    RG_FOR_EACH_SLOT(shape, &s->shapes[view])
    if (is_valid_shape(p, s, shape, rules->error_rate))
        rg_map_insert(&fit->map, shape->key);
    rules->patterns[view] = (rg_pattern_rule){odds, round(rules->rows * (1 - violations / s->rows)),
                                              rg_store_value_text(fit, statistics.mode.value)};
}

static rgraph_status fit_patterns(rg_column_fit *fit)
{
    if (!fit->hashes || fit->rules->rows == 0)
        return RGRAPH_OK;
    const rg_parameters *p = fit->parent->parameters;
    fit->rules->required_chars = find_required_chars(fit);
    shape_sample s = {};
    RG_FOR_EACH_SLOT(value, &fit->values)
    add_sampled_value(fit, value, &s);
    rg_slot mode = summarize_view(p, &s, VIEW_RUNS, 0).mode;
    bool has_lengths = mode.count && has_digits(fit->rules) && !is_serial_number(fit, mode.value);
    /* In free text, valid values are as irregular as errors. */
    double error_rate =
        has_digits(fit->rules) && 2 * mode.count > s.rows ? estimate_error_rate(p, &s) : 0;
    fit->rules->error_rate = fmax(fit->rules->error_rate, error_rate);
    fit->rules->typo_rate = fmax(fit->rules->typo_rate, error_rate);
    for (shape_view v = 0; v < RG_SHAPE_VIEW_COUNT; v++) {
        fit->map.failed |= s.shapes[v].failed;
        if (!fit->map.failed && (has_lengths || v != VIEW_LENGTHS))
            fit_view(fit, &s, v);
        rg_map_clear(&s.shapes[v]);
    }
    return RGRAPH_OK;
}

const rg_detector rg_pattern_detector = {fit_patterns, .check_value = check_pattern};
