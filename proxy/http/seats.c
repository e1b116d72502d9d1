#include "proxy/http/seats.h"

#include "proxy/base/limits.h"
#include "proxy/http/loop.h"

#include <sys/resource.h>

enum {
    NEWCOMERS_DIVISOR = 8,
    /* The store, exports, shards and closing sockets get a quarter of the descriptors, or this. */
    MOST_SPARE_DESCRIPTORS = 2048,
};

static struct {
    TAILQ_HEAD(, seat) queues[SEAT_KINDS]; /* Oldest first. */
    size_t counts[SEAT_KINDS];
    size_t total;
    size_t descriptors;
    size_t most_evicted; /* The limit on evicted connections that are not closed yet. */
    int64_t grace_ms;
} seats;

void seats_open(int64_t grace_ms)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    size_t spare;

    getrlimit(RLIMIT_NOFILE, &files);
    spare =
        files.rlim_cur / 4 < MOST_SPARE_DESCRIPTORS ? files.rlim_cur / 4 : MOST_SPARE_DESCRIPTORS;
    seats.descriptors = files.rlim_cur - spare;
    seats.most_evicted = 1 + spare / 8;
    seats.grace_ms = grace_ms;
    for (int kind = 0; kind < SEAT_KINDS; kind++)
        TAILQ_INIT(&seats.queues[kind]);
}

static void sit(struct seat *seat, enum seat_kind kind)
{
    seat->kind = kind;
    TAILQ_INSERT_TAIL(&seats.queues[kind], seat, link);
    seats.counts[kind]++;
    seats.total++;
}

void seat_leave(struct seat *seat)
{
    TAILQ_REMOVE(&seats.queues[seat->kind], seat, link);
    seats.counts[seat->kind]--;
    seats.total--;
}

static void move(struct seat *seat, enum seat_kind kind)
{
    if (seat->kind == SEAT_EVICTED)
        return;
    seat_leave(seat);
    sit(seat, kind);
}

void seat_take(struct seat *seat, struct shard *shard)
{
    *seat = (struct seat){.shard = shard, .shard_runs = shard_runs(shard), .since = loop_now()};
    sit(seat, SEAT_NEW);
}

void seat_got_head(struct seat *seat)
{
    if (seat->kind == SEAT_NEW)
        move(seat, SEAT_KNOCKING);
}

void seat_admitted(struct seat *seat, const struct account *account)
{
    if (account != NULL && account->kind != ACCOUNT_STRANGERS)
        move(seat, account->kind == ACCOUNT_DEFENCE ? SEAT_DEFENCE_BUSY : SEAT_BUSY);
    else if (seat->kind == SEAT_KNOCKING)
        move(seat, SEAT_STRANGER);
}

void seat_answered(struct seat *seat)
{
    if (seat->kind == SEAT_BUSY || seat->kind == SEAT_DEFENCE_BUSY)
        move(seat, seat->kind == SEAT_BUSY ? SEAT_IDLE : SEAT_DEFENCE_IDLE);
    else if (seat->kind == SEAT_KNOCKING)
        move(seat, SEAT_STRANGER);
}

void seat_evict(struct seat *seat)
{
    move(seat, SEAT_EVICTED);
}

size_t seats_taken(void)
{
    return seats.total;
}

static size_t seated(void)
{
    return seats.total - seats.counts[SEAT_EVICTED];
}

/* A busy connection may need a second descriptor, for its upstream or its export. */
bool seats_have_room(size_t more)
{
    return seated() + more <= limits.connections &&
           seated() + more + seats.counts[SEAT_BUSY] <= seats.descriptors;
}

static struct seat *oldest_newcomer(void)
{
    struct seat *fresh = TAILQ_FIRST(&seats.queues[SEAT_NEW]);
    struct seat *stranger = TAILQ_FIRST(&seats.queues[SEAT_STRANGER]);

    if (fresh == NULL || shard_runs(fresh->shard) == fresh->shard_runs ||
        loop_now() - fresh->since < seats.grace_ms)
        return stranger;
    return stranger != NULL && stranger->since <= fresh->since ? stranger : fresh;
}

struct seat *seats_choose(struct account **account)
{
    const size_t newcomers =
        seats.counts[SEAT_NEW] + seats.counts[SEAT_KNOCKING] + seats.counts[SEAT_STRANGER];

    *account = NULL;
    if (seats.counts[SEAT_EVICTED] >= seats.most_evicted)
        return NULL;
    if (newcomers > seated() / NEWCOMERS_DIVISOR)
        return oldest_newcomer();
    if (seats.counts[SEAT_IDLE] > 0)
        return TAILQ_FIRST(&seats.queues[SEAT_IDLE]);
    if (seats.counts[SEAT_BUSY] > 0 && (*account = account_busiest()) != NULL)
        return NULL;
    return newcomers > 0 ? oldest_newcomer() : TAILQ_FIRST(&seats.queues[SEAT_DEFENCE_IDLE]);
}
