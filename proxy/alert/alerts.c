#include "proxy/alert/alerts.h"

#include "proxy/alert/endpoint.h"
#include "proxy/run/component.h"
#include "verifier/base/emit.h"

#include <stdlib.h>

enum {
    MOST_ENDPOINTS = 8
};

struct alerts {
    struct endpoint *endpoints;
    size_t count;
    bool marked;
};

static const struct fact_key mark = {FACT_WATCHDOG, "alerts", 0};

static size_t count_of(const struct run *run)
{
    return run->alerts != NULL ? run->alerts->count : 0;
}

static struct endpoint *endpoint_at(const struct run *run, size_t index)
{
    return &run->alerts->endpoints[index];
}

bool alerts_exist(const struct run *run)
{
    return count_of(run) > 0;
}

size_t alerts_pending(const struct run *run)
{
    size_t pending = 0;

    for (size_t i = 0; i < count_of(run); i++)
        pending += endpoint_at(run, i)->outbox.count;
    return pending;
}

size_t alerts_failing_endpoints(const struct run *run)
{
    size_t failing = 0;

    for (size_t i = 0; i < count_of(run); i++)
        failing += endpoint_at(run, i)->failures > 0 && endpoint_at(run, i)->outbox.count > 0;
    return failing;
}

static void update_mark(struct run *run)
{
    if (run->alerts->marked == (alerts_pending(run) > 0))
        return;
    run->alerts->marked = !run->alerts->marked;
    if (run->alerts->marked)
        queue_write(run_queue(run), &(struct write){WRITE_FACT, .fact = {mark, "1", 1}});
    else
        queue_erase(run_queue(run), mark);
}

bool alerts_wait_in_store(struct store *store, int64_t run_key, bool *waiting, struct fault *fault)
{
    struct buf value = {0};
    const bool ok = store_read_value(store, run_key, mark, &value, fault);

    *waiting = value.len > 0;
    buf_free(&value);
    return ok;
}

void alerts_start(struct run *run)
{
    for (size_t i = 0; i < count_of(run); i++)
        endpoint_start(endpoint_at(run, i));
}

void alerts_stop(struct run *run)
{
    for (size_t i = 0; i < count_of(run); i++)
        endpoint_stop(endpoint_at(run, i));
}

void alerts_raise(struct run *run, const struct alert *alert)
{
    for (size_t i = 0; i < count_of(run); i++) {
        if (endpoint_at(run, i)->takes[alert->type]) {
            outbox_add(&endpoint_at(run, i)->outbox, alert);
            endpoint_wake(endpoint_at(run, i));
        }
    }
    update_mark(run);
}

void alerts_emit(struct buf *out, const struct run *run)
{
    if (!alerts_exist(run))
        return;
    emit_open(out, "alerts", '[');
    for (size_t i = 0; i < count_of(run); i++)
        endpoint_emit(out, endpoint_at(run, i));
    emit_close(out, ']');
}

/* The endpoint of the run whose outbox has this name, or NULL. */
static struct endpoint *find(const struct run *run, const char *name)
{
    for (size_t i = 0; i < count_of(run); i++) {
        if (strcmp(endpoint_at(run, i)->outbox.name, name) == 0)
            return endpoint_at(run, i);
    }
    return NULL;
}

/* An outbox is named by its URL's digest, so that a successor finds it wherever the list has the
 * URL. One that is listed again gets the digest of the name that is taken. */
