#include "proxy/run/component.h"

#include "journal/emit.h"

const cJSON *component_agent_settings(const cJSON *settings, const cJSON *after,
                                      const struct run *run, uint32_t *agent)
{
    const cJSON *agents = after == NULL ? input_get(settings, "agents") : NULL;
    const cJSON *each = after != NULL ? after->next : NULL;

    if (agents != NULL && cJSON_IsObject(agents))
        each = agents->child;
    while (each != NULL && (cJSON_IsNull(each) || !names_find(run_names(run), each->string, agent)))
        each = each->next;
    return each;
}

bool component_load_facts(struct run *run, struct store *store, const char *kind,
                          object_visitor *visit, struct fault *fault)
{
    return stored_objects(store, run_row(run)->key, (struct fact_key){.kind = kind}, visit, run,
                          fault);
}

static bool read_counter(void *counter, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    *(int64_t *)counter = stored_int(value, "last", 0);
    return true;
}

bool component_load_counter(const struct run *run, struct store *store, const char *name,
                            int64_t *value, struct fault *fault)
{
    return stored_objects(store, run_row(run)->key, (struct fact_key){FACT_COUNTER, name, 0},
                          read_counter, value, fault);
}

void component_save_counter(struct run *run, const char *name, int64_t value)
{
    struct buf text = {0};

    emit_open(&text, NULL, '{');
    emit_int(&text, "last", value);
    emit_close(&text, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_COUNTER, name, 0}, &text);
}

void component_copy_facts(struct run *next, const char *kind)
{
    queue_write(run_queue(next), &(struct write){WRITE_COPY_KIND, .fact.key.kind = kind});
}

void component_prune_names(cJSON *names, const struct names *team)
{
    uint32_t agent;

    for (cJSON *name = cJSON_IsArray(names) ? names->child : NULL, *next; name != NULL;
         name = next) {
        next = name->next;
        if (cJSON_IsString(name) && !names_find(team, name->valuestring, &agent))
            cJSON_Delete(cJSON_DetachItemViaPointer(names, name));
    }
}
