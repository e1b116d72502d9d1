/* An id is charged to the pair that caused it: the agent that holds it, and the peer that it
 * belongs to. So a peer that hands out ids without end displaces only those that it handed out. */
#include "proxy/run/bindings.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/limits.h"
#include "proxy/base/tree.h"
#include "proxy/run/component.h"
#include "proxy/run/roster.h"
#include "proxy/run/succession.h"

#include <stdlib.h>
#include <string.h>

#define LIFETIME_MS ((int64_t)30 * 24 * 60 * 60 * 1000)

enum {
    MOST_SESSIONS = 4096,
    SAVE_USE_MS = 60 * 60 * 1000, /* A use is stored only if the stored one is older than this. */
    SWEEP_WRITES = 256,
    SWEEP_HOLDINGS = 1024,
};

/* The ids of one kind that an agent holds at a peer. The release stored neither kind nor peer, so
 * until they are used its ids count as sessions or contexts of the peer "". */
struct holding {
    const struct teammate *holder;
    const struct teammate *peer;
    enum binding_kind kind;
    size_t count;
    TAILQ_HEAD(, binding) by_use; /* The longest unused comes first. */
    TAILQ_ENTRY(holding) link;
};

struct binding {
    struct digest key;
    struct holding *holding;
    int64_t term;        /* The holding's, when the id was bound. */
    int64_t used;        /* As stored. 0 for one that the release stored. */
    bool predates_tasks; /* The release stored it, and bound no MCP task. */
    char *note;          /* Or NULL. */
    TAILQ_ENTRY(binding) link;
};

struct bindings {
    void *tree;     /* Of struct binding. */
    void *holdings; /* Of struct holding. */
    TAILQ_HEAD(, holding) to_sweep;
    size_t holding_count;
};

/* An id of these kinds is open to any agent once it has no owner, so it keeps one until it expires.
 */
static bool is_claimable(enum binding_kind kind)
{
    return kind == BINDING_CONTEXT || kind == BINDING_TOOL_TASK;
}

/* The term rises when the holding's ids become void. */
static int64_t term_of(const struct holding *holding)
{
    return holding->holder->departures +
           (is_claimable(holding->kind) ? 0 : holding->holder->revocations) +
           (holding->kind == BINDING_TASK ? holding->peer->revocations : 0);
}

static bool is_freed(const struct binding *binding)
{
    return !is_claimable(binding->holding->kind) && binding->term != term_of(binding->holding);
}

static bool belongs_to(const struct binding *binding, const char *agent)
{
    return binding->term == term_of(binding->holding) &&
           strcmp(binding->holding->holder->name, agent) == 0;
}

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

static struct binding *find(const struct run *run, const struct digest *key)
{
    return tree_find(&run->bindings->tree, key, digest_compare);
}

enum ownership bindings_owner(const struct run *run, struct handle handle)
{
    const struct digest key = key_of(run, handle);
    const char *agent = run_agent_name(run, handle.agent);
    const struct binding *binding;

    /* A reply may be read before its call has followed a rollover. */
    while (run_successor(run) != NULL)
        run = run_successor(run);
    if ((binding = find(run, &key)) == NULL)
        return run_is_superseded(run) && !run_is_rolling_over(run) ? OWNED_BY_ANOTHER
                                                                   : OWNED_BY_NO_ONE;
    if (is_freed(binding))
        return OWNED_BY_NO_ONE;
    return belongs_to(binding, agent) ? OWNED_BY_AGENT : OWNED_BY_ANOTHER;
}

bool bindings_predates_tasks(const struct run *run, struct handle session)
{
    const struct digest key = key_of(run, session);
    const struct binding *binding = find(run, &key);

    return binding != NULL && binding->predates_tasks;
}

static int holding_order(const void *left, const void *right)
{
    const struct holding *a = left, *b = right;
    const int order = strcmp(a->holder->name, b->holder->name);

    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return order != 0 ? order : strcmp(a->peer->name, b->peer->name);
}

/* NULL when memory runs out. */
static struct holding *open_holding(struct run *run, const char *holder, const char *peer,
                                    enum binding_kind kind)
{
    const struct holding model = {roster_get(run, holder), roster_get(run, peer), .kind = kind};
    struct bindings *bindings = run->bindings;
    struct holding *holding;

