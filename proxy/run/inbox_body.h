/* The bodies of messages in inboxes. A small one is written with its message. A large one is
 * written beforehand and erased afterwards, a piece to a commit. Meanwhile it is *loose*: a fact
 * names it, so that it is found and erased after a crash. */
#ifndef CORDON_PROXY_RUN_INBOX_BODY_H
#define CORDON_PROXY_RUN_INBOX_BODY_H

#include "proxy/run/chore.h"
#include "proxy/run/run.h"

/* A body on its way into an inbox. Starts zeroed, embedded in its owner, who sets the first part.
 */
struct inbox_upload {
    struct run *run;
    uint32_t sender;
    const struct buf *body;
    void (*advanced)(struct inbox_upload *upload, bool ok);

    /* The rest is private. */
    bool begun;
    struct loose_body *loose;
    struct chore chore;
    struct waiter waiter;
};

/* Whether inbox_put may take it now. */
bool inbox_upload_is_ready(const struct inbox_upload *upload);
/* Writes the next piece, or waits for a load, a seal or a rollover, and then calls `advanced`. If
 * that is not ok, inbox_drain_failed says why. */
void inbox_upload_advance(struct inbox_upload *upload);
/* Call it once the message is put or refused. It gives up a body that no message has taken. */
void inbox_upload_end(struct inbox_upload *upload);

/* Reads the body that is stored under this number, on a worker. A damaged one may come out short.
 */
MUST_USE bool inbox_body_read(struct store *store, int64_t run, int64_t number, size_t bytes,
                              struct buf *out, struct fault *fault);

#endif
