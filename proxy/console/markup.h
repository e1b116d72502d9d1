/* Writes HTML in which a stranger's text stays text, in an element or a quoted attribute. */
#ifndef CORDON_PROXY_CONSOLE_MARKUP_H
#define CORDON_PROXY_CONSOLE_MARKUP_H

#include "verifier/base/buf.h"

/* Escapes the bytes. Those that are not UTF-8, and characters that control or reorder the text
 * around them, become U+FFFD. */
void markup_escape(struct buf *out, const char *bytes, size_t len);
/* The same, but a long text is cut and ends in an ellipsis. */
void markup_bytes(struct buf *out, const char *bytes, size_t len);
/* Adds the program's own HTML. Each placeholder takes an argument:
 *   $s  text    $a  an agent's name    $f  the journal's percent-encoded free text
 *   $n  an int64_t count, in groups of three digits    $e  an int64_t position    $t  an instant
 *   $d  an instant in words, for a sentence    $c  an int64_t count, and then a noun that takes "s"
 */
void markup(struct buf *out, const char *html, ...);

/* Where wording goes that has to read both as HTML and as plain text. */
struct prose {
    struct buf *buf;
    bool plain; /* Tags are left out, and nothing is escaped. */
};

/* Adds what markup() would, or its plain text. */
void prose_add(struct prose out, const char *html, ...);
/* "1 entry" or "2 entries". */
void markup_count(struct buf *out, int64_t count, const char *one, const char *many);

#endif
