#include "proxy/api/lookup_queue.h"

enum {
    MOST_SUBMITTED = 8,
    SOURCES = UINT8_MAX + 1,
};

/* A list is initialised when its first item is added. */
struct lane {
    STAILQ_HEAD(, queued_lookup) by_source[SOURCES];
    size_t waiting;
    uint8_t turn; /* The source that was served last. */
};

static struct {
    struct lane lanes[LANE_KNOWN];
    size_t submitted;
    bool others_turn;
} queue;

static void submit(struct queued_lookup *lookup)
{
    queue.submitted++;
    pools_submit(POOL_QUICK, &lookup->job);
}

void lookup_queue_add(struct queued_lookup *lookup, enum lookup_lane lane,
                      const struct request *request)
{
    uint8_t source;

    if (lane == LANE_KNOWN || queue.submitted < MOST_SUBMITTED) {
        submit(lookup);
        return;
    }
    source = request_source(request);
    if (STAILQ_EMPTY(&queue.lanes[lane].by_source[source]))
        STAILQ_INIT(&queue.lanes[lane].by_source[source]);
    STAILQ_INSERT_TAIL(&queue.lanes[lane].by_source[source], lookup, link);
    queue.lanes[lane].waiting++;
}

void lookup_queue_done(void)
{
    const bool others_turn = queue.others_turn = !queue.others_turn;
    struct lane *lane = &queue.lanes[others_turn ? LANE_OTHERS : LANE_WRITES];
    struct queued_lookup *next;

    if (lane->waiting == 0)
        lane = &queue.lanes[others_turn ? LANE_WRITES : LANE_OTHERS];
    if (--queue.submitted >= MOST_SUBMITTED || lane->waiting == 0)
        return;
    while ((next = STAILQ_FIRST(&lane->by_source[++lane->turn])) == NULL)
        continue;
    STAILQ_REMOVE_HEAD(&lane->by_source[lane->turn], link);
    lane->waiting--;
    submit(next);
}
