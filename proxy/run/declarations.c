#include "proxy/run/declarations.h"

#include "journal/emit.h"
#include "proxy/base/edit.h"
#include "proxy/run/succession.h"

struct declarations {
    cJSON *document;
    const cJSON *by_agent[]; /* Into the document, or NULL. */
};

const cJSON *declarations_of(const struct run *run)
{
    return run->declarations->document;
}

const cJSON *declaration_of(const struct run *run, const char *name)
{
    uint32_t agent;

    return names_find(run_names(run), name, &agent) ? run->declarations->by_agent[agent]
                                                    : input_get(declarations_of(run), name);
}

bool left_the_team(const struct run *run, const char *name, const char *flag)
{
    return input_get(input_get(declaration_of(run, name), "left"), flag) != NULL;
}

void declarations_replace(struct run *run, cJSON *document)
{
    const cJSON *each;
    uint32_t agent;

    cJSON_Delete(run->declarations->document);
    run->declarations->document = document;
    for (agent = 0; agent < run_names(run)->count; agent++)
        run->declarations->by_agent[agent] = NULL;
    cJSON_ArrayForEach (each, document) {
        if (names_find(run_names(run), each->string, &agent))
            run->declarations->by_agent[agent] = each;
    }
}

void declarations_save(struct run *run)
{
    struct buf value = {0};

    emit_canonical(&value, NULL, declarations_of(run));
    queue_put(run_queue(run), (struct fact_key){.kind = FACT_DECLARATIONS}, &value);
}

/* The first run of a line needs no fact: its settings are what was declared. */
static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const cJSON *intents = input_object(in, input_get(settings, "intents"), NULL), *intent;
    cJSON *document = cJSON_CreateObject(), *own;
    uint32_t agent;

    for (const cJSON *given = NULL;
         (given = component_agent_settings(settings, given, run, &agent)) != NULL;) {
        own = edit_add(document, given->string, cJSON_CreateObject(), in.problem);
        edit_copy(own, "policy", input_get(given, "policy"), in.problem);
        edit_copy(own, "version", input_get(given, "version"), in.problem);
    }
    cJSON_ArrayForEach (intent, intents) {
        if ((own = edit_get(document, intent->string)) == NULL)
            own = edit_add(document, intent->string, cJSON_CreateObject(), in.problem);
        edit_copy(own, "intent", intent, in.problem);
    }
    declarations_replace(run, document);
}

static bool load_document(void *run, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    declarations_replace(run, cJSON_Duplicate(value, true));
    return declarations_of(run) != NULL;
}

/* A successor's settings may hold a defence's policies, so without the fact nothing is declared. */
static bool load(struct run *run, struct store *store, struct fault *fault)
{
    if (run_has_predecessor(run))
        declarations_replace(run, NULL);
    return component_load_facts(run, store, FACT_DECLARATIONS, load_document, fault);
}

/* The document of `next` was worked out together with its settings. */
static void inherit(struct run *next, struct run *old)
{
    (void)old;
    declarations_save(next);
}

static void free_state(struct run *run)
{
    cJSON_Delete(run->declarations->document);
}

const struct component declarations_component = {
    .size = sizeof(struct declarations),
    .agent_size = sizeof(const cJSON *),
    .configure = configure,
    .load = load,
    .inherit = inherit,
    .free = free_state,
};
