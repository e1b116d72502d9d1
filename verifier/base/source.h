/* A text in a file, in a part of one or in memory, read through a moving window: as JSON a value
 * at a time, or by lines. */
#ifndef CORDON_VERIFIER_BASE_SOURCE_H
#define CORDON_VERIFIER_BASE_SOURCE_H

#include "verifier/base/crypto.h"
#include "verifier/base/scan.h"

#include <stdio.h>

enum {
    SOURCE_END = -1
};

/* Reads at most *len bytes, and none only at the end. Returns NULL, or else why it failed. */
typedef const char *text_reader(void *context, uint64_t offset, char *out, size_t *len);

/* A call that fails says why in `error`, with the line and column if the text is at fault. The
 * first error stays. */
struct source {
    struct scanner scanner; /* The value last read, until the next call. */
    char error[200];

    /* The rest is the source's own. */
    FILE *file;
    text_reader *read; /* NULL for a text in memory. */
    void *context;
    uint64_t start, size; /* The part of what `read` gives that is the text. */
    struct buf window;
    const char *bytes;
    size_t len;
    size_t at;
    uint64_t base; /* The offset of bytes[0] in the text. */
    bool ended;    /* The text has nothing after `bytes`. */
};

/* A pipe is copied to a temporary file, since a text may be read twice. Whether or not this fails,
 * the source must be closed. */
void source_open(struct source *source, const char *path);
/* Takes over a file that can be read from its start. */
void source_of_file(struct source *source, FILE *file);
/* Borrows the bytes until the source is closed. */
void source_of_memory(struct source *source, const char *bytes, size_t len);
/* A part of what a reader gives. */
void source_of_reader(struct source *source, text_reader *read, void *context, uint64_t start,
                      uint64_t size);
/* A part of another source, which is not in memory and must stay open. */
void source_of_part(struct source *source, const struct source *whole, uint64_t start,
                    uint64_t size);
void source_close(struct source *source);

/* The next four are for a text that is not in memory, and do not move the window. */
uint64_t source_size(const struct source *source);
/* Adds `len` bytes, or fewer if the text ends. */
MUST_USE bool source_read(struct source *source, uint64_t offset, size_t len, struct buf *out);
MUST_USE bool source_read_all(struct source *source, struct buf *out);
MUST_USE bool source_digest(struct source *source, struct digest *out);

/* Takes a line with its ending, which lasts until the next call. False at the end, or on error. */
MUST_USE bool source_line(struct source *source, const char **line, size_t *len);

/* Goes to the start of the text, past any byte order mark. False if the source did not open. */
MUST_USE bool source_start(struct source *source);
uint64_t source_tell(const struct source *source);
void source_seek(struct source *source, uint64_t offset);

/* Some of the bytes that come next, or none: those in memory. source_skip takes the first `len`. */
const char *source_ahead(const struct source *source, size_t *len);
void source_skip(struct source *source, size_t len);
/* Whether the value that was just taken or skipped ends with these bytes. */
bool source_just_took(const struct source *source, const char *bytes, size_t len);

/* Skips white space and gives the next byte, or SOURCE_END at the end or after an error. */
int source_peek(struct source *source);
/* Takes the next byte if it is this one. */
bool source_take(struct source *source, char byte);
/* Scans the next value, which is `depth` arrays and objects deep, under scan_canonical(). */
MUST_USE bool source_value(struct source *source, unsigned depth);
MUST_USE bool source_value_as(struct source *source, unsigned depth, struct scan_options options);
/* The same for a value that should be all that is left. */
MUST_USE bool source_last_value(struct source *source);
/* Inside a string, takes one character or up to `most` plain ones, and gives them unescaped until
 * the next call. Gives none at the closing quote, which it leaves. */
MUST_USE bool source_string_piece(struct source *source, size_t most, const char **piece,
                                  size_t *len);
/* False unless the text ends here. */
MUST_USE bool source_finish(struct source *source);

/* Sets the error, and returns false. */
bool source_fail(struct source *source, const char *format, ...) PRINTF_LIKE(2, 3);
/* These two set an error at the position of the next byte, and return false. */
bool source_not_json(struct source *source, const char *problem);
bool source_past_limit(struct source *source, const char *problem);

#endif
