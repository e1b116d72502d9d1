/* GET R/entries/{seq}/content, GET R/entries?text= and DELETE R/content */
#include "proxy/api/handlers.h"
#include "proxy/api/long_job.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/content/queue.h"
#include "proxy/content/reading.h"
#include "proxy/run/pools.h"

struct inquiry {
    struct call *call;
    struct waiter waiter;
    struct job job;
    struct run_row row;
    struct content_query query; /* Without a text, it asks for the content of entry `from`. */
    struct buf text;
};

static void clean_up(struct call *call)
{
    buf_free(&((struct inquiry *)call->state)->text);
}

static void read_content(struct job *job, struct store *store)
{
    struct inquiry *inquiry = CONTAINER_OF(job, struct inquiry, job);
    struct call *call = inquiry->call;
    struct vault vault;
    const bool ok = vault_open(&vault, store, inquiry->row.key, inquiry->row.run_id, &job->fault);

    if (ok && inquiry->query.text != NULL)
        (void)!content_search(&vault, &inquiry->query, &call->answer, &job->fault);
    else if (ok)
        content_show(&vault, inquiry->query.from, inquiry->query.is_verbatim, &call->answer,
                     &call->problem, &job->fault);
    vault_close(&vault);
}

static void answer(struct job *job)
{
    call_reply_read(CONTAINER_OF(job, struct inquiry, job)->call, &job->fault);
}

static void written(struct waiter *waiter, bool ok)
{
    struct inquiry *inquiry = CONTAINER_OF(waiter, struct inquiry, waiter);

    (void)ok;
    inquiry->job = (struct job){.work = read_content, .done = answer};
    long_job_submit(inquiry->call, &inquiry->job);
}

static void inquire(struct call *call, struct content_query query)
{
    struct inquiry *inquiry;

    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
        return;
    }
    if ((inquiry = call_keep(call, sizeof *inquiry, clean_up)) == NULL)
        return;
    *inquiry =
        (struct inquiry){call, .waiter.done = written, .row = *run_row(call->run), .query = query};
    if (query.text != NULL) {
        buf_add_text(&inquiry->text, query.text);
        inquiry->query.text = buf_text(&inquiry->text);
        call->answer.failed |= inquiry->text.failed;
    }
    content_await(&inquiry->waiter);
}

void show_content(struct call *call)
{
    int64_t seq = 0;

    if (!text_to_count(call->path.parameters[1], &seq) || seq >= run_entry_count(call->run))
        problem_set(&call->problem, PROBLEM_NOT_FOUND, "this run has no entry \"%s\"",
                    call->path.parameters[1]);
    inquire(call, (struct content_query){
                      .from = seq,
                      .is_verbatim = request_flag(call->request, "verbatim", &call->problem)});
}

void search_content(struct call *call, const char *text, int64_t from, int64_t limit)
{
    if (call->token->role == ROLE_AUDITOR)
        problem_set(&call->problem, PROBLEM_FORBIDDEN, "content is for the defence only");
    if (*text == '\0')
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "text must not be empty");
    inquire(call, (struct content_query){text, from, run_entry_count(call->run), .limit = limit});
}

static void erased(struct waiter *waiter, bool ok)
{
    struct inquiry *inquiry = CONTAINER_OF(waiter, struct inquiry, waiter);

    if (ok)
        log_run(LOG_INFO, inquiry->row.run_id, "erased the run's content");
    else
        problem_set(&inquiry->call->problem, PROBLEM_JOURNAL_UNAVAILABLE,
                    "the erasure could not be written: try again");
    call_reply(inquiry->call, 204);
}

static void find(struct job *job, struct store *store)
{
    struct inquiry *inquiry = CONTAINER_OF(job, struct inquiry, job);

    (void)!store_find_run(store, inquiry->call->path.parameters[0], &inquiry->row, &job->fault);
}

static void found(struct job *job)
{
    struct inquiry *inquiry = CONTAINER_OF(job, struct inquiry, job);

    if (job->fault.kind == FAULT_NONE)
        content_erase(&inquiry->row, &inquiry->waiter);
    else
        answer(job);
}

/* The run is not loaded, so that a damaged one can be erased too. */
void erase_content(struct call *call)
{
    struct inquiry *inquiry = call_keep(call, sizeof *inquiry, NULL);

    if (inquiry == NULL)
        return;
    *inquiry = (struct inquiry){call, .waiter.done = erased, .job = {.work = find, .done = found}};
    pools_submit(POOL_QUICK, &inquiry->job);
}
