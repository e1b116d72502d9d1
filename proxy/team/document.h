/* A YAML or JSON file as a tree in which each value knows its line, and the messages about it. */
#ifndef CORDON_PROXY_TEAM_DOCUMENT_H
#define CORDON_PROXY_TEAM_DOCUMENT_H

#include "verifier/base/buf.h"

#include <cJSON.h>

/* Where a value stands. A value's `valueint` is the number of its place. */
struct place {
    size_t line;           /* For a member, that of its name. */
    bool plain;            /* It is a scalar with no quotes. */
    const cJSON *siblings; /* From the schema: the members that its object may have. */
};

/* Starts zeroed, apart from `path` and `messages`, which it borrows. */
struct document {
    const char *path;
    struct buf *messages;
    cJSON *root; /* Every scalar is a string until typing_apply. */
    bool is_json;
    bool lenient; /* Errors are worded as warnings. */
    size_t error_count;
    size_t filled_bytes; /* Of the values that had variables. */

    /* The rest is the document's own. */
    struct buf places;
    cJSON *hidden;
};

/* Each is false once the document has an error. Either way the caller frees the document. */
MUST_USE bool document_read(struct document *document);
MUST_USE bool document_parse(struct document *document, const struct buf *bytes);
void document_free(struct document *document);

/* The number of a new place. That is 0, the place of the whole file, when memory runs out. */
int document_add_place(struct document *document, size_t line, bool plain);
/* It lasts until a place is added. An unknown number gives that of the whole file. */
struct place *document_place(const struct document *document, int number);

/* Has messages say `shown` wherever they would quote `secret`. */
void document_hide(struct document *document, const char *secret, const char *shown);
/* Each adds a line "FILE:LINE: TEXT" that is safe on a terminal. document_error returns false. */
bool document_error(struct document *document, int place, const char *format, ...)
    PRINTF_LIKE(3, 4);
void document_warn(const struct document *document, struct buf *out, int place, const char *format,
                   ...) PRINTF_LIKE(4, 5);
/* Adds the error that memory has run out, and returns false. */
bool document_no_memory(struct document *document);

#endif
