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

struct turns {
    struct lane lanes[LANE_KNOWN];
    size_t submitted;
    bool others_turn;
};

static struct turns queues[2]; /* By is_for_jwt. */

static bool has_room(const struct queued_lookup *lookup)
{
    return queues[lookup->is_for_jwt].submitted < (lookup->is_for_jwt ? 1 : MOST_SUBMITTED);
}

static void submit(struct queued_lookup *lookup)
{
    queues[lookup->is_for_jwt].submitted++;
    pools_submit(POOL_QUICK, &lookup->job);
}

void lookup_queue_add(struct queued_lookup *lookup, enum lookup_lane lane,
                      const struct request *request)
{
    struct turns *queue = &queues[lookup->is_for_jwt];
    uint8_t source;

    if (lane == LANE_KNOWN || has_room(lookup)) {
        submit(lookup);
        return;
    }
    source = request_source(request);
    if (STAILQ_EMPTY(&queue->lanes[lane].by_source[source]))
        STAILQ_INIT(&queue->lanes[lane].by_source[source]);
    STAILQ_INSERT_TAIL(&queue->lanes[lane].by_source[source], lookup, link);
    queue->lanes[lane].waiting++;
}

void lookup_queue_done(const struct queued_lookup *lookup)
{
    struct turns *queue = &queues[lookup->is_for_jwt];
    const bool others_turn = queue->others_turn = !queue->others_turn;
    struct lane *lane = &queue->lanes[others_turn ? LANE_OTHERS : LANE_WRITES];
    struct queued_lookup *next;

    if (lane->waiting == 0)
        lane = &queue->lanes[others_turn ? LANE_WRITES : LANE_OTHERS];
    queue->submitted--;
    if (!has_room(lookup) || lane->waiting == 0)
        return;
    while ((next = STAILQ_FIRST(&lane->by_source[++lane->turn])) == NULL)
        continue;
    STAILQ_REMOVE_HEAD(&lane->by_source[lane->turn], link);
    lane->waiting--;
    submit(next);
}