    if (model.holder == NULL || model.peer == NULL)
        return NULL;
    if ((holding = tree_find(&bindings->holdings, &model, holding_order)) != NULL ||
        (holding = malloc(sizeof *holding)) == NULL)
        return holding;
    *holding = model;
    if (tree_add(&bindings->holdings, holding, holding_order) == NULL) {
        free(holding);
        return NULL;
    }
    TAILQ_INIT(&holding->by_use);
    TAILQ_INSERT_TAIL(&bindings->to_sweep, holding, link);
    bindings->holding_count++;
    return holding;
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
    TAILQ_INSERT_TAIL(&binding->holding->by_use, binding, link);
    binding->holding->count++;
    return true;
}

static void erase(struct run *run, struct binding *binding)
{
    char name[DIGEST_TEXT_SIZE];

    queue_erase(run_queue(run),
                (struct fact_key){FACT_BINDING, digest_format(&binding->key, name), 0});
    tree_remove(&run->bindings->tree, binding, digest_compare);
    TAILQ_REMOVE(&binding->holding->by_use, binding, link);
    binding->holding->count--;
    free(binding->note);
    free(binding);
}

static void save(struct run *run, const struct binding *binding)
{
    char name[DIGEST_TEXT_SIZE];
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_string(&value, "agent", binding->holding->holder->name);
    emit_string(&value, "peer", binding->holding->peer->name);
    emit_int(&value, "kind", binding->holding->kind);
    emit_int(&value, "term", binding->term);
    emit_int(&value, "used", binding->used);
    if (binding->predates_tasks)
        emit_bool(&value, "predatesTasks", true);
    if (binding->note != NULL)
        emit_string(&value, "note", binding->note);
    emit_close(&value, '}');
    queue_put(run_queue(run),
              (struct fact_key){FACT_BINDING, digest_format(&binding->key, name), 0}, &value);
}

static void bind_id(struct run *run, struct handle handle, const struct digest *key, bool is_old)
{
    struct holding *holding =
        open_holding(run, run_agent_name(run, handle.agent), handle.peer, handle.kind);
    struct binding model = {*key, holding, .used = journal_clock_ms(), .predates_tasks = is_old};

    if (holding == NULL) {
        queue_break(run_queue(run));
        return;
    }
    model.term = term_of(holding);
    if (holding->count >= limits.ids ||
        (handle.kind == BINDING_SESSION && holding->count >= MOST_SESSIONS))
        erase(run, TAILQ_FIRST(&holding->by_use));
    if (!insert(run, &model))
        queue_break(run_queue(run));
    save(run, &model);
}

static void renew(struct run *run, struct binding *binding)
{
    const int64_t now = journal_clock_ms();

    TAILQ_REMOVE(&binding->holding->by_use, binding, link);
    TAILQ_INSERT_TAIL(&binding->holding->by_use, binding, link);
    if (now - binding->used < SAVE_USE_MS)
        return;
    binding->used = now;
    save(run, binding);
}

static void use(struct run *run, struct handle handle, bool binds)
{
    const struct digest key = key_of(run, handle);
    struct binding *binding = find(run, &key);
    const bool own = binding != NULL && belongs_to(binding, run_agent_name(run, handle.agent));

    if (run_row(run)->sealed)
        return;
    if (own && binding->holding->peer->name[0] != '\0') {
        renew(run, binding);
    } else if (own || (binds && (binding == NULL || is_freed(binding)))) {
        if (binding != NULL)
            erase(run, binding);
        bind_id(run, handle, &key, own);
    }
}

void bindings_add(struct run *run, struct handle handle)
{
    use(run, handle, true);
}

void bindings_use(struct run *run, struct handle handle)
{
    use(run, handle, false);
}

void bindings_remove(struct run *run, struct handle handle)
{
    const struct digest key = key_of(run, handle);
    struct binding *binding = find(run, &key);

    if (binding != NULL && !run_row(run)->sealed)
        erase(run, binding);
}

static struct binding *find_own(const struct run *run, struct handle handle)
{
    const struct digest key = key_of(run, handle);
    struct binding *binding = find(run, &key);

    return binding != NULL && belongs_to(binding, run_agent_name(run, handle.agent)) ? binding
                                                                                     : NULL;
}

const char *bindings_note(const struct run *run, struct handle handle)
{
    const struct binding *binding = find_own(run, handle);

    return binding != NULL ? binding->note : NULL;
}

void bindings_set_note(struct run *run, struct handle handle, const char *note)
{
    struct binding *binding = find_own(run, handle);

    if (binding == NULL || run_row(run)->sealed ||
        (binding->note != NULL && strcmp(binding->note, note) == 0))
        return;
    free(binding->note);
    if ((binding->note = strdup(note)) == NULL)
        queue_break(run_queue(run));
    save(run, binding);
}

