/* Looking for a call's destinations in the texts that vouch. */
#ifndef CORDON_PROXY_RELAY_CONSULT_SEARCH_H
#define CORDON_PROXY_RELAY_CONSULT_SEARCH_H

#include "proxy/relay/consult/consultation.h"

/* Does as consultation_start. A short search is done at once, and a longer one on a worker. */
MUST_USE bool search_consult(const struct question *question, struct problem *problem);

#endif
