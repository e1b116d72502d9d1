/* What a whole reply and a stream have in common. */
#ifndef CORDON_PROXY_RELAY_REPLY_H
#define CORDON_PROXY_RELAY_REPLY_H

#include "proxy/relay/protocol.h"

/* Takes the reply's headers, and gives the sender those that pass. */
void reply_begin(struct exchange *exchange);
void reply_pass_headers(struct exchange *exchange);
/* Has the protocol read a reply's JSON. False with a problem. */
MUST_USE bool reply_read(struct exchange *exchange, const struct buf *json, struct buf *replacement,
                         struct problem *problem);
/* The attempt that a reply with this body makes. */
struct attempt reply_attempt(const struct exchange *exchange, const struct buf *body);
/* Whether more of the reply could still pass, whatever it says. False with a problem. */
MUST_USE bool reply_is_welcome(const struct exchange *exchange, struct problem *problem);
/* The caller frees its body. */
struct wording reply_word(struct exchange *exchange, enum stop stop, const struct problem *problem);

#endif
