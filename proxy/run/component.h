/* What a component of a run provides, and the helpers that components share.
 *
 * To add a component, give it a row in RUN_COMPONENTS and a file that defines its state and its
 * NAME_component. Only that file knows the state's fields; all else calls the component's header.
 */
#ifndef CORDON_PROXY_RUN_COMPONENT_H
#define CORDON_PROXY_RUN_COMPONENT_H

#include "journal/store/stored.h"
#include "proxy/run/run.h"
#include "proxy/run/saved_state.h"

/* Every hook is optional, but a component that has `observe` must have `keep`. */
struct component {
    /* The run allocates the state, zeroed: `size` bytes, then `agent_size` for each agent. */
    size_t size;
    size_t agent_size;

    /* Reads the component's part of the run's settings. It is called even after a problem. */
    void (*configure)(struct run *run, struct input in, const cJSON *settings);
    /* Queues the facts that a new run starts with. */
    void (*create)(struct run *run);
    /* Reads the component's facts, on a worker, before the journal is replayed. */
    bool (*load)(struct run *run, struct store *store, struct fault *fault);
    /* Follows an entry, new or replayed. A load does not replay the entries that the run's saved
     * state covers, so this hook may first see any entry. False when memory runs out. */
    bool (*observe)(struct run *run, const struct shaped_entry *shaped);
    /* Lists all that `observe` has built up, with keep_bytes and keep_list, in an order that only
     * the run's settings decide. It is called on the loop to save the state, and on a worker, after
     * `load`, to restore it. Anything else that `observe` works out must then be worked out here.
     *
     * State that is kept in facts is not listed. `load` has read it as of the journal's last entry,
     * so a replayed entry must neither change it nor queue a write: it is best changed where the
     * entry is appended, with no `observe` at all. */
    void (*keep)(struct run *run, struct keeper *keeper);
    /* Is called once a second, and when the server stops. */
    void (*sweep)(struct run *run);
    /* Queues the component's last writes before the run is sealed. */
    void (*seal)(struct run *run);
    /* Does all of `inherit` that can be refused. It may change `next`, but queues nothing. */
    void (*plan_inheritance)(struct run *next, const struct run *old, struct problem *problem);
    /* Queues the facts that `next` takes over. Without this hook, `next` starts afresh. */
    void (*inherit)(struct run *next, struct run *old);
    /* Moves the team's state (journal/store/team.h) from the memory of `old` to `next`, the loaded
     * successor, at a cost that does not grow with it. It is called on the loop, before any request
     * sees `next`, and only if run_takes_over(next): `load` then leaves those facts unread. So
     * nothing may change that state in a sealed run. Agents may have other indexes in `next`. */
    void (*take_over)(struct run *next, struct run *old);
    /* Frees what the state points to. The state may be zeroed or half made. It may be called on a
     * worker, so it must not touch a timer, another run or anything else of the loop's. */
    void (*free)(struct run *run);
};

#define RUN_DECLARE(type, name) extern const struct component name##_component;
RUN_COMPONENTS(RUN_DECLARE)

/* Steps through the agents that have settings of their own, and gives the index of each. `after` is
 * the last result, or NULL to start. The result is NULL at the end. */
const cJSON *component_agent_settings(const cJSON *settings, const cJSON *after,
                                      const struct run *run, uint32_t *agent);

/* Visits each fact of a kind, with the run as the visitor's context. */
MUST_USE bool component_load_facts(struct run *run, struct store *store, const char *kind,
                                   object_visitor *visit, struct fault *fault);
/* Leaves *value as it is when the counter was never saved. */
MUST_USE bool component_load_counter(const struct run *run, struct store *store, const char *name,
                                     int64_t *value, struct fault *fault);
void component_save_counter(struct run *run, const char *name, int64_t value);

/* The index in `next` of an agent of `old`. False for one that leaves. */
static inline bool successor_agent(const struct run *next, const struct run *old, uint32_t agent,
                                   uint32_t *out)
{
    return names_find(run_names(next), run_names(old)->items[agent], out);
}

static inline bool agent_stays(const struct run *next, const struct run *old, uint32_t agent)
{
    return successor_agent(next, old, agent, &agent);
}

/* Has the store copy each fact of a kind from the predecessor, unless `next` has it already. */
void component_copy_facts(struct run *next, const char *kind);
/* Takes the names that are not in the team out of a JSON list. Any other value is left alone. */
void component_prune_names(cJSON *names, const struct names *team);

#endif
