#include "proxy/run/run.h"
#include "proxy/content/keeping.h"

#include "journal/replay.h"
#include "proxy/base/log.h"
#include "proxy/run/component.h"
#include "proxy/run/inbox.h"
#include "proxy/run/succession.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A state is saved after this many bytes of entries, or so many times its own size if that is
     * more. The first bounds what a load replays, and the second what saving adds to a message. */
    UNSAVED_BYTES = 1024 * 1024,
    UNSAVED_STATES = 8,
};

struct row {
    const struct component *component;
    size_t handle; /* The offset in struct run of the pointer to its state. */
    const char *name;
};

#define ROW(type, name) {&name##_component, offsetof(struct run, name), #name},
static const struct row rows[] = {RUN_COMPONENTS(ROW)};

/* Calls one hook of each component that has it. */
#define CALL_EACH(hook, ...)                                                                       \
    do {                                                                                           \
        for (size_t i = 0; i < COUNT_OF(rows); i++) {                                              \
            if (rows[i].component->hook != NULL)                                                   \
                rows[i].component->hook(__VA_ARGS__);                                              \
        }                                                                                          \
    } while (0)

static void *state_of(const struct run *run, const struct row *row)
{
    void *state;

    memcpy(&state, (const char *)run + row->handle, sizeof state);
    return state;
}

bool run_configure(struct run *run, const cJSON *settings, struct problem *problem)
{
    const struct input in = {problem, PROBLEM_INVALID_REQUEST};

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct component *component = rows[i].component;
        void *state = calloc(1, component->size + component->agent_size * run_names(run)->count);

        if (state == NULL) {
            problem_no_memory(problem);
            return false;
        }
        memcpy((char *)run + rows[i].handle, &state, sizeof state);
    }
    CALL_EACH(configure, run, in, settings);
    return input_ok(in);
}

void run_create(struct run *run)
{
    CALL_EACH(create, run);
}

/* False when memory runs out. */
static bool observe(struct run *run, const struct shaped_entry *shaped)
{
    bool ok = true;

    run->unsaved_bytes += shaped->canonical_len;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].component->observe != NULL)
            ok &= rows[i].component->observe(run, shaped);
    }
    return ok;
}

static bool observe_replayed(void *run, const struct shaped_entry *shaped, struct fault *fault)
{
    return observe(run, shaped) || FAULT_NO_MEMORY(fault);
}

static bool load_settings(void *run, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    return state_of(run, rows) == NULL && run_configure(run, value, &(struct problem){0});
}

static void list_state(void *run, struct keeper *keeper)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].component->observe != NULL) {
            keep_name(keeper, rows[i].name);
            rows[i].component->keep(run, keeper);
        }
    }
}

static bool load_facts(struct run *run, struct store *store, const struct run_row *row,
                       struct fault *fault)
{
    if (!replay_begin(&run->journal, store, row, row->entries, fault) ||
        !component_load_facts(run, store, FACT_CONFIG, load_settings, fault))
        return false;
    if (state_of(run, rows) == NULL)
        return FAULT(fault, FAULT_DAMAGED, "the stored settings of run %s are missing",
                     row->run_id);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].component->load != NULL && !rows[i].component->load(run, store, fault))
            return false;
    }
    return true;
}

static bool replay(struct run *run, struct store *store, struct fault *fault)
{
    return replay_slice(&run->journal, store, run_row(run)->entries, observe_replayed, run, fault);
}

/* Damage that shows after a saved state may be the state's own, so only a whole replay can tell. */
static bool start_over(struct run *run, struct store *store, const struct run_row *row,
                       struct fault *fault)
{
    if (fault->kind != FAULT_DAMAGED)
        return false;
    log_run(LOG_WARNING, row->run_id, "the saved state is passed over: %s", fault->detail);
    run_free(run);
    *run = (struct run){0};
    *fault = (struct fault){0};
    return load_facts(run, store, row, fault) && replay(run, store, fault);
}

