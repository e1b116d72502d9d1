#include "proxy/run/bindings.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/tree.h"
#include "proxy/run/component.h"

#include <stdlib.h>
#include <string.h>

#define NO_AGENT UINT32_MAX

enum {
    MOST_SESSIONS = 4096
};

struct binding {
    struct digest key;
    uint32_t agent;
    bool session;
    TAILQ_ENTRY(binding) link; /* Among its agent's sessions. */
};

struct sessions {
    TAILQ_HEAD(, binding) oldest_first;
    size_t count;
};

struct bindings {
    void *tree;                 /* Of struct binding. */
    struct sessions sessions[]; /* By agent. */
};

/* A session is the agent's own even if its server gives the same id to each. */
static struct digest key_of(const struct run *run, struct handle handle)
{
    const char *holder = handle.kind == BINDING_SESSION ? run_agent_name(run, handle.agent) : "";
    const struct digest parts[] = {{{(uint8_t)handle.kind}},
                                   digest_of(holder, strlen(holder)),
                                   digest_of(handle.peer, strlen(handle.peer)),
                                   digest_of(handle.id, strlen(handle.id))};

    return digest_of(parts, sizeof parts);
}

enum ownership bindings_owner(const struct run *run, struct handle handle)
{
    const struct digest key = key_of(run, handle);
    const struct binding *binding = tree_find(&run->bindings->tree, &key, digest_compare);

    if (binding == NULL)
        return OWNED_BY_NO_ONE;
    return binding->agent == handle.agent ? OWNED_BY_AGENT : OWNED_BY_ANOTHER;
}

static bool insert(struct run *run, const struct binding *model)
{
    struct binding *binding = malloc(sizeof *binding);

    if (binding != NULL)
        *binding = *model;
    if (binding == NULL || tree_add(&run->bindings->tree, binding, digest_compare) != binding) {
        free(binding);
        return false;
    }
    if (binding->session) {
        TAILQ_INSERT_TAIL(&run->bindings->sessions[model->agent].oldest_first, binding, link);
        run->bindings->sessions[model->agent].count++;
    }
    return true;
}

static void unsave(struct run *run, const struct binding *binding)
{
    char name[DIGEST_TEXT_SIZE];

    queue_erase(run_queue(run),
                (struct fact_key){FACT_BINDING, digest_format(&binding->key, name), 0});
}

static void erase(struct run *run, struct binding *binding)
{
    unsave(run, binding);
    tree_remove(&run->bindings->tree, binding, digest_compare);
    if (binding->session) {
        TAILQ_REMOVE(&run->bindings->sessions[binding->agent].oldest_first, binding, link);
        run->bindings->sessions[binding->agent].count--;
    }
    free(binding);
}

static void save(struct run *run, const struct binding *binding, const char *agent, bool failed)
{
    struct buf value = {.failed = failed};
    char name[DIGEST_TEXT_SIZE];

    emit_open(&value, NULL, '{');
    emit_string(&value, "agent", agent);
    emit_bool(&value, "session", binding->session);
    emit_close(&value, '}');
    queue_put(run_queue(run),
              (struct fact_key){FACT_BINDING, digest_format(&binding->key, name), 0}, &value);
}

void bindings_add(struct run *run, struct handle handle)
{
    const struct binding model = {.key = key_of(run, handle),
                                  .agent = handle.agent,
                                  .session = handle.kind == BINDING_SESSION};
    struct sessions *sessions = &run->bindings->sessions[handle.agent];

    if (tree_find(&run->bindings->tree, &model.key, digest_compare) != NULL)
        return;
    if (model.session && sessions->count >= MOST_SESSIONS)
        erase(run, TAILQ_FIRST(&sessions->oldest_first));
    save(run, &model, run_agent_name(run, handle.agent), !insert(run, &model));
}

void bindings_remove(struct run *run, struct handle handle)
{
    const struct digest key = key_of(run, handle);
    struct binding *binding = tree_find(&run->bindings->tree, &key, digest_compare);

    if (binding != NULL)
        erase(run, binding);
}

static bool load_binding(void *context, const struct fact_key *key, const cJSON *value)
{
    struct binding model = {.session = stored_flag(value, "session")};
    const char *agent = stored_string(value, "agent");

    /* What belonged to an agent that has left the team is not for another to claim. */
    if (agent != NULL && !names_find(run_names(context), agent, &model.agent))
        model = (struct binding){.agent = NO_AGENT};
    return agent != NULL && digest_parse(key->name, strlen(key->name), &model.key) &&
           insert(context, &model);
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    (void)in;
    (void)settings;
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        TAILQ_INIT(&run->bindings->sessions[agent].oldest_first);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_facts(run, store, FACT_BINDING, load_binding, fault);
}

struct inheritance {
    struct run *next;
    const struct run *old;
};

static void disown(void *item, void *context)
{
    const struct inheritance *runs = context;
    const struct binding *binding = item;

    if (binding->agent == NO_AGENT || agent_stays(runs->next, runs->old, binding->agent))
        return;
    if (binding->session)
        unsave(runs->next, binding);
    else
        save(runs->next, binding, "", false);
}

/* An agent that leaves loses its bindings, so that a newcomer of its name does not get them. */
static void inherit(struct run *next, struct run *old)
{
    tree_each(&old->bindings->tree, disown, &(struct inheritance){next, old});
}

static void free_state(struct run *run)
{
    tree_free(&run->bindings->tree);
}

const struct component bindings_component = {
    .size = sizeof(struct bindings),
    .agent_size = sizeof(struct sessions),
    .configure = configure,
    .load = load,
    .inherit = inherit,
    .free = free_state,
};
