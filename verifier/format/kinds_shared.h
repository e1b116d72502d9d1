/* What kinds.c and kinds_lists.c share. */
#ifndef CORDON_VERIFIER_FORMAT_KINDS_SHARED_H
#define CORDON_VERIFIER_FORMAT_KINDS_SHARED_H

#include "verifier/format/shape.h"

/* Every kind has these two functions, and few need all of their arguments. */
#define MAY_BE_UNUSED __attribute__((unused))
#define READER(name)                                                                               \
    static bool name(MAY_BE_UNUSED struct shaper *shaper,                                          \
                     MAY_BE_UNUSED const struct member *member,                                    \
                     MAY_BE_UNUSED const struct node *value, MAY_BE_UNUSED void *base)
#define WRITER(name)                                                                               \
    static void name(MAY_BE_UNUSED const struct header *header, const struct member *member,       \
                     MAY_BE_UNUSED const void *base, struct buf *out)
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type. */
#define FIELD(type) (*(type *)(void *)((char *)base + member->offset))
#define STORED(type) (*(type const *)(const void *)((const char *)base + member->offset))
/* NOLINTEND(bugprone-macro-parentheses) */

void kind_put_string(struct buf *out, const char *text);
void kind_put_digest(struct buf *out, const struct digest *digest);
bool kind_get_digest(const struct node *value, struct digest *out);
bool kind_get_string(struct shaper *shaper, const struct node *value, char **out);
bool kind_get_agent(struct shaper *shaper, const struct member *member, const struct node *value,
                    uint32_t *out);

#endif
