/* Where names, addresses and links begin and end in text. */
#ifndef CORDON_PROXY_FLOW_WORDS_H
#define CORDON_PROXY_FLOW_WORDS_H

#include "proxy/base/span.h"

enum {
    DESTINATION_MOST_BYTES = 4096 /* Nothing vouches for a longer one. */
};

/* Marked text has these around each word, and the last around each separate value. */
#define WORD_START "\1"
#define WORD_END "\2"
#define VALUE_BREAK "\3"

/* Adds the text in lower case with each word marked, and with no scheme or final slash. A value
 * stands whole in a text exactly if its marked form is a substring of the text's. */
void words_mark(struct buf *out, struct span text);
/* The value less the white space, quotes and brackets around it, and the punctuation after it. */
struct span words_trim(struct span value);
/* The value less a leading "http://" or "https://" and a final slash. */
struct span words_bare(struct span value);
/* Finds the first link that starts at `from` or later, however its first letters are escaped. */
bool words_find_link(struct span text, const char *from, struct span *link);
/* Takes one character, in lower case, which may be written as %41, \u0041, &#65; or &#x41;, or by
 * its name in HTML if it is a sign of a link or an address. */
char words_decode(const char **at, const char *end);
/* Adds the text with JSON's escapes undone, and a space for one such as \n. It need not be JSON. */
void words_unescape(struct buf *out, struct span text);

static inline char words_lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

#endif
