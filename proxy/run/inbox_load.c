/* Reading the stored messages. A run serves as soon as it has the first page, so that a cut does
 * not wait for the rest. Sends to inboxes, reads of them, seals and rollovers do. */
#include "proxy/base/log.h"
#include "proxy/run/component.h"
#include "proxy/run/inbox_state.h"
#include "proxy/run/pools.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    PAGE_MESSAGES = 1024
};

struct page {
    struct run *run; /* The worker reads only its names. */
    int64_t key;
    int64_t next; /* The id at which the page starts. Afterwards, the next page's, or 0. */
    void (*done)(struct run *run);
    struct job job;
    int64_t damaged; /* The id of a message that makes no sense, or 0. */
    size_t count;
    struct {
        struct edge edge;
        struct inbox_message *message;
    } items[PAGE_MESSAGES];
};

static struct edge read_edge(struct input in, const cJSON *value, const struct run *run)
{
    return (struct edge){input_agent(in, input_need(in, value, "sender"), run_names(run)),
                         input_agent(in, input_need(in, value, "receiver"), run_names(run))};
}

static bool load_cut(void *run, const struct fact_key *key, const cJSON *value)
{
    const struct input in = {&(struct problem){0}, PROBLEM_MALFORMED};
    const struct edge edge = read_edge(in, value, run);
    struct inbox_share *share = input_ok(in) ? inbox_make_share(run, edge) : NULL;

    (void)key;
    if (share != NULL)
        share->cut_at = stored_int(value, "last", 0);
    return share != NULL;
}

static void add_message(struct page *page, int64_t id, const cJSON *value)
{
    const struct input in = {&(struct problem){0}, PROBLEM_MALFORMED};
    const struct edge edge = read_edge(in, value, page->run);
    const struct inbox_message model = {
        .id = id,
        .body = stored_int(value, "body", id),
        .bytes = (size_t)input_int(in, input_need(in, value, "bytes"), 0, INT32_MAX, 0),
        .digest = input_digest(in, input_need(in, value, "digest")),
        .exposure = stored_int(value, "exposure", 0),
        .content_type = stored_string(value, "contentType"),
        .traceparent = stored_string(value, "traceparent"),
        .tracestate = stored_string(value, "tracestate"),
        .purpose = input_string(in, input_get(value, "purpose"), ""),
    };

    if (!input_ok(in)) {
        page->damaged = id;
        return;
    }
    page->items[page->count].edge = edge;
    page->items[page->count++].message = inbox_copy_message(&model);
}

static bool add_fact(void *context, const struct fact *fact, struct fault *fault)
{
    struct page *page = context;
    cJSON *value;
    bool ok;

    if (page->count == PAGE_MESSAGES) {
        page->next = fact->key.number;
        return false;
    }
    errno = 0; /* Only this tells a failed allocation from bad text. */
    value = cJSON_ParseWithLength(fact->value, fact->len);
    ok = value != NULL || errno != ENOMEM || FAULT_NO_MEMORY(fault);
    if (ok)
        add_message(page, fact->key.number, value);
    cJSON_Delete(value);
    return ok;
}

static void read_page(struct job *job, struct store *store)
{
    struct page *page = CONTAINER_OF(job, struct page, job);
    const struct fact_key first = {FACT_INBOX_MESSAGE, "", page->next};

    page->next = 0;
    (void)!store_read_facts_from(store, page->key, first, add_fact, page, &job->fault);
}

/* NULL when memory runs out. */
static struct page *page_new(struct run *run)
{
    struct page *page = calloc(1, sizeof *page);

    if (page == NULL)
        return NULL;
    page->run = run;
    page->key = run_row(run)->key;
    page->next = run->inboxes->unread_from;
    return page;
}

/* Gives the page's messages to its run, and frees it. */
static bool take_page(struct page *page, struct fault *fault)
{
    *fault = page->job.fault;
    for (size_t i = 0; i < page->count; i++) {
        if (!inbox_enqueue(page->run, page->items[i].edge, page->items[i].message))
            (void)FAULT_NO_MEMORY(fault);
    }
    if (page->damaged != 0)
        fault_set(fault, FAULT_DAMAGED, "the stored message %" PRId64 " is damaged", page->damaged);
    page->run->inboxes->unread_from = page->next;
    free(page);
    return fault->kind == FAULT_NONE;
}

bool inbox_load(struct run *run, struct store *store, struct fault *fault)
{
    struct page *page;

    if (!component_load_facts(run, store, FACT_INBOX_CUT, load_cut, fault))
        return false;
    if ((page = page_new(run)) == NULL)
        return FAULT_NO_MEMORY(fault);
    read_page(&page->job, store);
    return take_page(page, fault);
}

/* The run is in use by now, so it does without a damaged message and is not given up for it. */
static void page_read(struct job *job)
{
    struct page *page = CONTAINER_OF(job, struct page, job);
    void (*done)(struct run *) = page->done;
    struct run *run = page->run;
    struct fault fault;

    if (!take_page(page, &fault)) {
        log_run(LOG_ERROR, run_id(run), "cannot load all that waits in inboxes: %s", fault.detail);
        if (fault.kind != FAULT_DAMAGED)
            queue_break(run_queue(run));
    }
    done(run);
}

void inbox_load_page(struct run *run, void (*done)(struct run *run))
{
    struct page *page = page_new(run);

    if (page == NULL) {
        queue_break(run_queue(run));
        done(run);
        return;
    }
    page->done = done;
    page->job = (struct job){.work = read_page, .done = page_read};
    pools_submit(POOL_LOADS, &page->job);
}
