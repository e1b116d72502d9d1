/* Finding a word or a phrase in text as a person means it: whole, and in either case. */
#ifndef CORDON_PROXY_CONSOLE_PHRASE_H
#define CORDON_PROXY_CONSOLE_PHRASE_H

#include "verifier/base/buf.h"

struct phrase {
    struct buf text; /* Folded, and not empty. */
    bool open_start; /* It may begin inside a word. */
    bool open_end;   /* It may end inside one. */
    bool is_name;    /* "-" and "_" are letters beside it, so "coder" is not in "coder-2". */
};

/* Replaces the buffer's contents with the text in lower case, with one space for each run of white
 * space, and without the characters that show as nothing. Bytes that are not UTF-8 are spaces. */
void phrase_fold(struct buf *out, const char *bytes, size_t len);
bool phrase_is_in(const struct phrase *phrase, const struct buf *folded);

#endif
