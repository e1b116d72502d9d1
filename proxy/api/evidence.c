/* The files of an export, and traces. */
#include "proxy/api/evidence.h"

#include "journal/export/evidence.h"
#include "proxy/api/handlers.h"
#include "proxy/api/long_job.h"
#include "proxy/api/signing_key.h"
#include "proxy/console/report.h"
#include "proxy/content/queue.h"

#include <errno.h>
#include <string.h>

enum {
    FILE_REPORT = FILE_COUNT /* The report is not evidence, so it is no export_file. */
};

struct download {
    struct call *call;
    struct job job;
    struct waiter waiter;
    int which; /* An export_file, or FILE_REPORT. */
    struct export_request request;
    struct buf subject;
    FILE *file;
};

/* The file is spooled, so a slow client holds no worker and a damaged journal never gets a 200. */
static void write_file(struct job *job, struct store *store)
{
    struct download *download = CONTAINER_OF(job, struct download, job);
    struct export_request request = download->request;
    FILE *files[FILE_REPORT + 1] = {0};
    struct key key = {0};
    struct run_row row;

    if (!store_find_run(store, download->call->path.parameters[0], &row, &job->fault))
        return;
    request.row = &row;
    request.subject = download->subject.data;
    if ((files[download->which] = download->file = tmpfile()) == NULL)
        fault_set(&job->fault, FAULT_UNAVAILABLE, "cannot spool the export: %s", strerror(errno));
    else if (download->which == FILE_REPORT)
        (void)!report_export(store, &request,
                             signing_key_load(&key, store, &(struct fault){0}) ? &key : NULL,
                             download->file, &job->fault);
    else if (download->which < FILE_SIGNED_RECORD || download->which > FILE_CHECKPOINT ||
             signing_key_load(&key, store, &job->fault))
        (void)!evidence_write(store, &request, &key, files, &job->fault);
    key_free(&key);
}

static void send_file(struct job *job)
{
    const struct download *download = CONTAINER_OF(job, struct download, job);

    if (job->fault.kind == FAULT_NONE) {
        request_reply_file(download->call->request,
                           download->which == FILE_REPORT       ? "text/html; charset=utf-8"
                           : download->which == FILE_CHECKPOINT ? "text/plain; charset=utf-8"
                           : download->which > FILE_CHECKPOINT  ? "application/jsonl"
                                                                : JSON_MEDIA_TYPE,
                           download->file);
        return;
    }
    problem_of_fault(&download->call->problem, &job->fault);
    call_fail(download->call);
}

static int64_t read_bound(struct call *call, const char *name, enum problem_kind kind)
{
    struct problem problem = {0};
    int64_t bound = request_count(call->request, name, EXPORT_DEFAULT, &problem);

    if (problem.kind != PROBLEM_NONE)
        problem_set(&call->problem, kind, "%s", problem.detail);
    return bound;
}

int64_t export_entries(struct call *call)
{
    return read_bound(call, "entries", PROBLEM_BAD_RANGE);
}

static void clean_up(struct call *call)
{
    struct download *download = call->state;

    buf_free(&download->subject);
    if (download->file != NULL)
        fclose(download->file);
}

/* The route's last segment names the file. */
static int file_of(const struct call *call)
{
    int file = 0;

    while (file < FILE_REPORT &&
           memcmp(call->path.rest - strlen(export_file_names[file]), export_file_names[file],
                  strlen(export_file_names[file])) != 0)
        file++;
    return file;
}

static void submit(struct waiter *waiter, bool written)
{
    struct download *download = CONTAINER_OF(waiter, struct download, waiter);

    (void)written;
    long_job_submit(download->call, &download->job);
}

/* `model` has the members of the request that the query does not give. */
static void start_download(struct call *call, int which, struct export_request model)
{
    const char *subject = request_parameter(call->request, "subject");
    struct download *download = call_keep(call, sizeof *download, clean_up);

    if (download == NULL)
        return;
    *download = (struct download){
        .call = call,
        .job = {.work = write_file, .done = send_file},
        .which = which,
        .waiter.done = submit,
        .request = model,
    };
    download->request.entries = export_entries(call);
    download->request.from_seq =
        model.backward ? 0 : read_bound(call, "fromSeq", PROBLEM_BAD_RECEIPT);
    if (subject != NULL && *subject != '\0')
        buf_add_text(&download->subject, subject);
    else if (model.backward)
        problem_set(&call->problem, PROBLEM_BAD_RECEIPT,
                    "subject must name the agent to trace back from");
    if (download->subject.failed)
        problem_no_memory(&call->problem);
    if (call->problem.kind != PROBLEM_NONE)
        call_fail(call);
    else if (which == FILE_CALLS || which == FILE_MANIFEST)
        content_await(&download->waiter);
    else
        long_job_submit(call, &download->job);
}

void send_evidence(struct call *call)
{
    start_download(call, file_of(call), (struct export_request){0});
}

void send_trace(struct call *call)
{
    start_download(call, FILE_RECEIPT, (struct export_request){.as_trace = true});
}

void send_trace_back(struct call *call)
{
    start_download(call, FILE_RECEIPT, (struct export_request){.as_trace = true, .backward = true});
}
