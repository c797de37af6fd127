#include "base/text_list.h"

#include <stdint.h>
#include <string.h>

constexpr int MAX_MEBIBYTES = 512;

static size_t get_offset(text_list list, size_t index)
{
    uint32_t offset;
    memcpy(&offset, (const char *)list.bytes + index * sizeof offset, sizeof offset);
    return offset;
}

size_t text_list_count(text_list list)
{
    return list.size ? get_offset(list, 0) / sizeof(uint32_t) : 0;
}

const char *text_list_get(text_list list, size_t index)
{
    return (const char *)list.bytes + get_offset(list, index);
}

bool text_list_is_valid(text_list list)
{
    if (list.size <= sizeof(uint32_t))
        return list.size == 0;
    const char *bytes = list.bytes;
    size_t count = text_list_count(list), position = count * sizeof(uint32_t);
    if (bytes[list.size - 1] != '\0')
        return false;
    unsigned char bits = 0; /* ASCII needs no validation, which would take most of the time */
    for (size_t i = position; i < list.size; i++)
        bits |= bytes[i];
    for (size_t i = 0; i < count; i++, position += strlen(bytes + position) + 1)
        if (position >= list.size || get_offset(list, i) != position ||
            (bits > 0x7f && !g_utf8_validate(bytes + position, -1, nullptr)))
            return false;
    return position == list.size;
}

static char *extend_builder(text_builder *builder, size_t size, size_t count, problem *error)
{
    size_t start = builder->size;
    if (start + size + (builder->count + count) * sizeof(uint32_t) > (size_t)MAX_MEBIBYTES << 20) {
        problem_set(error, PROBLEM_TOO_LARGE,
                    "The distinct texts of a column exceed the limit of %d MiB. Exclude it with "
                    "ignore_columns.",
                    MAX_MEBIBYTES);
        return nullptr;
    }
    if (!region_reserve(&builder->memory, start + size, error))
        return nullptr;
    builder->size += size;
    builder->count += count;
    return builder->memory.bytes + start;
}

bool text_builder_add(text_builder *builder, const char *text, size_t size, problem *error)
{
    char *destination = extend_builder(builder, size + 1, 1, error);
    if (!destination)
        return false;
    memcpy(destination, text, size);
    destination[size] = '\0';
    return true;
}

bool text_builder_finish(text_builder *builder, text_list *list, problem *error)
{
    *list = (text_list){};
    if (builder->count == 0)
        return true;
    size_t offset = builder->count * sizeof(uint32_t);
    if (!region_resize(&builder->memory, offset + builder->size, error))
        return false;

    char *blob = builder->memory.bytes;
    memmove(blob + offset, blob, builder->size);
    for (size_t i = 0; i < builder->count; i++) {
        uint32_t stored = offset;
        memcpy(blob + i * sizeof stored, &stored, sizeof stored);
        offset += strlen(blob + offset) + 1;
    }
    *list = (text_list){blob, offset};
    return true;
}

void text_builder_clear(text_builder *builder)
{
    region_clear(&builder->memory);
    *builder = (text_builder){};
}
