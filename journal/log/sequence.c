/* A step reads the log's head, then runs' rows, and then the pending leaves. The order matters. An
 * act that a row shows is then either in the log or among the pending leaves, so a row is never
 * taken for another run of the same id, or for one that the log has missed. */
#include "journal/log/sequence.h"

#include "journal/log/pending.h"

enum {
    STEP_PENDING = 64,
    STEP_RUNS = 64,  /* One step looks at this many runs that may need a leaf. */
    PAGE_RUNS = 256, /* It lists this many runs at a time to find them. */
};

struct candidate {
    struct run_row row;
    int64_t wanted; /* A size that was asked for, or 0. */
};

struct drawing {
    struct log_step *step;
    struct store *store;
    struct fault *fault;
    struct buf candidates;
    size_t listed, kept;
};

static bool append(struct drawing *drawing, struct batch_run *run, enum leaf_event event,
                   const struct run_point *point)
{
    const struct leaf leaf = {
        event,
        .entries = (uint64_t)point->entries,
        .time = point->at,
        .commitment = leaf_commitment(run->logged.salt.bytes, run->logged.origin,
                                      (uint64_t)point->entries, &point->head),
    };

    return log_batch_append(&drawing->step->batch, drawing->store, run, leaf, drawing->fault);
}

/* A row that has been tampered with must not give the log a leaf that no one can read. */
static bool fits_a_leaf(const char *run_id, int64_t entries)
{
    struct leaf leaf = {.use = 1, .entries = (uint64_t)entries};
    struct buf line = {0};
    bool fits;

    memcpy(leaf.run_id, run_id, sizeof leaf.run_id);
    leaf_write(&line, &leaf);
    fits = line.failed || leaf_read(&leaf, line.data, line.len);
    buf_free(&line);
    return fits;
}

static bool begin_run(struct drawing *drawing, struct batch_run **run, enum leaf_event event,
                      const struct run_point *point)
{
    *run = log_batch_begin_run(&drawing->step->batch, *run, point->origin, drawing->fault);
    return *run != NULL && append(drawing, *run, event, point);
}

/* A run from before the log may be sealed or deleted before a pass has found it. */
static bool take_pending(struct drawing *drawing, const struct pending_leaf *pending)
{
    struct log_batch *batch = &drawing->step->batch;
    struct batch_run *run =
        log_batch_find(batch, drawing->store, pending->point.run_id, drawing->fault);
    const bool is_made = pending->event == LEAF_MADE;

    change_add(&batch->change, &(struct write){WRITE_ERASE, .fact.key = pending->key});
    if (!fits_a_leaf(pending->point.run_id, pending->point.entries))
        return run != NULL;
    if (run == NULL ||
        ((is_made || !logged_run_is_live(&run->logged)) &&
         !begin_run(drawing, &run, is_made ? LEAF_MADE : LEAF_FOUND, &pending->point)))
        return false;
    run->key = pending->run;
    return is_made || append(drawing, run, pending->event, &pending->point);
}

/* A damaged run must not stop the log. Its point has no origin. */
static bool read_point(struct drawing *drawing, const struct run_row *row, int64_t entries,
                       struct run_point *out)
{
    struct fault own = {0};

    return run_point_read(drawing->store, row, entries, out, &own) || own.kind == FAULT_DAMAGED ||
           FAULT(drawing->fault, own.kind, "%s", own.detail);
}

static bool take_wanted(struct drawing *drawing, struct batch_run *run,
                        const struct candidate *candidate)
{
    const struct run_row *row = &candidate->row;
    struct run_point point;
    bool has_leaf;

    if (candidate->wanted > row->entries || (candidate->wanted == row->entries && row->sealed))
        return true;
    return log_batch_has_place(&drawing->step->batch, drawing->store, run, candidate->wanted,
                               &has_leaf, drawing->fault) &&
           (has_leaf ||
            (read_point(drawing, row, candidate->wanted, &point) &&
             (point.origin[0] == '\0' || append(drawing, run, LEAF_CHECKPOINT, &point))));
}

