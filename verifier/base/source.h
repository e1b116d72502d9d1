/* A JSON text in a file or in memory, read a value at a time through a moving window. */
#ifndef CORDON_VERIFIER_BASE_SOURCE_H
#define CORDON_VERIFIER_BASE_SOURCE_H

#include "verifier/base/scan.h"

#include <stdio.h>

enum {
    SOURCE_END = -1
};

/* A call that fails says why in `error`, with the line and column if the text is at fault. The
 * first error stays. */
struct source {
    struct scanner scanner; /* The value last read, until the next call. */
    char error[200];

    /* The rest is the source's own. */
    FILE *file;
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
void source_close(struct source *source);

/* Adds all of a file's bytes. */
MUST_USE bool source_read_all(struct source *source, struct buf *out);
/* Goes to the start of the text, past any byte order mark. False if the source did not open. */
MUST_USE bool source_start(struct source *source);
uint64_t source_tell(const struct source *source);
void source_seek(struct source *source, uint64_t offset);

/* Some of the bytes that come next, or none: those in memory. source_skip takes the first `len`. */
const char *source_ahead(const struct source *source, size_t *len);
void source_skip(struct source *source, size_t len);

/* Skips white space and gives the next byte, or SOURCE_END at the end or after an error. */
int source_peek(struct source *source);
/* Takes the next byte if it is this one. */
bool source_take(struct source *source, char byte);
/* Scans the next value, which is `depth` arrays and objects deep, under scan_canonical(). */
MUST_USE bool source_value(struct source *source, unsigned depth);
/* The same for a value that should be all that is left. */
MUST_USE bool source_last_value(struct source *source);
/* False unless the text ends here. */
MUST_USE bool source_finish(struct source *source);

/* These two set an error at the position of the next byte, and return false. */
bool source_not_json(struct source *source, const char *problem);
bool source_past_limit(struct source *source, const char *problem);

#endif
