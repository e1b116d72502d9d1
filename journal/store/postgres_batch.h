/* A list of changes as the arguments of commit_changes, in migrations/postgres/: binary arrays. */
#ifndef CORDON_JOURNAL_STORE_POSTGRES_BATCH_H
#define CORDON_JOURNAL_STORE_POSTGRES_BATCH_H

#include "journal/store/postgres_connection.h"

enum {
    BATCH_COLUMNS = 21
};

/* Fills empty buffers, which the parameters borrow and the caller frees. */
MUST_USE bool batch_encode(const struct change *changes, struct buf columns[BATCH_COLUMNS],
                           struct parameters *parameters, struct fault *fault);

#endif
