/* Answers that a worker reads from the store: runs, entries and the exported documents. */
#include "journal/emit.h"
#include "journal/export.h"
#include "proxy/api/handlers.h"
#include "proxy/base/text.h"
#include "proxy/run/pools.h"

#include <errno.h>
#include <string.h>

enum {
    DEFAULT_LIMIT = 1000,
    MOST_ITEMS = 10000,
    MOST_PAGE_BYTES = 64 * 1024 * 1024,
};

struct reading {
    struct call *call;
    struct job job;
    int64_t run;
    int64_t from;
    int64_t limit;
    struct buf name; /* Of the run to list from, or of the receipt's subject. */
    char last_run[RUN_NAME_MAX + 1];
    bool more;
    bool wants_receipt;
    struct export_request export;
    FILE *file;
};

static void finish(struct job *job)
{
    const struct reading *reading = CONTAINER_OF(job, struct reading, job);

    if (job->fault.kind != FAULT_NONE)
        problem_of_fault(&reading->call->problem, &job->fault);
    if (job->fault.kind == FAULT_NONE && reading->file != NULL)
        request_reply_file(reading->call->request, JSON_MEDIA_TYPE, reading->file);
    else
        call_reply(reading->call, 200);
}

static void clean_up(struct call *call)
{
    struct reading *reading = call->state;

    buf_free(&reading->name);
    if (reading->file != NULL)
        fclose(reading->file);
}

/* Copies the model, and gives it the text of one query parameter as its name. */
static void start(struct call *call, enum pool pool, const struct reading *model,
                  const char *parameter)
{
    const char *name = parameter != NULL ? request_parameter(call->request, parameter) : NULL;
    struct reading *reading;

    if (call->problem.status != 0) {
        call_fail(call);
        return;
    }
    if ((reading = call_keep(call, sizeof *reading, clean_up)) == NULL)
        return;
    *reading = *model;
    reading->call = call;
    reading->job.done = finish;
    if (name != NULL && *name != '\0')
        buf_add_text(&reading->name, name);
    call->answer.failed |= reading->name.failed;
    pools_submit(pool, &reading->job);
}

static int64_t read_limit(struct call *call)
{
    int64_t limit = request_count(call->request, "limit", DEFAULT_LIMIT, &call->problem);

    if (limit == 0)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "limit must be 1 or more");
    return limit < MOST_ITEMS ? limit : MOST_ITEMS;
}

static bool add_run(void *context, const struct run_row *row, struct fault *fault)
{
    struct reading *reading = context;

    (void)fault;
    if ((reading->more = reading->limit-- == 0))
        return false;
    export_summary(&reading->call->answer, row);
    memcpy(reading->last_run, row->run_id, sizeof reading->last_run);
    return true;
}

static void read_runs(struct job *job, struct store *store)
{
    struct reading *reading = CONTAINER_OF(job, struct reading, job);
    struct buf *out = &reading->call->answer;
    struct run_row after = {0};

    if (reading->name.len > 0 && !store_find_run(store, reading->name.data, &after, &job->fault))
        return;
    emit_open(out, NULL, '{');
    emit_open(out, "runs", '[');
    if (!store_list_runs(store, after.key, reading->limit + 1, add_run, reading, &job->fault))
        return;
    emit_close(out, ']');
    emit_string(out, "next", reading->more ? reading->last_run : NULL);
    emit_close(out, '}');
}

void list_runs(struct call *call)
{
    start(call, POOL_QUICK, &(struct reading){.job.work = read_runs, .limit = read_limit(call)},
          "after");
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
    const char *given = request_parameter(call->request, "after");
    bool live = accept != NULL && strcasestr(accept, EVENT_STREAM_MEDIA_TYPE) != NULL;
    bool bodies = request_flag(call->request, "bodies", &call->problem);
    int64_t limit = read_limit(call), after = -1;

    /* -1 is where a client's own count of what it has seen starts. */
    if (given == NULL || strcmp(given, "-1") != 0)
        after = request_count(call->request, "after", -1, &call->problem);
    if (live && resumed != NULL && *resumed != '\0' && !text_to_count(resumed, &after))
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "Last-Event-ID must be an entry's seq");
    if (bodies && call->token->role == ROLE_AUDITOR)
        problem_set(&call->problem, PROBLEM_FORBIDDEN, "bodies are for the defence only");
    if (bodies && !live)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "bodies are not kept, so bodies=true needs \"Accept: text/event-stream\"");
    if (live && call->problem.status == 0)
        tail_start(call, after + 1, bodies);
    else
        start(call, POOL_QUICK,
              &(struct reading){.job.work = read_entries,
                                .run = call->run->journal.ledger.row.key,
                                .from = after + 1,
                                .limit = limit},
              NULL);
}

/* Spooled, so that a slow client holds no worker and a damaged journal is never sent as 200. */
static void read_document(struct job *job, struct store *store)
{
    struct reading *reading = CONTAINER_OF(job, struct reading, job);
    struct export_request request = reading->export;
    struct run_row row;

    if (!store_find_run(store, reading->call->path.parameters[0], &row, &job->fault))
        return;
    if ((reading->file = tmpfile()) == NULL) {
        fault_set(&job->fault, FAULT_UNAVAILABLE, "cannot spool the export: %s", strerror(errno));
        return;
    }
    request.row = &row;
    request.subject = reading->name.data;
    *(reading->wants_receipt ? &request.receipt : &request.record) = reading->file;
    (void)!export_run(store, &request, &job->fault);
}

static int64_t read_bound(struct call *call, const char *name, enum problem_kind kind)
{
    struct problem problem = {0};
    int64_t bound = request_count(call->request, name, EXPORT_DEFAULT, &problem);

    if (problem.status != 0)
        problem_set(&call->problem, kind, "%s", problem.detail);
    return bound;
}

static void send_document(struct call *call, bool receipt)
{
    start(
        call, POOL_EXPORTS,
        &(struct reading){.job.work = read_document,
                          .wants_receipt = receipt,
                          .export = {.entries = read_bound(call, "entries", PROBLEM_BAD_RANGE),
                                     .from_seq = read_bound(call, "fromSeq", PROBLEM_BAD_RECEIPT)}},
        "subject");
}

void send_record(struct call *call)
{
    send_document(call, false);
}

void send_receipt(struct call *call)
{
    send_document(call, true);
}
