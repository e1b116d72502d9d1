/* A run in memory: its journal, and a table of components that keep the state beside it.
 *
 * A worker builds a run and then hands it to the loop, whose thread alone uses it from there on.
 * Whatever changes here is put in the journal's write queue in the same turn of the loop, and so
 * commits together with the entries of that turn. A change that cannot be finished breaks the
 * queue, and the run is loaded afresh. */
#ifndef CORDON_PROXY_RUN_RUN_H
#define CORDON_PROXY_RUN_RUN_H

#include "journal/journal.h"
#include "proxy/run/listeners.h"
#include "proxy/run/upstream.h"

/* The table of components. Each row is the type of a component's private state and its name. The
 * component's own file defines that struct and NAME_component, as proxy/run/component.h describes.
 * Hooks run in this order, so a component may use those above it. */
#define RUN_COMPONENTS(ROW)                                                                        \
    ROW(member_kind, members)                                                                      \
    ROW(upstreams, upstreams)                                                                      \
    ROW(agent_version, versions)                                                                   \
    ROW(agent_policy, policies)                                                                    \
    ROW(roster, roster)                                                                            \
    ROW(tokens, tokens)                                                                            \
    ROW(identities, identities)                                                                    \
    ROW(agent_isolation, isolations)                                                               \
    ROW(restoration, restoration)                                                                  \
    ROW(agent_usage, usage)                                                                        \
    ROW(acts, acts)                                                                                \
    ROW(notes, notes)                                                                              \
    ROW(inboxes, inboxes)                                                                          \
    ROW(monitors, monitors)                                                                        \
    ROW(bindings, bindings)                                                                        \
    ROW(answers, answers)                                                                          \
    ROW(assurances, assurances)                                                                    \
    ROW(lineages, lineages)                                                                        \
    ROW(intents, intents)                                                                          \
    ROW(flow_rules, flow_rules)                                                                    \
    ROW(taint, taint)                                                                              \
    ROW(vouches, vouches)                                                                          \
    ROW(keeping, keeping)                                                                          \
    ROW(retention, retention)                                                                      \
    ROW(snapshot, snapshot)                                                                        \
    ROW(provenance, provenance)                                                                    \
    ROW(succession, succession)                                                                    \
    ROW(fallback_cuts, fallback_cuts)                                                              \
    ROW(cuts, cuts)                                                                                \
    ROW(declarations, declarations)                                                                \
    ROW(alerts, alerts)                                                                            \
    ROW(agent_events, events)                                                                      \
    ROW(summarising, summarising)

#define RUN_HANDLE(type, name) struct type *name; /* NOLINT(bugprone-macro-parentheses) */

struct run {
    struct journal journal;
    RUN_COMPONENTS(RUN_HANDLE) /* Each is NULL until the run is configured. */
    /* These listeners hear each committed change, and NULL when all are woken. */
    struct listeners followers;
    struct listeners watchers;
    struct run *giver; /* While it loads: the predecessor whose memory it will take over. */
    LIST_HEAD(, call) keyed_calls; /* The calls under way that have an idempotency key. */
    int64_t resumed_at;            /* How many entries its load took from the saved state. */
    size_t unsaved_bytes; /* The size of the entries that the saved state does not cover. */
    size_t state_bytes;   /* The size of the state that it last saved. */
    bool damaged;         /* Its stored journal does not replay, so it saves no more states. */
};

static inline const struct names *run_names(const struct run *run)
{
    return &run->journal.header.agents;
}

static inline const struct graph *run_graph(const struct run *run)
{
    return walk_graph(run->journal.walk);
}

static inline const char *run_id(const struct run *run)
{
    return run->journal.queue.row.run_id;
}

static inline const char *run_agent_name(const struct run *run, uint32_t agent)
{
    return run_names(run)->items[agent];
}

static inline const struct header *run_header(const struct run *run)
{
    return &run->journal.header;
}

/* Whether the run declared each claim, by enum claim. */
static inline const bool *run_claims(const struct run *run)
{
    return run->journal.declared.made;
}

static inline int64_t run_entry_count(const struct run *run)
{
    return walk_count(run->journal.walk);
}

static inline struct write_queue *run_queue(struct run *run)
{
    return &run->journal.queue;
}

/* The run's row in the store, as it will be once all that is queued is committed. */
static inline const struct run_row *run_row(const struct run *run)
{
    return &run->journal.queue.row;
}

static inline bool run_takes_over(const struct run *run)
{
    return run->giver != NULL;
}

/* Whether a write has failed, so that the run must be loaded afresh. */
static inline bool run_is_broken(const struct run *run)
{
    return run->journal.queue.broken;
}

/* These listeners hear NULL after each change that could stop what the gates have let begin. */
static inline struct listeners *run_watchers(struct run *run)
{
    return &run->watchers;
}

static inline bool run_isolates(const struct run *run, uint32_t agent)
{
    return walk_isolated_since(run->journal.walk, agent) >= 0;
}

/* Whether the run may still be written to. */
MUST_USE bool run_is_open(const struct run *run, struct problem *problem);
/* Says why a wait for the run's commit has failed. */
void run_commit_failed(const struct run *run, struct problem *problem);
/* Appends the entry as journal_append does, and shows it to the components. The attachment is a
 * message's body, which proxy/content/keeping.h may borrow. NULL with a problem. */
const struct shaped_entry *run_append(struct run *run, struct entry *entry, const void *attachment,
                                      struct problem *problem);
/* Tells each request that waits on the run to look again at what it may do. */
void run_wake_all(struct run *run);
/* Stores the document that a digest in the journal stands for, and frees the buffer. */
void run_save_document(struct run *run, struct buf *document);

/* Each of the following calls one hook of every component. */

/* Makes the components of a run whose journal has its header. The same reader takes the settings
 * from the request that makes the run and, later, from the store. */
MUST_USE bool run_configure(struct run *run, const cJSON *settings, struct problem *problem);
/* Queues the facts that a new run starts with, after its first entry. */
void run_create(struct run *run);
/* Fills a zeroed run from the store, on a worker, and replays one slice of what its saved state
 * does not cover. Call it until it fails or run_is_loaded, and call run_free in either case. */
MUST_USE bool run_load(struct run *run, struct store *store, const struct run_row *row,
                       struct fault *fault);
bool run_is_loaded(const struct run *run);
/* Queues the run's saved state, or the next part of a large one, if enough has been appended since
 * the last. Call it after the load and after each commit. */
void run_save_state(struct run *run);
/* Does the run's periodic work: once a second, and when the server stops. */
void run_sweep(struct run *run);
/* Seals the run. Its inboxes must be drained. The caller empties them or passes them on, and wakes
 * its requests. */
void run_seal(struct run *run, const char *subject, int64_t from_seq);
/* Sets a problem if `old` cannot be rolled over into `next`, which is configured. Writes nothing.
 */
void run_plan_inheritance(struct run *next, const struct run *old, struct problem *problem);
/* Queues what `next` takes over from `old`, which is sealed. Here `next` is only a means of
 * writing: the successor that serves requests is loaded like any other run. */
void run_inherit(struct run *next, struct run *old);
/* Moves the team's state from the giver to a run that has just been loaded. */
void run_take_over(struct run *run);
/* Frees all that a run holds, however little of it was built, but not the struct. */
void run_free(struct run *run);

#endif
