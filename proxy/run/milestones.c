/* Runs take turns, a milestone at a time, on one thread of the pool that yields to messages. A turn
 * lasts until its milestone is on disk, so no commit holds more than one. */
#include "proxy/run/milestones.h"

#include "journal/milestone.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

#include <stdlib.h>

struct turn {
    struct run *run;
    struct job job;
    struct run_row row; /* As it was committed when the turn began. */
    int64_t entries;    /* How many the milestone covers. */
    struct buf encoded; /* Empty if none was due. */
    struct waiter stored;
    STAILQ_ENTRY(turn) link;
};

static struct {
    STAILQ_HEAD(, turn) waiting;
    bool working, stopped;
} line = {.waiting = STAILQ_HEAD_INITIALIZER(line.waiting)};

static void let_go(struct turn *turn)
{
    buf_free(&turn->encoded);
    registry_release(turn->run);
    free(turn);
}

static void begin_turn(void)
{
    struct turn *turn = STAILQ_FIRST(&line.waiting);

    if (line.working || turn == NULL)
        return;
    STAILQ_REMOVE_HEAD(&line.waiting, link);
    line.working = true;
    turn->row = run_queue(turn->run)->committed;
    pools_submit(POOL_EXPORTS, &turn->job);
}

static void end_turn(struct waiter *waiter, bool stored)
{
    struct turn *turn = CONTAINER_OF(waiter, struct turn, stored);

    if (stored && turn->entries < turn->row.entries)
        milestones_catch_up(turn->run);
    let_go(turn);
    line.working = false;
    begin_turn();
}

static void count(struct job *job, struct store *store)
{
    struct turn *turn = CONTAINER_OF(job, struct turn, job);
    struct scene_reader reader = {0};

    if (scene_reader_open(&reader, store, &turn->row, turn->row.entries, &job->fault) &&
        scene_reader_advance(&reader, store, turn->row.entries, reader.stride_bytes, &job->fault) &&
        milestone_is_due(&reader))
        milestone_encode(&reader.scene, &turn->encoded);
    turn->entries = reader.scene.entries;
    scene_reader_free(&reader);
}

static void counted(struct job *job)
{
    struct turn *turn = CONTAINER_OF(job, struct turn, job);

    if (turn->encoded.len == 0 || turn->encoded.failed || line.stopped ||
        run_is_broken(turn->run) || !pools_disk_has_room(&(struct problem){0})) {
        end_turn(&turn->stored, false);
        return;
    }
    milestone_put(run_queue(turn->run), turn->entries, &turn->encoded);
    queue_sync(run_queue(turn->run), &turn->stored);
}

void milestones_catch_up(struct run *run)
{
    struct turn *turn;

    STAILQ_FOREACH (turn, &line.waiting, link) {
        if (turn->run == run)
            return;
    }
    if (line.stopped || (turn = calloc(1, sizeof *turn)) == NULL)
        return;
    *turn = (struct turn){run, {.work = count, .done = counted}, .stored.done = end_turn};
    registry_hold(run);
    STAILQ_INSERT_TAIL(&line.waiting, turn, link);
    begin_turn();
}

void milestones_stop(void)
{
    line.stopped = true;
    for (struct turn *turn; (turn = STAILQ_FIRST(&line.waiting)) != NULL;) {
        STAILQ_REMOVE_HEAD(&line.waiting, link);
        let_go(turn);
    }
}
