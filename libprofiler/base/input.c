#include "libprofiler/base/input.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/json_checksum.h"
#include "libprofiler/base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define CHUNK_BYTES (64 * 1024)

struct xt_input {
    gzFile file;
    uint64_t file_size;
    xt_input_options options;
    bool is_pipe;
    bool copies;     /* to `copy`, as it is a pipe that may have to be read again */
    xt_scratch copy; /* its content from the start */
    xt_position position;
    uint64_t chunks_read;
    size_t start; /* of the content in the first chunk */
    size_t at;
    size_t end;
    bool ended;
    bool truncated;
    bool wants_sum;
    xt_json_checksum sum;
    char chunk[CHUNK_BYTES];
};

static exectime_status *read_file(xt_input *input)
{
    int length = gzread(input->file, input->chunk, CHUNK_BYTES);
    int cause = errno;
    int code;
    gzerror(input->file, &code);
    if (code == Z_ERRNO)
        return xt_system_error(cause, "cannot read it");
    if (code == Z_MEM_ERROR)
        return xt_no_memory();
    if (length < 0 || (code != Z_OK && code != Z_BUF_ERROR))
        return xt_error(EXECTIME_ERROR_FORMAT, "its gzip data is damaged");
    input->end = (size_t)length;
    input->truncated |= code == Z_BUF_ERROR;
    if (!input->copies || (!input->chunks_read && length < CHUNK_BYTES))
        return NULL;
    return xt_scratch_append(&input->copy, input->chunk, input->end);
}

static exectime_status *read_copy(xt_input *input, uint64_t offset)
{
    uint64_t left = input->copy.size - offset;
    input->end = left < CHUNK_BYTES ? (size_t)left : CHUNK_BYTES;
    return xt_scratch_read(&input->copy, offset, input->chunk, input->end);
}

static exectime_status *read_chunk(xt_input *input)
{
    uint64_t offset = input->chunks_read * CHUNK_BYTES;
    input->at = input->end = 0;
    XT_TRY(offset < input->copy.size ? read_copy(input, offset) : read_file(input));
    input->ended = input->end < CHUNK_BYTES;
    if (!input->chunks_read++ && input->end >= 3 && memcmp(input->chunk, "\xef\xbb\xbf", 3) == 0)
        input->at = input->start = 3;
    if (input->wants_sum)
        xt_json_checksum_add(&input->sum, input->chunk + input->at, input->end - input->at);
    if (input->options.progress) {
        z_off_t done = gzoffset(input->file);
        input->options.progress(input->options.user, done > 0 ? (uint64_t)done : 0,
                                input->file_size);
    }
    return NULL;
}

static exectime_status *read_first_chunk(xt_input *input)
{
    input->chunks_read = input->start = 0;
    xt_json_checksum_start(&input->sum);
    XT_TRY(read_chunk(input));
    const char *utf16_starts[] = {"\xff\xfe", "\xfe\xff", "[\0", "\0[", "{\0", "\0{"};
    for (size_t i = 0; input->end >= 2 && i < sizeof utf16_starts / sizeof *utf16_starts; i++)
        if (memcmp(input->chunk, utf16_starts[i], 2) == 0)
            return xt_error(EXECTIME_ERROR_FORMAT, "it is UTF-16 text: save it as UTF-8");
    static const char *const packers[][2] = {{"\x28\xb5\x2f\xfd", "zstd"},
                                             {"\xfd"
                                              "7zXZ",
                                              "xz"},
                                             {"BZh9", "bzip2"}};
    for (size_t i = 0; input->end >= 5 && i < sizeof packers / sizeof *packers; i++)
        if (memcmp(input->chunk, packers[i][0], strlen(packers[i][0])) == 0)
            return xt_error(EXECTIME_ERROR_FORMAT,
                            "it is compressed with %s, and only gzip is read: unpack it with "
                            "`%s -d`",
                            packers[i][1], packers[i][1]);
    return NULL;
}

static exectime_status *open_file(xt_input *input, const char *path)
{
    int descriptor = xt_is_standard_input(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return xt_system_error(errno, "cannot open it");
    struct stat about;
    input->copies = input->is_pipe = fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode);
    input->file_size = input->is_pipe ? 0 : (uint64_t)about.st_size;
    input->file = gzdopen(descriptor, "rb");
    if (input->file)
        return read_first_chunk(input);
    close(descriptor);
    return xt_no_memory();
}

exectime_status *xt_input_open(const char *path, const xt_input_options *options, xt_input **input)
{
    *input = NULL;
    xt_input *opened = calloc(1, sizeof *opened);
    if (!opened)
        return xt_no_memory();
    opened->options = options ? *options : (xt_input_options){0};
    opened->wants_sum = options != NULL;
    opened->position = (xt_position){1, 1};
    exectime_status *status = open_file(opened, path);
    if (status)
        xt_input_close(opened);
    else
        *input = opened;
    return status;
}

void xt_input_close(xt_input *input)
{
    if (!input)
        return;
    if (input->file)
        gzclose_r(input->file);
    xt_scratch_release(&input->copy);
    free(input);
}

exectime_status *xt_input_peek(xt_input *input, const char **bytes, size_t *length)
{
    if (input->at == input->end && !input->ended)
        XT_TRY(read_chunk(input));
    *bytes = input->chunk + input->at;
    *length = input->end - input->at;
    return NULL;
}

void xt_input_advance(xt_input *input, size_t count)
{
    const char *from = input->chunk + input->at;
    const char *end = from + count;
    for (const char *newline; (newline = memchr(from, '\n', (size_t)(end - from)));) {
        input->position = (xt_position){input->position.line + 1, 1};
        from = newline + 1;
    }
    input->position.column += (uint64_t)(end - from);
    input->at += count;
}

exectime_status *xt_input_rewind(xt_input *input)
{
    input->position = (xt_position){1, 1};
    if (input->chunks_read == 1) {
        input->at = input->start;
        return NULL;
    }
    if (input->is_pipe ? !input->copies : gzrewind(input->file) != 0)
        return xt_error(EXECTIME_ERROR_IO, "cannot go back to its start");
    return read_first_chunk(input);
}

void xt_input_end_rewinding(xt_input *input)
{
    input->copies = false;
}

xt_position xt_input_position(const xt_input *input)
{
    return input->position;
}

bool xt_input_is_truncated(const xt_input *input)
{
    return input->truncated;
}

uint64_t xt_input_checksum(const xt_input *input)
{
    return xt_json_checksum_value(&input->sum);
}
