#include "proxy/run/bindings.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/tree.h"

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

/* A session is the agent's own even if its server gives the same id to each. */
static struct digest key_of(const struct run *run, struct handle handle)
{
    const char *holder = handle.kind == BINDING_SESSION ? run->agents[handle.agent].name : "";
    const struct digest parts[] = {{{(uint8_t)handle.kind}},
                                   digest_of(holder, strlen(holder)),
                                   digest_of(handle.peer, strlen(handle.peer)),
                                   digest_of(handle.id, strlen(handle.id))};

    return digest_of(parts, sizeof parts);
}

enum ownership bindings_owner(const struct run *run, struct handle handle)
{
    const struct digest key = key_of(run, handle);
    const struct binding *binding = tree_find(&run->bindings, &key, digest_compare);

    if (binding == NULL)
        return OWNED_BY_NO_ONE;
    return binding->agent == handle.agent ? OWNED_BY_AGENT : OWNED_BY_ANOTHER;
}

static bool insert(struct run *run, const struct binding *model)
{
    struct binding *binding = malloc(sizeof *binding);

    if (binding != NULL)
        *binding = *model;
    if (binding == NULL || tree_add(&run->bindings, binding, digest_compare) != binding) {
        free(binding);
        return false;
    }
    if (binding->session) {
        TAILQ_INSERT_TAIL(&run->agents[model->agent].sessions, binding, link);
        run->agents[model->agent].session_count++;
    }
    return true;
}

static void unsave(struct run *run, const struct binding *binding)
{
    char name[DIGEST_TEXT_SIZE];

    queue_erase(&run->journal.queue,
                (struct fact_key){FACT_BINDING, digest_format(&binding->key, name), 0});
}

static void erase(struct run *run, struct binding *binding)
{
    struct agent *agent = &run->agents[binding->agent];

    unsave(run, binding);
    tree_remove(&run->bindings, binding, digest_compare);
    if (binding->session) {
        TAILQ_REMOVE(&agent->sessions, binding, link);
        agent->session_count--;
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
    queue_put(&run->journal.queue,
              (struct fact_key){FACT_BINDING, digest_format(&binding->key, name), 0}, &value);
}

void bindings_add(struct run *run, struct handle handle)
{
    const struct binding model = {.key = key_of(run, handle),
                                  .agent = handle.agent,
                                  .session = handle.kind == BINDING_SESSION};
    struct agent *agent = &run->agents[handle.agent];

    if (tree_find(&run->bindings, &model.key, digest_compare) != NULL)
        return;
    if (model.session && agent->session_count >= MOST_SESSIONS)
        erase(run, TAILQ_FIRST(&agent->sessions));
    save(run, &model, agent->name, !insert(run, &model));
}

void bindings_remove(struct run *run, struct handle handle)
{
    const struct digest key = key_of(run, handle);
    struct binding *binding = tree_find(&run->bindings, &key, digest_compare);

    if (binding != NULL)
        erase(run, binding);
}

struct handover {
    struct run *next;
    const struct run *old;
};

static void disown(void *item, void *context)
{
    const struct handover *runs = context;
    const struct binding *binding = item;
    uint32_t heir;

    if (binding->agent == NO_AGENT ||
        names_find(run_names(runs->next), runs->old->agents[binding->agent].name, &heir))
        return;
    if (binding->session)
        unsave(runs->next, binding);
    else
        save(runs->next, binding, "", false);
}

void bindings_disown(struct run *next, const struct run *old)
{
    tree_each(&old->bindings, disown, &(struct handover){next, old});
}

bool bindings_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct binding model = {.session = stored_flag(value, "session")};
    const char *agent = stored_string(value, "agent");

    /* What belonged to an agent that has left the team is not for another to claim. */
    if (agent != NULL && !names_find(run_names(context), agent, &model.agent))
        model = (struct binding){.agent = NO_AGENT};
    return agent != NULL && digest_parse(key->name, strlen(key->name), &model.key) &&
           insert(context, &model);
}
