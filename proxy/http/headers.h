/* A list of HTTP headers, packed in a buffer: names and values, each ending in a NUL. */
#ifndef CORDON_PROXY_HTTP_HEADERS_H
#define CORDON_PROXY_HTTP_HEADERS_H

#include "verifier/base/buf.h"

struct header_field {
    const char *name;
    const char *value;
};

void headers_add(struct buf *headers, const char *name, const char *value);
/* Neither may hold a NUL. */
void headers_add_counted(struct buf *headers, const char *name, size_t name_len, const char *value,
                         size_t value_len);
/* Steps through the list. *field starts zeroed. */
bool headers_next(const struct buf *headers, struct header_field *field);
/* The first value under the name, in any case, or NULL. */
const char *headers_find(const struct buf *headers, const char *name);
/* Whether the name is in a list that ends in NULL, in any case. A final '*' there takes any end. */
bool headers_listed(const char *const *names, const char *name);

#endif
