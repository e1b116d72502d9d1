/* A session's life, and that of its child.
 *
 * A session outlasts its child. The next call starts another, which is given the handshake again.
 * The session's id holds what that needs, so a session also outlasts the bridge. */
#ifndef CORDON_PROXY_BRIDGE_SESSIONS_H
#define CORDON_PROXY_BRIDGE_SESSIONS_H

#include "proxy/bridge/state.h"

/* Which of a caller's sessions are meant. */
struct session_key {
    struct caller *caller;
    const struct program *program;
    size_t tool; /* The program's index. */
};

/* A new session for this `initialize`. It is closed unless that call succeeds. NULL with a problem.
 */
struct session *session_begin(struct session_key key, const struct message *initialize,
                              struct problem *problem);
/* The session with this id, or for "" the stateless one. It is made if the bridge has forgotten it,
 * since Cordon has checked that the id is the caller's. NULL with a problem. */
struct session *session_find(struct session_key key, const char *id, struct problem *problem);
/* Fails its calls, ends its child, and forgets the client's own words in the handshake. */
void session_dismiss(struct session *session, const char *why);
void session_close(struct session *session, const char *why);

/* Has the session look, in a moment, at what it can do next. */
void session_review(struct session *session);
/* Holds the child back for as long as a client is slow to read. */
void session_pace(struct session *session);
/* Takes the response to the bridge's own `server/discover` or `initialize`. */
void session_take_opening(struct session *session, const struct message *response);
/* Makes the request the session's stream, in place of any other. NULL ends the stream. */
void session_listen(struct session *session, struct request *request);

#endif
