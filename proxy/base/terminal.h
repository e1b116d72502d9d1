/* Text on its way to a terminal or a shell, where a stranger's words must stay words. */
#ifndef CORDON_PROXY_BASE_TERMINAL_H
#define CORDON_PROXY_BASE_TERMINAL_H

#include "verifier/base/buf.h"

/* Adds the text as one line. A character that controls a terminal, reorders text or cannot be seen
 * becomes a JSON escape such as \u001b, and so compact JSON keeps its meaning. */
void terminal_add_text(struct buf *out, const char *text);
void terminal_add_bytes(struct buf *out, const char *bytes, size_t len);
/* Adds one word, in quotes if a shell would need them. */
void terminal_add_word(struct buf *out, const char *word);

#endif
