/* Removes what deleted runs have left in the store, a little between commits. */
#ifndef CORDON_PROXY_RUN_PURGE_H
#define CORDON_PROXY_RUN_PURGE_H

/* After a deletion, and at the start for one that a stop cut short. */
void purge_start(void);

#endif
