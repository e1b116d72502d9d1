#include "proxy/api/lookup_queue.h"

enum {
    MOST_SUBMITTED = 8
};

static struct {
    STAILQ_HEAD(, queued_lookup) lanes[LANE_KNOWN];
    size_t submitted;
    bool others_turn;
} queue = {.lanes = {STAILQ_HEAD_INITIALIZER(queue.lanes[LANE_WRITES]),
                     STAILQ_HEAD_INITIALIZER(queue.lanes[LANE_OTHERS])}};

static void submit(struct queued_lookup *lookup)
{
    queue.submitted++;
    pools_submit(POOL_QUICK, &lookup->job);
}

void lookup_queue_add(struct queued_lookup *lookup, enum lookup_lane lane)
{
    if (lane == LANE_KNOWN || queue.submitted < MOST_SUBMITTED)
        submit(lookup);
    else
        STAILQ_INSERT_TAIL(&queue.lanes[lane], lookup, link);
}

void lookup_queue_done(void)
{
    enum lookup_lane lane = (queue.others_turn = !queue.others_turn) ? LANE_OTHERS : LANE_WRITES;
    struct queued_lookup *next;

    if (STAILQ_EMPTY(&queue.lanes[lane]))
        lane = lane == LANE_OTHERS ? LANE_WRITES : LANE_OTHERS;
    if (--queue.submitted >= MOST_SUBMITTED || (next = STAILQ_FIRST(&queue.lanes[lane])) == NULL)
        return;
    STAILQ_REMOVE_HEAD(&queue.lanes[lane], link);
    submit(next);
}
