#include "verifier/evidence/log_runs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct run_in_log run_in_log_of(const struct leaf *leaf)
{
    struct run_in_log run = {
        .use = leaf->use,
        .entries = leaf->entries,
        .starts = leaf->event == LEAF_MADE || leaf->event == LEAF_FOUND,
        .found = leaf->event == LEAF_FOUND,
        .start_time = leaf->time,
        .start_entries = leaf->entries,
        .deleted = leaf->event == LEAF_DELETED,
        .sealed = leaf->event == LEAF_SEALED,
        .sealed_entries = leaf->entries,
        .seal = leaf->commitment,
    };

    memcpy(run.id, leaf->run_id, strlen(leaf->run_id));
    return run;
}

void run_in_log_add(struct run_in_log *sum, const struct run_in_log *more)
{
    if (more->entries > sum->entries)
        sum->entries = more->entries;
    if (more->starts > 0) {
        sum->starts += more->starts;
        sum->found = more->found;
        sum->start_time = more->start_time;
        sum->start_entries = more->start_entries;
    }
    if (more->sealed) {
        sum->sealed_twice |=
            more->sealed_twice || (sum->sealed && (sum->sealed_entries != more->sealed_entries ||
                                                   !digest_equal(&sum->seal, &more->seal)));
        sum->sealed = true;
        sum->sealed_entries = more->sealed_entries;
        sum->seal = more->seal;
    }
    sum->deleted |= more->deleted;
}

enum rule run_in_log_check(const struct run_in_log *run, struct finding *finding)
{
    const char *fault = NULL;

    if (run->starts == 0)
        fault = "has no leaf that says when it began";
    else if (run->starts > 1)
        fault = "began more than once: two runs pass for one";
    else if (run->sealed_twice)
        fault = "was sealed twice, with different histories";
    else if (run->sealed && run->entries > run->sealed_entries)
        fault = "has more entries than it was sealed with";
    if (fault == NULL)
        return finding_clear(finding);
    return finding_set(finding, RULE_LOG_CONTRADICTION, FINDING_NO_ENTRY,
                       "run %s (use %" PRIu64 " of that id) %s", run->id, run->use, fault);
}

/* One reading of the file gathers the first runs, in order, that come after `floor`. */
struct batch {
    struct run_in_log *runs;
    size_t count;
    size_t room;
    struct run_in_log floor;   /* Zeros come before every run. */
    struct run_in_log ceiling; /* With `overflowed`: the runs after it are left for next time. */
    bool overflowed;
};

static int compare(const void *first, const void *second)
{
    const struct run_in_log *a = first, *b = second;
    const int order = strcmp(a->id, b->id);

    return order != 0 ? order : (a->use > b->use) - (a->use < b->use);
}

static void sum_up(struct batch *batch)
{
    size_t kept = 0;

    qsort(batch->runs, batch->count, sizeof *batch->runs, compare);
    for (size_t i = 0; i < batch->count; i++) {
        if (kept > 0 && compare(&batch->runs[kept - 1], &batch->runs[i]) == 0)
            run_in_log_add(&batch->runs[kept - 1], &batch->runs[i]);
        else
            batch->runs[kept++] = batch->runs[i];
    }
    batch->count = kept;
}

static const char *gather(void *context, const struct leaf *leaf, const struct merkle_log *tree)
{
    struct batch *batch = context;
    const struct run_in_log run = run_in_log_of(leaf);
    const size_t most_kept = batch->room / 4 * 3;

    (void)tree;
    if (compare(&run, &batch->floor) <= 0 ||
        (batch->overflowed && compare(&run, &batch->ceiling) > 0))
        return NULL;
    batch->runs[batch->count++] = run;
    if (batch->count < batch->room)
        return NULL;
    sum_up(batch);
    if (batch->count > most_kept) {
        batch->count = most_kept;
        batch->ceiling = batch->runs[most_kept - 1];
        batch->overflowed = true;
    }
    return NULL;
}

bool log_runs_visit(struct log_file *log, size_t room, run_in_log_visitor *visit, void *context,
                    struct finding *finding)
{
    struct run_in_log *runs = calloc(room, sizeof *runs);
    struct batch batch = {.overflowed = true};
    bool ok = runs != NULL;

    if (!ok)
        (void)snprintf(log->error, sizeof log->error, "out of memory");
    while (ok && batch.overflowed) {
        batch = (struct batch){.runs = runs, .room = room, .floor = batch.ceiling};
        if (!(ok = log_file_read(log, gather, &batch, finding)) || finding->rule != RULE_NONE)
            break;
        sum_up(&batch);
        for (size_t i = 0; i < batch.count; i++)
            visit(context, &runs[i]);
    }
    free(runs);
    return ok;
}
