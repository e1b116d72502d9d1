/* The calls of a session, and the child's questions: what is under way in either direction. */
#ifndef CORDON_PROXY_BRIDGE_CALLS_H
#define CORDON_PROXY_BRIDGE_CALLS_H

#include "proxy/bridge/state.h"

/* Takes over the request, and has the call sent as soon as a child is ready for it. */
void stdio_call_open(struct session *session, struct request *request,
                     const struct message *message);
/* Makes the request the one that the call is answered on. */
void stdio_call_attach(struct stdio_call *call, struct request *request,
                       const struct message *message);
/* NULL if no such call has been sent. */
struct stdio_call *stdio_call_find(const struct session *session, int64_t number);
/* A member of the "_meta" of a call that is not parked. */
struct span stdio_call_meta(const struct stdio_call *call, const char *name);
/* Writes the call to the child. It fails, and so ends, if the child is not reading. */
void stdio_call_send(struct stdio_call *call);
/* Sends the client a message ahead of the response. */
void stdio_call_tell(struct stdio_call *call, const struct buf *line);
/* Sends the response, and empties its buffer. The call is parked afterwards. */
void stdio_call_respond(struct stdio_call *call, unsigned status, struct buf *response);
void stdio_call_free(struct stdio_call *call);
/* Each of these ends the call. The last tells the child to stop, and the client nothing. */
void stdio_call_fail(struct stdio_call *call, const struct problem *problem);
void stdio_call_cancel(struct stdio_call *call);

/* Answers a request that has no call with a JSON-RPC error. */
void stdio_refuse(struct request *request, struct span id, const struct problem *problem);
/* Begins the stream of events if it has not begun, and adds one unless `line` is NULL. */
void stdio_emit_event(struct session *session, struct request *request, const struct buf *line);

/* Remembers a request of the child's, and returns the number that stands for its id, or 0. */
int64_t question_open(struct session *session, struct span id);
/* The number of the open question that has this id at the child, or 0. */
int64_t question_number(const struct session *session, struct span id);
/* Gives the child the "result" or "error" for a question, if that is still open, and closes it.
 * With no value, it is only closed. */
void question_answer(struct session *session, int64_t number, const char *key, struct span value);
void questions_forget(struct session *session);

#endif