static bool take_candidate(struct drawing *drawing, const struct candidate *candidate)
{
    const struct run_row *row = &candidate->row;
    struct batch_run *run =
        log_batch_find(&drawing->step->batch, drawing->store, row->run_id, drawing->fault);
    struct run_point point = {
        .entries = row->entries, .head = row->head, .at = journal_clock_ms() / 1000};

    if (run == NULL || !fits_a_leaf(row->run_id, row->entries))
        return run != NULL;
    if (run->key != 0 && (run->key != row->key || !logged_run_is_live(&run->logged)))
        return true; /* It has been deleted since its row was read. */
    if (!logged_run_is_live(&run->logged) &&
        !(read_point(drawing, row, row->entries, &point) &&
          begin_run(drawing, &run, LEAF_FOUND, &point) &&
          (!row->sealed || append(drawing, run, LEAF_SEALED, &point))))
        return false;
    if (candidate->wanted > 0)
        return take_wanted(drawing, run, candidate);
    return row->entries <= run->logged.entries || run->logged.sealed.index != NO_LEAF ||
           append(drawing, run, LEAF_CHECKPOINT, &point);
}

static bool list_run(void *context, const struct run_row *row, struct fault *fault)
{
    struct drawing *drawing = context;

    (void)fault;
    drawing->step->pass.after = row->key;
    drawing->listed++;
    if (!row->sealed || !drawing->step->batch.base.surveyed) {
        buf_add(&drawing->candidates, &(struct candidate){*row, 0}, sizeof(struct candidate));
        drawing->kept++;
    }
    return drawing->kept < STEP_RUNS;
}

static bool read_candidates(struct drawing *drawing)
{
    struct log_step *step = drawing->step;

    for (size_t i = 0; i < step->wanted_count; i++) {
        struct candidate candidate = {.wanted = step->wanted[i].entries};
        struct fault own = {0};

        if (store_find_run(drawing->store, step->wanted[i].run_id, &candidate.row, &own))
            buf_add(&drawing->candidates, &candidate, sizeof candidate);
        else if (own.kind == FAULT_UNAVAILABLE)
            return FAULT(drawing->fault, own.kind, "%s", own.detail);
    }
    if (step->pass.under_way) {
        if (!store_list_runs(drawing->store, step->pass.after, PAGE_RUNS, list_run, drawing,
                             drawing->fault))
            return false;
        step->pass.under_way = drawing->listed == PAGE_RUNS || drawing->kept == STEP_RUNS;
    }
    return !drawing->candidates.failed || FAULT_NO_MEMORY(drawing->fault);
}

bool sequence_step(struct log_step *step, struct store *store, struct fault *fault)
{
    struct drawing drawing = {step, store, .fault = fault};
    const struct log_pass before = step->pass;
    struct buf pending = {0};
    bool ok = log_batch_open(&step->batch, store, fault) && read_candidates(&drawing) &&
              pending_read(store, STEP_PENDING, &pending, fault);

    for (size_t at = 0; ok && at < pending.len; at += sizeof(struct pending_leaf))
        ok = take_pending(&drawing, (const void *)(pending.data + at));
    step->caught_up = pending.len < STEP_PENDING * sizeof(struct pending_leaf);
    for (size_t at = 0; ok && step->caught_up && at < drawing.candidates.len;
         at += sizeof(struct candidate))
        ok = take_candidate(&drawing, (const void *)(drawing.candidates.data + at));
    if (!step->caught_up)
        step->pass = before;
    step->batch.head.surveyed |= before.under_way && !step->pass.under_way;
    buf_free(&drawing.candidates);
    buf_free(&pending);
    return ok;
}

bool sequence_all(struct store *store, bool with_pass, struct fault *fault)
{
    struct log_pass pass = {.under_way = with_pass};
    bool ok = true, done = false;

    while (ok && !done) {
        struct log_step step = {.pass = pass};

        ok = sequence_step(&step, store, fault) &&
             (log_batch_is_empty(&step.batch) || log_batch_commit(&step.batch, store, fault));
        if (!step.batch.change.conflict) {
            pass = step.pass;
            done = step.caught_up && !pass.under_way;
        }
        log_batch_free(&step.batch);
    }
    return ok;
}
