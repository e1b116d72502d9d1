/* Reads relayed JSON where it lies. No tree is built, and whatever is copied keeps its exact text,
 * which cJSON would not do for large numbers or for strings with a NUL. */
#ifndef CORDON_PROXY_BASE_SPAN_H
#define CORDON_PROXY_BASE_SPAN_H

#include "proxy/base/problem.h"

/* The text of one value in a vetted document. All zeros is an absent one. */
struct span {
    const char *at;
    size_t len;
};

/* A cursor over an object's members or an array's items. It starts zeroed. */
struct member {
    struct span key; /* With its quotes. Absent in an array. */
    struct span value;
};

/* The document, which must be an object. Absent, with a problem, if not. */
struct span span_parse(const struct buf *text, struct problem *problem);
/* The same for a document that may be any value. */
struct span span_parse_any(const struct buf *text, struct problem *problem);
/* Whether it is there and starts with '{', '[' or '"'. */
bool span_is(struct span value, char opening);
/* Anything but an object or an array has no members. */
bool span_next(struct span parent, struct member *cursor);

/* Steps through the keys, strings, numbers and literals of a value at every depth, in the order of
 * their text. The cursor starts zeroed, and may be set to any value inside to pass over that. */
bool span_next_leaf(struct span whole, struct span *cursor);
bool span_is_key(struct span leaf);
struct span span_value_of_key(struct span key);
/* A string's bytes, or the text of any other leaf. The scratch buffer holds them, with a NUL. */
struct span span_leaf_text(struct span leaf, struct buf *scratch);

/* Whether some decoder could take the key for this name, or for one that fits this pattern: they
 * differ over case, '_' and '-'. */
bool span_key_resembles(struct span key, const char *pattern);
bool span_name_resembles(const char *name, const char *pattern);
/* The same for any in a list that ends in NULL. */
bool span_key_is_among(struct span key, const char *const *patterns);
/* Finds the members with these names, a list that ends in NULL, in one pass. A null is absent. A
 * name in a second spelling is a problem; with `snake`, snake_case is a spelling like the first. */
void span_pick(struct span object, const char *const *names, bool snake, struct span *out,
               struct problem *problem);
/* Picks one member, and reports no problem. It is absent if the value is no object. */
struct span span_member(struct span object, const char *name);

/* Adds a string's bytes. False if it is no string; running out of memory is the buffer's error. */
bool span_text(struct span value, struct buf *out);
/* Replaces the buffer's contents with a string that has no NUL and is whole UTF-8, and returns it.
 * For anything else, an absent value too, it reports that `what` must be one and returns "". */
const char *span_name(struct span value, const char *what, struct buf *out,
                      struct problem *problem);

/* As the emit functions do: a value under a key, and a member or item as it stands. */
void emit_span(struct buf *out, const char *key, struct span value);
void emit_member(struct buf *out, const struct member *member);

#endif
