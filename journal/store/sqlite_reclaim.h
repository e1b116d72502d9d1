/* Gives the database's free pages back to the file system, as holes in the file. Unlike a VACUUM,
 * that takes small steps, needs no free disk, and works on a database made without auto_vacuum. */
#ifndef CORDON_JOURNAL_STORE_SQLITE_RECLAIM_H
#define CORDON_JOURNAL_STORE_SQLITE_RECLAIM_H

#include "journal/store/sqlite_open.h"

/* Takes one step, on the writer's thread and between its transactions. */
MUST_USE bool database_reclaim(struct database *database, enum reclaiming *state,
                               struct fault *fault);

#endif
