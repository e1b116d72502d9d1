/* Keeps what a held attempt would send, so that a person sees all that an approval lets by. */
#ifndef CORDON_PROXY_RELAY_HELD_WORDS_H
#define CORDON_PROXY_RELAY_HELD_WORDS_H

#include "proxy/relay/consult/consultation.h"

/* Gives them to the hold with this id, unless it has them. */
void held_words_keep(struct run *run, int64_t id, const struct proposal *proposal,
                     const struct message_head *head);

#endif
