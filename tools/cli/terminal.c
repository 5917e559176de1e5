#include "tools/cli/terminal.h"

#include "libprofiler/base/escape.h"
#include "libprofiler/base/utf8.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

char *cli_format_escaped(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return NULL;
    char *escaped = xt_escape_text(text);
    free(text);
    return escaped;
}

bool cli_is_terminal(FILE *stream)
{
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

size_t cli_terminal_columns(FILE *stream)
{
    struct winsize size = {0};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : SIZE_MAX;
}

size_t cli_text_fit(const char *text, size_t most, size_t *columns)
{
    size_t at = 0;
    *columns = 0;
    for (size_t length; (length = xt_utf8_length(text + at)); at += length) {
        wchar_t character = L'?';
        if (length > 1)
            mbrtowc(&character, text + at, length, &(mbstate_t){0});
        int known_width = wcwidth(character);
        size_t width = known_width < 0 ? 1 : (size_t)known_width;
        if (width > most - *columns)
            break;
        *columns += width;
    }
    return at;
}
