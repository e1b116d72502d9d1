/* Who gives way to a newcomer when the connections or the descriptors run out. No one can tell the
 * defence from a stranger before its request is read, so every newcomer is let in.
 *
 * Connections that have shown no token may keep an eighth of the seats. Past that, the oldest of
 * them gives way. Otherwise an idle connection does, or else one of the busiest account's. A
 * request of the defence never does. */
#ifndef CORDON_PROXY_HTTP_SEATS_H
#define CORDON_PROXY_HTTP_SEATS_H

#include "proxy/http/buffered.h"
#include "proxy/http/shards.h"

enum seat_kind {
    SEAT_NEW,
    SEAT_KNOCKING, /* It is new, and its first request's token is being checked. */
    SEAT_STRANGER, /* It has made requests, but none with a token. */
    SEAT_IDLE,
    SEAT_BUSY,
    SEAT_DEFENCE_IDLE,
    SEAT_DEFENCE_BUSY,
    SEAT_EVICTED,
    SEAT_KINDS
};

/* Embedded in its connection's state. */
struct seat {
    enum seat_kind kind;
    struct shard *shard;
    uint64_t shard_runs; /* As of when it came. */
    int64_t since;
    TAILQ_ENTRY(seat) link;
};

/* A newcomer is safe for the grace, and in any case until its first bytes have been looked for. */
void seats_open(int64_t grace_ms);
void seat_take(struct seat *seat, struct shard *shard);
void seat_leave(struct seat *seat);
/* These follow each request. `account` is NULL for one that was refused. */
void seat_got_head(struct seat *seat);
void seat_admitted(struct seat *seat, const struct account *account);
void seat_answered(struct seat *seat);
void seat_evict(struct seat *seat);

size_t seats_taken(void);
/* Whether this many more connections fit. */
bool seats_have_room(size_t more);
/* Who gives way next: a seat, or else a request of *account. Both are NULL if no one can yet. */
struct seat *seats_choose(struct account **account);

#endif
