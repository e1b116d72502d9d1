/* Removes what deleted runs have left in the store, a little between commits. */
#ifndef CORDON_PROXY_RUN_PURGE_H
#define CORDON_PROXY_RUN_PURGE_H

/* Call it after a deletion, and when the server starts, since a stop may have cut a purge short. */
void purge_start(void);

#endif
