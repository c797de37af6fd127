/* A cell's text as code points, without padding. Nothing here depends on the locale. */
#ifndef CORE_UTIL_TEXT_H
#define CORE_UTIL_TEXT_H

#include <stddef.h>
#include <stdint.h>

constexpr size_t RG_MAX_TEXT_LENGTH = 200; /* a longer text has no spelling or pattern */
constexpr size_t RG_TEXT_BUFFER_SIZE = 8 * RG_MAX_TEXT_LENGTH;

typedef struct rg_chars {
    const uint32_t *chars;
    size_t length;
} rg_chars;

typedef uint32_t rg_char_buffer[RG_MAX_TEXT_LENGTH];

typedef enum rg_char_class {
    RG_SYMBOL,
    RG_DIGIT,
    RG_UPPER,
    RG_LOWER
} rg_char_class;

/* Returns the lower case of a Latin, Greek or Cyrillic capital, and any other `c` unchanged. */
static inline uint32_t rg_fold_case(uint32_t c)
{
    if (c < 0x100)
        return c - 'A' < 26 || (c >= 0xc0 && c <= 0xde && c != 0xd7) ? c + 0x20 : c;
    if (c < 0x17f)
        return c + (c % 2 == ((c >= 0x138 && c <= 0x148) || c >= 0x178));
    return (c >= 0x391 && c <= 0x3ab) || (c >= 0x410 && c <= 0x42f) ? c + 0x20
           : c >= 0x400 && c <= 0x40f                               ? c + 0x50
                                                                    : c;
}

/* The letters of other scripts count as lower case. */
static inline rg_char_class rg_classify_char(uint32_t c)
{
    if (c >= 0x80)
        return c < 0xc0 || (c >= 0x2000 && c < 0x2c00) ? RG_SYMBOL
               : rg_fold_case(c) != c                  ? RG_UPPER
                                                       : RG_LOWER;
    return c - 'a' < 26 ? RG_LOWER : c - 'A' < 26 ? RG_UPPER : c - '0' < 10 ? RG_DIGIT : RG_SYMBOL;
}

static inline bool rg_is_letter(uint32_t c)
{
    return rg_classify_char(c) >= RG_UPPER;
}

static inline bool rg_is_digit(uint32_t c)
{
    return c - '0' < 10;
}

/* Padding is ASCII white space, control characters and no-break spaces. Returns `text` without
 * leading padding, and sets `*size` to exclude trailing padding. */
const char *rg_trim_text(const char *text, size_t *size);

/* Hashes `text` without its padding. The result is never 0. */
uint64_t rg_hash_text(const char *text);

/* The same, but ignoring case. */
uint64_t rg_hash_folded_text(const char *text);

/* Returns no characters if `text` is nullptr or longer than RG_MAX_TEXT_LENGTH. */
rg_chars rg_decode_text(const char *text, rg_char_buffer buffer);

/* Writes up to 4 bytes per character and a NUL. Returns the address of the NUL. */
char *rg_encode_text(rg_chars text, char *output);

bool rg_has_only_symbols(rg_chars text);

/* Removes the common prefix and suffix from `a` and `b`, and returns the prefix's length. */
size_t rg_strip_common_affixes(rg_chars *a, rg_chars *b);

/* Whether `max_distance` insertions, deletions, substitutions and transpositions turn `a` into `b`.
 */
bool rg_is_within_distance(rg_chars a, rg_chars b, size_t max_distance);

#endif
