#include "core/util/text.h"

#include "common/random.h"
#include "common/span.h"

#include <string.h>
#include <xxhash.h>

/* The size in bytes of the padding character at `text`, or 0 if there is none. */
static size_t get_padding_size(const char *text)
{
    return text[0] == '\xc2' && text[1] == '\xa0' ? 2 : text[0] && (unsigned char)text[0] <= ' ';
}

const char *rg_trim_text(const char *text, size_t *size)
{
    while (get_padding_size(text))
        text += get_padding_size(text);
    *size = strlen(text);
    while (*size > 1 &&
           (get_padding_size(text + *size - 1) || get_padding_size(text + *size - 2) == 2))
        *size -= get_padding_size(text + *size - 1) ? 1 : 2;
    return text;
}

uint64_t rg_hash_text(const char *text)
{
    size_t size;
    text = rg_trim_text(text, &size);
    return XXH3_64bits(text, size) | 1;
}

/* Decodes the code point at `*position`, and advances that. */
static inline uint32_t decode_char(const char *text, size_t *position)
{
    const unsigned char *bytes = (const unsigned char *)text;
    uint32_t c = bytes[(*position)++];
    if (c >= 0xc0)
        for (c &= c >= 0xf0 ? 7 : c >= 0xe0 ? 15 : 31; bytes[*position] >> 6 == 2; ++*position)
            c = (c << 6 | (bytes[*position] & 63)) & 0x1fffff;
    return c;
}

uint64_t rg_hash_folded_text(const char *text)
{
    size_t size;
    uint64_t hash = 1;
    text = rg_trim_text(text, &size);
    for (size_t position = 0; position < size;)
        hash =
            (hash ^ hash >> 32 ^ rg_fold_case(decode_char(text, &position))) * 0x9e3779b97f4a7c15;
    return rg_next_random(&hash) | 1;
}

rg_chars rg_decode_text(const char *text, rg_char_buffer buffer)
{
    size_t size, position = 0, length = 0;
    text = rg_trim_text(text ? text : "", &size);
    while (position < size && length < RG_MAX_TEXT_LENGTH)
        buffer[length++] = decode_char(text, &position);
    return (rg_chars){buffer, position < size ? 0 : length};
}

char *rg_encode_text(rg_chars text, char *output)
{
    for (size_t i = 0; i < text.length; i++) {
        uint32_t c = text.chars[i];
        int continuations = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
        *output++ = (char)(continuations ? 0xff80 >> continuations | c >> 6 * continuations : c);
        while (continuations-- > 0)
            *output++ = (char)(0x80 | (c >> 6 * continuations & 63));
    }
    *output = '\0';
    return output;
}

bool rg_has_only_symbols(rg_chars text)
{
    for (size_t i = 0; i < text.length; i++)
        if (rg_classify_char(text.chars[i]) != RG_SYMBOL)
            return false;
    return text.length > 0;
}

size_t rg_strip_common_affixes(rg_chars *a, rg_chars *b)
{
    size_t prefix = 0, suffix = 0, length = rg_min(a->length, b->length);
    while (prefix < length && a->chars[prefix] == b->chars[prefix])
        prefix++;
    while (prefix + suffix < length &&
           a->chars[a->length - 1 - suffix] == b->chars[b->length - 1 - suffix])
        suffix++;
    *a = (rg_chars){a->chars + prefix, a->length - prefix - suffix};
    *b = (rg_chars){b->chars + prefix, b->length - prefix - suffix};
    return prefix;
}

bool rg_is_within_distance(rg_chars a, rg_chars b, size_t max_distance)
{
    if (rg_max(a.length, b.length) - rg_min(a.length, b.length) > max_distance)
        return false;
    rg_strip_common_affixes(&a, &b);
    uint8_t rows[3][RG_MAX_TEXT_LENGTH + 1];
    for (size_t i = 0; i <= a.length; i++) {
        uint8_t *row = rows[i % 3], *previous = rows[(i + 2) % 3], *earlier = rows[(i + 1) % 3];
        size_t min_distance = i;
        for (size_t j = 0; j <= b.length; j++) {
            size_t distance = i + j;
            if (i > 0 && j > 0)
                distance = rg_min(rg_min(previous[j], row[j - 1]) + 1,
                                  previous[j - 1] + (a.chars[i - 1] != b.chars[j - 1]));
            if (i > 1 && j > 1 && a.chars[i - 1] == b.chars[j - 2] &&
                a.chars[i - 2] == b.chars[j - 1])
                distance = rg_min(distance, earlier[j - 2] + 1);
            row[j] = distance;
            min_distance = rg_min(min_distance, distance);
        }
        if (min_distance > max_distance)
            return false;
    }
    return rows[a.length % 3][b.length] <= max_distance;
}
