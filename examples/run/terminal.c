#include "terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#define ERASE_LINE "\r\033[K"

void print_escaped(FILE *stream, const char *text)
{
    for (size_t left = strlen(text), length; left > 0; text += length, left -= length) {
        wchar_t character;
        length = mbrtowc(&character, text, left, &(mbstate_t){0});
        if (length <= left && iswprint((wint_t)character)) {
            fwrite(text, 1, length, stream);
        } else {
            fprintf(stream, "\\x%02x", (unsigned char)*text);
            length = 1;
        }
    }
}

void say(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    fprintf(stderr, "%sexectime-run: ", isatty(STDERR_FILENO) ? ERASE_LINE : "");
    print_escaped(stderr, text ? text : "out of memory");
    fputc('\n', stderr);
    free(text);
}

void show_progress(const char *activity, size_t done, size_t total)
{
    if (!isatty(STDERR_FILENO)) {
        if (done == 0)
            say("%s", activity);
    } else if (done < total) {
        fprintf(stderr, ERASE_LINE "%s: %zu of %zu", activity, done + 1, total);
    } else {
        fputs(ERASE_LINE, stderr);
    }
}
