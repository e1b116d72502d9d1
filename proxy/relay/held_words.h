/* Keeps what a held attempt would send, so that a person sees all that an approval lets by. */
#ifndef CORDON_PROXY_RELAY_HELD_WORDS_H
#define CORDON_PROXY_RELAY_HELD_WORDS_H

#include "proxy/relay/attempt.h"

/* Gives them to the attempt's hold, unless it has them or memory has no room. */
void held_words_keep(const struct attempt *attempt);

#endif
