/* Lines of output under one label. Past a few, they are only counted. */
#ifndef CORDON_VERIFIER_BASE_LIST_H
#define CORDON_VERIFIER_BASE_LIST_H

#include "verifier/base/base.h"

enum {
    LIST_MOST = 8,
    LIST_LINE_SIZE = 320,
};

/* All zeros is an empty list. */
struct list {
    char lines[LIST_MOST][LIST_LINE_SIZE];
    size_t count;
};

void list_add(struct list *list, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
