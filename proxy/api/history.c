/* Answers that a worker reads from the store: entries and the records of intents. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/api/paging.h"
#include "proxy/base/text.h"
#include "proxy/run/pools.h"

#include <string.h>

enum {
    MOST_PAGE_BYTES = 64 * 1024 * 1024,
};

struct reading {
    struct call *call;
    struct job job;
    int64_t run;
    struct fact_key records; /* The number is that of the last record read. */
    int64_t from;
    int64_t limit;
    bool more;
};

static void finish(struct job *job)
{
    struct reading *reading = CONTAINER_OF(job, struct reading, job);

    call_reply_read(reading->call, &job->fault);
}

/* Copies the model. */
static void start(struct call *call, const struct reading *model)
{
    struct reading *reading;

    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
        return;
    }
    if ((reading = call_keep(call, sizeof *reading, NULL)) == NULL)
        return;
    *reading = *model;
    reading->call = call;
    reading->job.done = finish;
    pools_submit(POOL_QUICK, &reading->job);
}

static bool add_entry(void *answer, const struct fact *entry, struct fault *fault)
{
    (void)fault;
    emit_raw(answer, NULL, entry->value, entry->len);
    return ((struct buf *)answer)->len < MOST_PAGE_BYTES;
}

static void read_entries(struct job *job, struct store *store)
{
    const struct reading *reading = CONTAINER_OF(job, struct reading, job);
    struct buf *out = &reading->call->answer;

    emit_open(out, NULL, '{');
    emit_open(out, "entries", '[');
    if (!store_read_entries(store, reading->run, reading->from, reading->from + reading->limit,
                            add_entry, out, &job->fault))
        return;
    emit_close(out, ']');
    emit_close(out, '}');
}

void list_entries(struct call *call)
{
    const char *accept = request_header(call->request, "Accept");
    const char *resumed = request_header(call->request, "Last-Event-ID");
    const char *text = request_parameter(call->request, "text");
    bool live = accept != NULL && strcasestr(accept, EVENT_STREAM_MEDIA_TYPE) != NULL;
    bool bodies = request_flag(call->request, "bodies", &call->problem);
    int64_t limit = paging_limit(call), after = paging_after(call);

    if (live && resumed != NULL && *resumed != '\0' && !text_to_count(resumed, &after))
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "Last-Event-ID must be an entry's seq");
    if (bodies && call->token->role == ROLE_AUDITOR)
        problem_set(&call->problem, PROBLEM_FORBIDDEN, "bodies are for the defence only");
    if (bodies && !live)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "bodies=true needs \"Accept: text/event-stream\". If the run has \"keep\", "
                    "an earlier body is at R/entries/{seq}/content");
    if (text != NULL && live)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "text searches what is kept, so it does not go with a live tail");
    if (text != NULL)
        search_content(call, text, after + 1, limit);
    else if (live && call->problem.kind == PROBLEM_NONE)
        tail_start(call, after + 1, bodies);
    else
        start(call, &(struct reading){.job.work = read_entries,
                                      .run = run_row(call->run)->key,
                                      .from = after + 1,
                                      .limit = limit});
}

static bool add_record(void *context, const struct fact *record, struct fault *fault)
{
    struct reading *reading = context;
    const char *text = strchr(record->value, '{');

    if ((reading->more = reading->limit-- == 0 || reading->call->answer.len >= MOST_PAGE_BYTES))
        return false;
    if (text == NULL)
        return FAULT(fault, FAULT_DAMAGED, "a stored record is damaged");
    emit_raw(&reading->call->answer, NULL, text, strlen(text));
    reading->records.number = record->key.number;
    return true;
}

static void read_records(struct job *job, struct store *store)
{
    struct reading *reading = CONTAINER_OF(job, struct reading, job);
    struct buf *out = &reading->call->answer;

    emit_open(out, NULL, '{');
    emit_open(out, "records", '[');
    if (!store_read_facts_from(store, reading->run, reading->records, add_record, reading,
                               &job->fault))
        return;
    emit_close(out, ']');
    if (reading->more)
        emit_int(out, "next", reading->records.number);
    else
        emit_string(out, "next", NULL);
    emit_close(out, '}');
}

static void list_records(struct call *call, const char *kind, const char *name)
{
    start(call, &(struct reading){.job.work = read_records,
                                  .run = run_row(call->run)->key,
                                  .records = {kind, name, paging_after(call) + 1},
                                  .limit = paging_limit(call)});
}

void list_trajectory(struct call *call)
{
    uint32_t agent;

    list_records(call, FACT_TRAJECTORY,
                 call_agent(call, 1, &agent) ? run_agent_name(call->run, agent) : "");
}

void list_flight_records(struct call *call)
{
    list_records(call, FACT_FLIGHT, "");
}

void list_swarms(struct call *call)
{
    list_records(call, FACT_SWARM, "");
}

void list_violations(struct call *call)
{
    list_records(call, FACT_VIOLATION, "");
}
