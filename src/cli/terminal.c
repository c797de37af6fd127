#include "cli/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>

constexpr size_t DEFAULT_WIDTH = 80;

static bool is_control(gunichar character)
{
    /* The line and paragraph separators, and the bidirectional overrides and isolates. */
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void terminal_append_escaped(GString *out, const char *text, gssize size)
{
    for (const char *end = size < 0 ? text + strlen(text) : text + size; text < end;) {
        gunichar character = g_utf8_get_char_validated(text, end - text);
        bool is_valid = g_unichar_validate(character);
        const char *next = is_valid ? g_utf8_next_char(text) : text + 1;
        if (is_valid && !is_control(character))
            g_string_append_len(out, text, next - text);
        else
            g_string_append_printf(out, "\\u%04x", is_valid ? character : (unsigned char)*text);
        text = next;
    }
}

size_t terminal_measure_text(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

size_t terminal_get_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0 || !g_strcmp0(g_getenv("TERM"), "dumb"))
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_WIDTH;
}

void terminal_print_message(const char *kind, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(nullptr);
    terminal_append_escaped(escaped, text, -1);
    fprintf(stderr, "rgraph: %s: %s\n", kind, escaped->str);
}
