/* Matching request paths against routes, and joining them to an upstream's URL. */
#ifndef CORDON_PROXY_HTTP_PATH_H
#define CORDON_PROXY_HTTP_PATH_H

#include "proxy/base/problem.h"

enum {
    PATH_PARAMETERS = 3,
    PATH_PARAMETER_MAX = 128,
};

struct path_match {
    /* Decoded. One that is too long or holds a NUL is left empty, and so names nothing. */
    char parameters[PATH_PARAMETERS][PATH_PARAMETER_MAX + 1];
    const char *rest; /* What a final '*' matched: empty, or still encoded and starting with '/'. */
};

/* In a pattern, '?' stands for one segment, and a final '*' for any further path. */
bool path_matches(const char *pattern, const char *path, struct path_match *out);

/* Whether a path and query (which may be NULL) stay below any URL that they are joined to, however
 * often the server there decodes them. */
MUST_USE bool path_stays_inside(const char *path, const char *query, struct problem *problem);
/* Fills an empty buffer with a path that stays inside, percent-decoded once. */
void path_decode(struct buf *out, const char *path);
void path_join(struct buf *out, const char *url, const char *path, const char *query);

#endif
