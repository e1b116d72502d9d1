/* Serves a client of the stateless revision from a server that knows only the handshake. */
#ifndef CORDON_PROXY_BRIDGE_TRANSLATION_H
#define CORDON_PROXY_BRIDGE_TRANSLATION_H

#include "proxy/bridge/state.h"

/* What the bridge offers such a server. Each call says for itself whether its client can answer. */
#define TRANSLATED_CAPABILITIES "{\"sampling\":{},\"elicitation\":{}}"

/* Fails a `server/discover`, and is then true. A client that can use the handshake will do so. */
bool translation_declines(struct stdio_call *call);
/* As stdio_call_send. */
void translation_send(struct stdio_call *call);
/* Ends the call with the server's response, or keeps that until the client repeats the call. */
void translation_respond(struct stdio_call *call, const struct message *response);
/* Gives a notification to the subscriptions that want it, or to the call, which may be NULL. */
bool translation_notify(struct session *session, struct stdio_call *call,
                        const struct message *notification);

/* Answers the call with "input_required" for the server's request, and parks it. False if its
 * client cannot be asked. */
MUST_USE bool translation_ask(struct stdio_call *call, const struct message *request);
bool translation_has_parked(const struct session *session);
/* Takes over a request that repeats a parked call. False if it has no state from translation_ask.
 */
MUST_USE bool translation_resume(struct session *session, struct request *request,
                                 const struct message *message);

#endif
