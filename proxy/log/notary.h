/* A notary is a witness or a timestamp authority. This is what they share: a request that is
 * bounded in time and size, the storing of what it brings, and the count of failures with its
 * back-off. */
#ifndef CORDON_PROXY_LOG_NOTARY_H
#define CORDON_PROXY_LOG_NOTARY_H

#include "journal/writer.h"
#include "proxy/transport/fetch.h"

enum {
    NOTARY_PATIENCE_MS = 5000, /* For a whole answer. */
    NOTARY_ANSWER_BYTES = 32 * 1024,
};

enum notary_state {
    NOTARY_UNTRIED,
    NOTARY_OK,
    NOTARY_FAILING,
};

/* Starts zeroed, embedded in its owner, which sets the first group. An attempt begins when the
 * owner sets `busy`, and ends with notary_store, notary_fail or notary_finish. */
struct notary {
    char title[300]; /* As the log calls it. */
    struct buf url;
    const char *media_type;                  /* Of a request. */
    void (*answered)(struct notary *notary); /* `fetch` has the status and the body. */
    void (*finished)(struct notary *notary, bool has_stored);

    bool busy;
    bool stopped;
    enum notary_state state;
    /* It last failed by taking too long or by asking for a pause. Nobody should wait for it, or ask
     * it before `retry_at`. */
    bool stalled;
    int64_t retry_at; /* On the loop's clock. */
    char error[700];  /* Why it last failed. */
    uint64_t failures;
    uint64_t stored;
    struct buf request;
    struct fetch fetch;

    /* The rest is private. */
    int64_t back_off_ms;
    struct timer deadline;
    struct write_queue queue;
    struct waiter waiter;
};

/* Posts `request`. An answer of 429 is a failure, and any other goes to `answered`. */
void notary_send(struct notary *notary);
/* Commits a fact of SHARED_RUN, unless there is one under its key. The notary is then well. */
void notary_store(struct notary *notary, const struct fact *fact);
/* The text is shown to auditors, so it must not quote the notary's answer. */
void notary_fail(struct notary *notary, const char *format, ...) PRINTF_LIKE(2, 3);
/* Ends an attempt that has shown nothing about the notary. */
void notary_finish(struct notary *notary);
/* Gives up the request under way, and sends no other. */
void notary_stop(struct notary *notary);
/* Adds the members "state", "failures" and, while it is failing, "error". */
void notary_emit(const struct notary *notary, struct buf *out);

#endif