bool run_load(struct run *run, struct store *store, const struct run_row *row, struct fault *fault)
{
    if (run->journal.walk == NULL) {
        if (!load_facts(run, store, row, fault))
            return false;
        if (!saved_state_read(&run->journal, store, list_state, run, fault))
            return start_over(run, store, row, fault);
        run->resumed_at = run_entry_count(run);
    }
    return replay(run, store, fault) || (run->resumed_at > 0 && start_over(run, store, row, fault));
}

bool run_is_loaded(const struct run *run)
{
    return run->journal.walk != NULL && run_entry_count(run) >= run_row(run)->entries;
}

void run_save_state(struct run *run)
{
    size_t size;

    if (run->unsaved_bytes < UNSAVED_BYTES ||
        run->unsaved_bytes < UNSAVED_STATES * run->state_bytes || run->damaged)
        return;
    if ((size = saved_state_write(&run->journal, list_state, run)) > 0) {
        run->state_bytes = size;
        run->unsaved_bytes = 0;
    }
}

void run_sweep(struct run *run)
{
    CALL_EACH(sweep, run);
}

void run_seal(struct run *run, const char *subject, int64_t from_seq)
{
    CALL_EACH(seal, run);
    journal_seal(&run->journal, subject, from_seq);
}

void run_plan_inheritance(struct run *next, const struct run *old, struct problem *problem)
{
    CALL_EACH(plan_inheritance, next, old, problem);
}

void run_inherit(struct run *next, struct run *old)
{
    CALL_EACH(inherit, next, old);
}

void run_take_over(struct run *run)
{
    CALL_EACH(take_over, run, run->giver);
}

void run_free(struct run *run)
{
    for (size_t i = COUNT_OF(rows); i-- > 0;) {
        void *state = state_of(run, &rows[i]);

        if (state != NULL && rows[i].component->free != NULL)
            rows[i].component->free(run);
        free(state);
    }
    journal_free(&run->journal);
}

static void say_sealed(const struct run *run, struct problem *problem)
{
    if (run_is_superseded(run))
        problem_set(problem, PROBLEM_RUN_SEALED, "run %s is sealed, and %s is its successor",
                    run_id(run), run_successor_id(run));
    else
        problem_set(problem, PROBLEM_RUN_SEALED, "run %s is sealed: make a new run", run_id(run));
}

/* If the successor is in memory, the seal was committed, and the run has only been deleted since.
 */
void run_commit_failed(const struct run *run, struct problem *problem)
{
    if (run_successor(run) != NULL)
        say_sealed(run, problem);
    else
        problem_set(problem, PROBLEM_JOURNAL_UNAVAILABLE,
                    "the journal could not be written, so nothing passed: try again");
}

bool run_is_open(const struct run *run, struct problem *problem)
{
    if (run_is_broken(run))
        run_commit_failed(run, problem);
    else if (run_row(run)->sealed)
        say_sealed(run, problem);
    return !run_is_broken(run) && !run_row(run)->sealed;
}

const struct shaped_entry *run_append(struct run *run, struct entry *entry, const void *attachment,
                                      struct problem *problem)
{
    const struct shaped_entry *shaped;
    struct finding finding;

    if (journal_append(&run->journal, entry, attachment, &shaped, &finding) != RULE_NONE) {
        problem_of_finding(problem, &finding);
        return NULL;
    }
    if (!observe(run, shaped))
        queue_break(run_queue(run));
    keeping_add_entry(run, &shaped->entry, attachment);
    return shaped;
}

void run_wake_all(struct run *run)
{
    for (uint32_t i = 0; i < run_names(run)->count; i++)
        listeners_tell(inbox_readers(inbox_of(run, i)), NULL);
    listeners_tell(run_watchers(run), NULL);
    listeners_tell(&run->followers, NULL);
}

void run_save_document(struct run *run, struct buf *document)
{
    const struct digest digest = digest_of(document->data, document->len);
    char name[DIGEST_TEXT_SIZE];

    queue_put(run_queue(run), (struct fact_key){FACT_DOCUMENT, digest_format(&digest, name), 0},
              document);
}
