#include "verifier/base/source.h"

#include "verifier/base/plain.h"
#include "verifier/base/utf8.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WINDOW_SIZE = 1 << 17, /* The window doubles, up to the limit, until a value fits. */
    WINDOW_LIMIT = 1 << 28,
};

static const char not_json[] = "not JSON";
static const char past_limit[] = "past a limit";

static bool failed(const struct source *source)
{
    return source->error[0] != '\0';
}

bool source_fail(struct source *source, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (!failed(source))
        (void)vsnprintf(source->error, sizeof source->error, format, args);
    va_end(args);
    return false;
}

static bool fail_errno(struct source *source, const char *what)
{
    return source_fail(source, "%s: %s", what, strerror(errno));
}

static void copy_pipe(struct source *source, FILE *input)
{
    static const char cannot_copy[] = "cannot be copied to a temporary file";
    char block[1 << 16];
    size_t len;

    source_of_file(source, tmpfile());
    if (source->file == NULL)
        fail_errno(source, cannot_copy);
    while (!failed(source) && (len = fread(block, 1, sizeof block, input)) > 0) {
        if (fwrite(block, 1, len, source->file) != len || fflush(source->file) != 0)
            fail_errno(source, cannot_copy);
    }
    if (ferror(input))
        fail_errno(source, "cannot be read");
}

void source_open(struct source *source, const char *path)
{
    FILE *file = fopen(path, "rbe");

    *source = (struct source){.bytes = ""};
    if (file == NULL) {
        fail_errno(source, "cannot be opened");
    } else if (lseek(fileno(file), 0, SEEK_CUR) >= 0) {
        source_of_file(source, file);
    } else {
        copy_pipe(source, file);
        (void)fclose(file);
    }
}

static const char *read_file(void *file, uint64_t offset, char *out, size_t *len)
{
    const ssize_t got = pread(fileno(file), out, *len, (off_t)offset);

    *len = got < 0 ? 0 : (size_t)got;
    return got < 0 ? strerror(errno) : NULL;
}

void source_of_file(struct source *source, FILE *file)
{
    source_of_reader(source, file != NULL ? read_file : NULL, file, 0, UINT64_MAX);
    source->file = file;
}

void source_of_reader(struct source *source, text_reader *read, void *context, uint64_t start,
                      uint64_t size)
{
    *source = (struct source){
        .read = read, .context = context, .start = start, .size = size, .bytes = ""};
}

void source_of_part(struct source *source, const struct source *whole, uint64_t start,
                    uint64_t size)
{
    source_of_reader(source, whole->read, whole->context, whole->start + start, size);
}

void source_of_memory(struct source *source, const char *bytes, size_t len)
{
    *source = (struct source){.bytes = len > 0 ? bytes : "", .len = len, .ended = true};
}

void source_close(struct source *source)
{
    if (source->file != NULL)
        (void)fclose(source->file);
    source->file = NULL;
    source->read = NULL;
    scanner_free(&source->scanner);
    buf_free(&source->window);
}

uint64_t source_size(const struct source *source)
{
    struct stat info;

    if (source->file == NULL)
        return source->size;
    return fstat(fileno(source->file), &info) == 0 ? (uint64_t)info.st_size : 0;
}

/* Fills *len bytes, or fewer if the text ends. */
static bool fill(struct source *source, uint64_t offset, char *out, size_t *len)
{
    const uint64_t left = offset < source->size ? source->size - offset : 0;
    const size_t wanted = left < *len ? (size_t)left : *len;

    *len = 0;
    for (size_t got = 1; !failed(source) && *len < wanted && got > 0; *len += got) {
        const char *cause;

        got = wanted - *len;
        cause = source->read(source->context, source->start + offset + *len, out + *len, &got);
        if (cause != NULL)
            return source_fail(source, "cannot be read: %s", cause);
    }
    return !failed(source);
}

bool source_read(struct source *source, uint64_t offset, size_t len, struct buf *out)
{
    if (!buf_reserve(out, len))
        return source_fail(source, "out of memory");
    const bool ok = fill(source, offset, out->data + out->len, &len);

    out->data[out->len += len] = '\0';
    return ok;
}

bool source_read_all(struct source *source, struct buf *out)
{
    const uint64_t size = source_size(source);

    return size < SIZE_MAX / 2 ? source_read(source, 0, (size_t)size, out)
                               : source_fail(source, "out of memory");
}

bool source_digest(struct source *source, struct digest *out)
{
    char block[1 << 14];
    size_t len = sizeof block;
    struct hasher hasher;

    hasher_start(&hasher);
    for (uint64_t offset = 0; len == sizeof block; offset += len) {
        if (!fill(source, offset, block, &len))
            return false;
        hasher_add(&hasher, block, len);
    }
    *out = hasher_end(&hasher);
    return true;
}

uint64_t source_tell(const struct source *source)
{
    return source->base + source->at;
}

void source_seek(struct source *source, uint64_t offset)
{
    if (source->read == NULL) {
        source->at = (size_t)offset;
        return;
    }
    buf_clear(&source->window);
    source->base = offset;
    source->at = source->len = 0;
    source->ended = false;
}

/* Drops what has been taken, and reads at least as much again as is left. */
static bool refill(struct source *source)
{
    struct buf *window = &source->window;

    buf_consume(window, source->at);
    source->base += source->at;
    source->at = 0;
    source->len = window->len;
    size_t goal = window->len * 2 > WINDOW_SIZE ? window->len * 2 : WINDOW_SIZE;
    if (goal > WINDOW_LIMIT)
        goal = WINDOW_LIMIT;
    const bool ok = source_read(source, source->base + window->len, goal - window->len, window);

    source->bytes = buf_text(window);
    source->len = window->len;
    source->ended = window->len < goal;
    return ok;
}

