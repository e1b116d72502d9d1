/* Small operations on text from requests and flags. */
#ifndef CORDON_PROXY_BASE_TEXT_H
#define CORDON_PROXY_BASE_TEXT_H

#include "verifier/base/buf.h"
#include "verifier/format/entry.h"

/* Free text as the journal can hold it: '%' and each byte outside printable ASCII are
 * percent-encoded, and the result is cut, between two characters, to the format's length. Returns
 * `out`. */
char *text_for_journal(const char *text, char out[ENTRY_TEXT_MAX + 1]);
/* Adds such text as UTF-8 again. Text of the full length has probably been cut, by the release even
 * inside a character, so it ends in an ellipsis. Any other escape of no character stays as it is.
 */
void text_from_journal(const char *text, struct buf *out);
/* Adds the text percent-encoded, for a segment of a path or a value of a query or a form. */
void text_add_encoded(struct buf *out, const char *text);
/* Whether it is `min` to `max` characters, all printable ASCII. */
bool text_is_printable(const char *text, size_t min, size_t max);
/* Decimal digits and nothing else, up to 2^53 - 1. */
MUST_USE bool text_to_count(const char *text, int64_t *out);
/* Writes 2 * bytes random hex digits and a NUL. False when the system has no randomness. */
MUST_USE bool text_random(char *out, size_t bytes);
/* Whether the text fits a pattern in which '*' stands for any characters. In linear time. */
bool text_matches(const char *pattern, const char *text);
/* Orders an array of strings, for qsort. */
int text_compare(const void *a, const void *b);

#endif
