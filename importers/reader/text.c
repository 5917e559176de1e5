#include "importers/reader/text.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <math.h>
#include <stdlib.h>

exectime_status *xt_text_read_piece(xt_text_reader *reader, char delimiter, char **piece)
{
    *piece = NULL;
    reader->line = xt_input_position(reader->input).line;
    size_t used = 0;
    for (const char *end = NULL; !end;) {
        const char *bytes;
        size_t length;
        XT_TRY(xt_input_peek(reader->input, &bytes, &length));
        if (!length && !used)
            return NULL;
        end = length ? memchr(bytes, delimiter, length) : bytes;
        size_t kept = end ? (size_t)(end - bytes) : length;
        const size_t passed = kept + (end && length);
        kept = kept < XT_MAX_PIECE_BYTES - used ? kept : XT_MAX_PIECE_BYTES - used;
        XT_TRY(XT_RESERVE(reader->text, reader->capacity, used + kept + 1));
        if (kept)
            memcpy(reader->text + used, bytes, kept);
        used += kept;
        xt_input_advance(reader->input, passed);
    }
    while (used && (unsigned char)reader->text[used - 1] <= ' ')
        used--;
    reader->text[used] = '\0';
    *piece = reader->text;
    return NULL;
}

exectime_status *xt_text_opens_with(xt_input *input, const char *text, bool *found)
{
    const char *bytes;
    size_t length;
    XT_TRY(xt_input_peek(input, &bytes, &length));
    *found = memmem(bytes, length, text, strlen(text)) != NULL;
    return NULL;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

const char *xt_text_number(const char *text, double *number)
{
    if (!is_digit(*text))
        return NULL;
    double digits = 0;
    double exponent = 0;
    for (bool in_fraction = false; is_digit(*text) || (*text == '.' && !in_fraction); text++) {
        exponent -= in_fraction;
        in_fraction |= *text == '.';
        digits = *text == '.' ? digits : 10 * digits + (*text - '0');
    }
    if ((*text == 'e' || *text == 'E') && (text[1] == '+' || text[1] == '-') && is_digit(text[2])) {
        char *end;
        exponent += (double)strtol(text + 1, &end, 10);
        text = end;
    }
    *number = exponent < 0 ? digits / pow(10, -exponent) : digits * pow(10, exponent);
    return *number <= 1e15 ? text : NULL;
}