bool source_start(struct source *source)
{
    source_seek(source, 0);
    if (failed(source) || (!source->ended && !refill(source)))
        return false;
    if (text_is_wide(source->bytes, source->len))
        return source_fail(source,
                           "looks like UTF-16, but must be UTF-8; convert it, for example with "
                           "iconv -f UTF-16 -t UTF-8");
    source->at = utf8_mark_len(source->bytes, source->len);
    return true;
}

/* Lines are counted only now, by reading the text again, so that a good file never pays for them.
 */
static bool fail_here(struct source *source, const char *kind, const char *problem)
{
    uint64_t offset = source_tell(source);
    struct text_position position = {1, 1};

    if (!source_start(source))
        return false;
    for (;;) {
        uint64_t left = offset - source_tell(source);
        size_t held = source->len - source->at;
        text_position_advance(&position, source->bytes + source->at,
                              left < held ? (size_t)left : held);
        source->at = source->len;
        if (left <= held || source->ended || !refill(source))
            break;
    }
    return source_fail(source, "%s at line %" PRIu64 ", column %" PRIu64 ": %s", kind,
                       position.line, position.column, problem);
}

bool source_not_json(struct source *source, const char *problem)
{
    return fail_here(source, not_json,
                     source_peek(source) == SOURCE_END ? SCAN_CUT_SHORT : problem);
}

bool source_past_limit(struct source *source, const char *problem)
{
    return fail_here(source, past_limit, problem);
}

const char *source_ahead(const struct source *source, size_t *len)
{
    *len = failed(source) ? 0 : source->len - source->at;
    return source->bytes + source->at;
}

void source_skip(struct source *source, size_t len)
{
    source->at += len;
}

bool source_just_took(const struct source *source, const char *bytes, size_t len)
{
    return source->at >= len && memcmp(source->bytes + source->at - len, bytes, len) == 0;
}

int source_peek(struct source *source)
{
    while (!failed(source)) {
        const char *next = scan_skip_space(source->bytes + source->at, source->bytes + source->len);
        source->at = (size_t)(next - source->bytes);
        if (source->at < source->len)
            return (uint8_t)*next;
        if (source->ended || !refill(source))
            break;
    }
    return SOURCE_END;
}

bool source_take(struct source *source, char byte)
{
    bool there = source_peek(source) == byte;

    source->at += there;
    return there;
}

static bool widen(struct source *source)
{
    if (source->len - source->at >= WINDOW_LIMIT)
        return source_past_limit(source, "one value is 256 MiB or longer");
    return refill(source);
}

/* Moves to where the scanner stopped, and reports any failure. */
static bool follow_scanner(struct source *source)
{
    const struct scanner *scanner = &source->scanner;

    source->at = (size_t)(scanner->at - source->bytes);
    if (scanner->status == SCAN_OK)
        return true;
    if (scanner->status == SCAN_TOO_DEEP)
        return source_past_limit(source, "arrays and objects are nested more than 128 deep");
    return fail_here(source, scanner->status == SCAN_SYNTAX ? not_json : past_limit,
                     scanner->problem);
}

bool source_value(struct source *source, unsigned depth)
{
    return source_value_as(source, depth, scan_canonical());
}

bool source_value_as(struct source *source, unsigned depth, struct scan_options options)
{
    options.max_depth -= depth;
    if (source_peek(source) == SOURCE_END)
        return source_not_json(source, SCAN_CUT_SHORT);
    /* A scan that stops near the window's edge proves nothing: "12" may yet be "12.5". */
    do {
        const char *end = source->bytes + source->len;
        bool good = scan_value(&source->scanner, source->bytes + source->at,
                               source->len - source->at, options);
        if (source->ended || end - source->scanner.at > (good ? 0 : SCAN_LOOKAHEAD))
            return follow_scanner(source);
    } while (widen(source));
    return false;
}

bool source_string_piece(struct source *source, size_t most, const char **piece, size_t *len)
{
    if (failed(source) ||
        (source->len - source->at < SCAN_LOOKAHEAD && !source->ended && !refill(source)))
        return false;
    const size_t held = source->len - source->at;
    const char *at = source->bytes + source->at;

    *piece = at;
    *len = (size_t)(plain_end(at, at + (held < most ? held : most)) - at);
    source->at += *len;
    if (*len > 0 || (held > 0 && *at == '"'))
        return true;
    (void)!scan_character(&source->scanner, at, held);
    *piece = source->scanner.unescaped.data;
    *len = source->scanner.unescaped.len;
    return follow_scanner(source);
}

bool source_line(struct source *source, const char **line, size_t *len)
{
    const char *end;

    if (failed(source))
        return false;
    while ((end = memchr(source->bytes + source->at, '\n', source->len - source->at)) == NULL &&
           !source->ended) {
        if (!widen(source))
            return false;
    }
    *line = source->bytes + source->at;
    *len = end != NULL ? (size_t)(end + 1 - *line) : source->len - source->at;
    source->at += *len;
    return *len > 0;
}

bool source_finish(struct source *source)
{
    if (source_peek(source) != SOURCE_END)
        return source_not_json(source, SCAN_TRAILING_TEXT);
    return !failed(source);
}

bool source_last_value(struct source *source)
{
    uint64_t start = source_tell(source);

    if (!source_value(source, 0) || !source_finish(source))
        return false;
    /* Looking for the end may have moved the window from under the value. */
    source_seek(source, start);
    return source_value(source, 0);
}
