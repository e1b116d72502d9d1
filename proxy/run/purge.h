/* Removes what deleted runs have left in the store, and gives the space back to the disk, a little
 * between commits. Every ten minutes it also looks for snapshot parts that no run uses. */
#ifndef CORDON_PROXY_RUN_PURGE_H
#define CORDON_PROXY_RUN_PURGE_H

/* Call it after a deletion, and when the server starts, since a stop may have cut a purge short. */
void purge_start(void);

#endif