static void name_outbox(struct endpoint *endpoint)
{
    struct digest digest = digest_of(buf_text(&endpoint->url), endpoint->url.len);
    char name[sizeof endpoint->outbox.name];

    do {
        hex_format(digest.bytes, sizeof name / 2, name);
        digest = digest_of(name, strlen(name));
    } while (find(endpoint->run, name) != NULL);
    memcpy(endpoint->outbox.name, name, sizeof name);
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const cJSON *list = input_list(in, input_get(settings, "alerts")), *item;
    struct alerts *alerts = run->alerts;

    if (cJSON_GetArraySize(list) > MOST_ENDPOINTS)
        input_reject(in, list, "a list of at most 8 endpoints");
    if (list == NULL || !input_ok(in) ||
        (alerts->endpoints = input_allocate(in, list, sizeof *alerts->endpoints)) == NULL)
        return;
    cJSON_ArrayForEach (item, list) {
        struct endpoint *endpoint = endpoint_at(run, alerts->count);

        *endpoint = (struct endpoint){.run = run, .index = alerts->count++, .emptied = update_mark};
        endpoint_configure(endpoint, in, item);
        name_outbox(endpoint);
    }
}

static bool load_alert(void *run, const struct fact_key *key, const cJSON *value)
{
    struct endpoint *endpoint = find(run, key->name);

    return endpoint == NULL || outbox_load(&endpoint->outbox, key, value);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return !alerts_exist(run) ||
           (component_load_facts(run, store, FACT_ALERT, load_alert, fault) &&
            alerts_wait_in_store(store, run_row(run)->key, &run->alerts->marked, fault));
}

/* A summary that is gathering events will get no more. */
static void seal(struct run *run)
{
    for (size_t i = 0; i < count_of(run); i++)
        endpoint_wake(endpoint_at(run, i));
}

/* The endpoint of `next` that stands in for one whose URL has gone, or NULL. The first new URL
 * stands in for the first that has gone, and so on, so correcting a URL loses nothing. */
static struct endpoint *replacement_of(const struct run *next, const struct endpoint *gone)
{
    size_t earlier = 0;

    for (size_t i = 0; i < gone->index; i++)
        earlier += find(next, endpoint_at(gone->run, i)->outbox.name) == NULL;
    for (size_t i = 0; i < count_of(next); i++) {
        if (find(gone->run, endpoint_at(next, i)->outbox.name) == NULL && earlier-- == 0)
            return endpoint_at(next, i);
    }
    return NULL;
}

size_t alerts_lost_by_rollover(const struct run *next, const struct run *old)
{
    size_t lost = 0;

    for (size_t i = 0; i < count_of(old); i++) {
        const struct endpoint *before = endpoint_at(old, i), *after = replacement_of(next, before);
        const struct pending_alert *pending;

        if (find(next, before->outbox.name) != NULL)
            continue;
        TAILQ_FOREACH (pending, &before->outbox.alerts, link)
            lost += after == NULL || !after->takes[pending->alert.type];
    }
    return lost;
}

/* `after` may be NULL. */
static void hand_over(struct endpoint *before, struct endpoint *after)
{
    struct pending_alert *pending;

    while ((pending = TAILQ_FIRST(&before->outbox.alerts)) != NULL) {
        if (after != NULL && after->takes[pending->alert.type]) {
            outbox_adopt(&after->outbox, pending);
            outbox_remove(&before->outbox, pending);
        } else {
            endpoint_drop(before, pending, "the endpoint was removed");
        }
    }
}

/* An alert that is being sent is broken off, and the successor sends it again. */
static void inherit(struct run *next, struct run *old)
{
    alerts_stop(old);
    for (size_t i = 0; i < count_of(old); i++) {
        struct endpoint *before = endpoint_at(old, i), *after = find(next, before->outbox.name);

        if (after != NULL)
            outbox_move(&after->outbox, &before->outbox);
        else
            hand_over(before, replacement_of(next, before));
    }
    update_mark(old);
    update_mark(next);
}

static void free_state(struct run *run)
{
    for (size_t i = 0; i < count_of(run); i++)
        endpoint_free(endpoint_at(run, i));
    free(run->alerts->endpoints);
}

const struct component alerts_component = {
    .size = sizeof(struct alerts),
    .configure = configure,
    .load = load,
    .seal = seal,
    .inherit = inherit,
    .free = free_state,
};
