/* Waiting for the access token of the upstream that an attempt is for. */
#ifndef CORDON_PROXY_RELAY_CONSULT_ACCESS_TOKEN_H
#define CORDON_PROXY_RELAY_CONSULT_ACCESS_TOKEN_H

#include "proxy/relay/consult/consultation.h"

/* As consultation_start. */
MUST_USE bool access_token_consult(const struct question *question, struct problem *problem);

#endif
