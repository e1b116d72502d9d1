/* The headers whose values have a fixed grammar, which leaves no room for a sentence. */
#ifndef CORDON_PROXY_HTTP_GRAMMAR_H
#define CORDON_PROXY_HTTP_GRAMMAR_H

#include <stdbool.h>

/* False also for a header that has no such grammar. */
bool header_is_well_formed(const char *name, const char *value);

#endif