/* Lets the holding's ids go that are due, and starts the time of those that have none. Returns how
 * many writes that took. */
static size_t sweep_holding(struct run *run, const struct holding *holding, size_t most)
{
    struct binding *binding = TAILQ_FIRST(&holding->by_use);
    const int64_t now = journal_clock_ms();
    size_t writes = 0;

    for (struct binding *next; binding != NULL && writes < most; binding = next, writes++) {
        next = TAILQ_NEXT(binding, link);
        if (binding->used == 0 && !is_freed(binding))
            renew(run, binding);
        else if (is_freed(binding) || now - binding->used >= LIFETIME_MS + SAVE_USE_MS)
            erase(run, binding);
        else
            break;
    }
    return writes;
}

static void sweep(struct run *run)
{
    struct bindings *bindings = run->bindings;
    size_t visits =
        bindings->holding_count < SWEEP_HOLDINGS ? bindings->holding_count : SWEEP_HOLDINGS;
    size_t writes = 0;

    for (; visits > 0 && writes < SWEEP_WRITES && !run_row(run)->sealed; visits--) {
        struct holding *holding = TAILQ_FIRST(&bindings->to_sweep);

        writes += sweep_holding(run, holding, SWEEP_WRITES - writes);
        TAILQ_REMOVE(&bindings->to_sweep, holding, link);
        if (holding->count > 0) {
            TAILQ_INSERT_TAIL(&bindings->to_sweep, holding, link);
        } else {
            tree_remove(&bindings->holdings, holding, holding_order);
            bindings->holding_count--;
            free(holding);
        }
    }
}

struct loading {
    struct run *run;
    struct buf models; /* Of struct binding. */
};

static bool read_binding(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *agent = stored_string(value, "agent"), *peer = stored_string(value, "peer");
    const int64_t kind = stored_int(
        value, "kind", stored_flag(value, "session") ? BINDING_SESSION : BINDING_CONTEXT);
    struct binding model = {.term = stored_int(value, "term", 0),
                            .used = stored_int(value, "used", 0),
                            .predates_tasks = peer == NULL || stored_flag(value, "predatesTasks")};
    const char *note = stored_string(value, "note");
    struct loading *loading = context;
    struct binding *added;

    if (agent == NULL || kind < 0 || kind > BINDING_TOOL_TASK ||
        !digest_parse(key->name, strlen(key->name), &model.key))
        return false;
    model.holding =
        open_holding(loading->run, agent, peer != NULL ? peer : "", (enum binding_kind)kind);
    buf_add(&loading->models, &model, sizeof model);
    if (model.holding == NULL || loading->models.failed)
        return false;
    added = (struct binding *)(loading->models.data + loading->models.len) - 1;
    return note == NULL || (added->note = strdup(note)) != NULL;
}

static int use_order(const void *left, const void *right)
{
    const struct binding *a = left, *b = right;

    return (a->used > b->used) - (a->used < b->used);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    struct loading loading = {.run = run};
    bool ok = run_takes_over(run) ||
              stored_objects(store, run_row(run)->key, (struct fact_key){.kind = FACT_BINDING},
                             read_binding, &loading, fault);
    struct binding *models = (struct binding *)loading.models.data;
    const size_t count = loading.models.len / sizeof *models;

    if (ok && count > 0)
        qsort(models, count, sizeof *models, use_order);
    for (size_t i = 0; i < count; i++) {
        ok = ok && (insert(run, &models[i]) || FAULT_NO_MEMORY(fault));
        if (!ok)
            free(models[i].note);
    }
    buf_free(&loading.models);
    return ok;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    (void)in;
    (void)settings;
    TAILQ_INIT(&run->bindings->to_sweep);
}

static void take_over(struct run *next, struct run *old)
{
    struct bindings *empty = next->bindings;

    next->bindings = old->bindings;
    old->bindings = empty;
}

static void free_note(void *binding, void *context)
{
    (void)context;
    free(((struct binding *)binding)->note);
}

static void free_state(struct run *run)
{
    tree_each(&run->bindings->tree, free_note, NULL);
    tree_free(&run->bindings->tree);
    tree_free(&run->bindings->holdings);
}

const struct component bindings_component = {
    .size = sizeof(struct bindings),
    .configure = configure,
    .load = load,
    .sweep = sweep,
    .take_over = take_over,
    .free = free_state,
};
