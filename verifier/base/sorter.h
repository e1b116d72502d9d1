/* Sorts any number of fixed-size items in a few MiB. Those that do not fit wait in a temporary
 * file, as sorted batches that are merged while they are read. */
#ifndef CORDON_VERIFIER_BASE_SORTER_H
#define CORDON_VERIFIER_BASE_SORTER_H

#include "verifier/base/buf.h"

#include <stdio.h>

/* Set the first two and zero the rest. It keeps its error, so a caller checks once, at the end. */
struct sorter {
    size_t item_size;
    int (*order)(const void *, const void *);
    const char *error;

    /* The rest is private. */
    struct buf items;
    FILE *file;
    uint64_t filed;        /* Bytes. */
    struct batch *batches; /* A heap, once the reading has begun. */
    size_t batch_count;
};

void sorter_add(struct sorter *sorter, const void *item);
/* The next item in order, which lasts until the next call. NULL at the end or after an error.
 * Nothing may be added after the first call. */
const void *sorter_next(struct sorter *sorter);
/* Leaves an empty sorter, fit for use again. */
void sorter_free(struct sorter *sorter);

#endif
