/* GET /v1/log and the routes below it. Each first waits for the leaves that are pending, so that
 * its answer shows every act that was acknowledged before it was asked for. */
#include "proxy/api/log_routes.h"

#include "journal/log/cosignatures.h"
#include "proxy/api/long_job.h"
#include "proxy/api/paging.h"
#include "proxy/api/signing_key.h"
#include "proxy/log/authority.h"
#include "proxy/log/sequencer.h"
#include "proxy/log/witnesses.h"
#include "verifier/base/emit.h"
#include "verifier/evidence/note.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    WHOLE_LOG = -1
};

struct log_query {
    struct call *call;
    struct sequencer_waiter sequenced;
    struct witnesses_waiter witnessed;
    struct job job;
    /* On a worker. It writes the call's answer, or the file. */
    bool (*read)(struct log_query *query, struct store *store, struct fault *fault);
    struct tree_head head;
    bool is_note; /* The answer is text that ends in a checkpoint, which witnesses should cosign. */
    bool is_description; /* The loop, which knows how the witnesses are, ends the answer. */
    int64_t from, to, limit;
    FILE *file;
};

static void work(struct job *job, struct store *store)
{
    struct log_query *query = CONTAINER_OF(job, struct log_query, job);

    (void)!query->read(query, store, &job->fault);
}

static void fail(struct call *call, const struct fault *fault)
{
    if (fault->kind == FAULT_BAD_RANGE)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "%s", fault->detail);
    else
        problem_of_fault(&call->problem, fault);
    call_fail(call);
}

static void reply(struct job *job)
{
    const struct log_query *query = CONTAINER_OF(job, struct log_query, job);
    struct call *call = query->call;

    if (query->is_description) {
        witnesses_emit(&call->answer);
        authority_emit(&call->answer);
        emit_close(&call->answer, '}');
    }
    if (job->fault.kind != FAULT_NONE)
        fail(call, &job->fault);
    else if (query->file != NULL)
        request_reply_file(call->request, TEXT_MEDIA_TYPE, query->file);
    else if (query->is_note)
        request_reply(call->request, 200, TEXT_MEDIA_TYPE, &call->answer);
    else
        call_reply(call, 200);
}

static void witnessed(struct witnesses_waiter *waiter)
{
    struct log_query *query = CONTAINER_OF(waiter, struct log_query, witnessed);

    long_job_submit(query->call, &query->job);
}

static void sequenced(struct sequencer_waiter *waiter, const struct fault *fault)
{
    struct log_query *query = CONTAINER_OF(waiter, struct log_query, sequenced);

    query->head = *sequencer_head();
    query->witnessed = (struct witnesses_waiter){witnessed, .size = query->head.size};
    if (fault->kind != FAULT_NONE)
        fail(query->call, fault);
    else if (query->is_note)
        witnesses_await(&query->witnessed);
    else
        long_job_submit(query->call, &query->job);
}

static void clean_up(struct call *call)
{
    const struct log_query *query = call->state;

    if (query->file != NULL)
        fclose(query->file);
}

static void start(struct call *call, struct log_query model)
{
    struct log_query *query;

    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
        return;
    }
    if ((query = call_keep(call, sizeof *query, clean_up)) == NULL)
        return;
    *query = model;
    query->call = call;
    query->job = (struct job){.work = work, .done = reply};
    query->sequenced.done = sequenced;
    sequencer_await(&query->sequenced);
}

static bool describe(struct log_query *query, struct store *store, struct fault *fault)
{
    struct buf *out = &query->call->answer, vkey = {0};
    struct key key = {0};
    const bool ok = signing_key_load(&key, store, fault);

    vkey_write(&vkey, query->head.origin, &key);
    emit_open(out, NULL, '{');
    emit_string(out, "origin", query->head.origin);
    emit_string(out, "vkey", buf_text(&vkey));
    emit_int(out, "size", query->head.size);
    emit_base64(out, "root", query->head.root.bytes, DIGEST_BYTES);
    out->failed |= vkey.failed;
    buf_free(&vkey);
    key_free(&key);
    return ok;
}

void show_log(struct call *call)
{
    start(call, (struct log_query){.read = describe, .is_description = true});
}

static bool write_checkpoint(struct log_query *query, struct store *store, struct fault *fault)
{
    struct key key = {0};
    const bool ok = signing_key_load(&key, store, fault) &&
                    cosigned_checkpoint(store, query->head.size, query->witnessed.agreed, &key,
                                        &query->head, &query->call->answer, fault);

    key_free(&key);
    return ok;
}

void send_log_checkpoint(struct call *call)
{
    start(call, (struct log_query){.read = write_checkpoint, .is_note = true});
}

static bool cannot_spool(struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot spool the log: %s", strerror(errno));
}

static bool write_leaf(void *file, const struct fact *leaf, struct fault *fault)
{
    return fprintf(file, "%s\n", leaf->value) > 0 || cannot_spool(fault);
}

static bool write_log(struct log_query *query, struct store *store, struct fault *fault)
{
    return write_checkpoint(query, store, fault) &&
           ((query->file = tmpfile()) != NULL || cannot_spool(fault)) &&
           tree_read_leaves(store, 0, query->head.size, write_leaf, query->file, fault) &&
           ((fprintf(query->file, "\n%s", buf_text(&query->call->answer)) > 0 &&
             fflush(query->file) == 0) ||
            cannot_spool(fault));
}

void send_whole_log(struct call *call)
{
    start(call, (struct log_query){.read = write_log, .is_note = true});
}

static void close_page(struct buf *out, bool more, int64_t last)
{
    emit_close(out, ']');
    if (more)
        emit_int(out, "next", last);
    else
        emit_string(out, "next", NULL);
    emit_close(out, '}');
}

static bool emit_leaf(void *out, const struct fact *leaf, struct fault *fault)
{
    (void)fault;
    emit_open(out, NULL, '{');
    emit_int(out, "index", leaf->key.number);
    emit_text(out, "leaf", leaf->value, leaf->len);
    emit_close(out, '}');
    return true;
}

/* The index at which a page starts. */
static int64_t page_start(const struct log_query *query)
{
    return query->from < query->head.size ? query->from + 1 : query->head.size;
}

static bool page_leaves(struct log_query *query, struct store *store, struct fault *fault)
{
    const int64_t from = page_start(query), size = query->head.size;
    const int64_t to = size - from > query->limit ? from + query->limit : size;
    struct buf *out = &query->call->answer;

    emit_open(out, NULL, '{');
    emit_open(out, "leaves", '[');
    if (!tree_read_leaves(store, from, to, emit_leaf, out, fault))
        return false;
    close_page(out, to < size, to - 1);
    return true;
}

void list_leaves(struct call *call)
{
    start(call, (struct log_query){
                    .read = page_leaves, .from = paging_after(call), .limit = paging_limit(call)});
}

static void emit_event(struct buf *out, const char *key, const struct logged_leaf *leaf)
{
    if (leaf == NULL || leaf->index == NO_LEAF) {
        emit_string(out, key, NULL);
        return;
    }
    emit_open(out, key, '{');
    emit_int(out, "index", leaf->index);
    emit_instant(out, "at", leaf->at);
    emit_close(out, '}');
}

static void emit_run(struct buf *out, const struct logged_run *run)
{
    emit_open(out, NULL, '{');
    emit_string(out, "runId", run->run_id);
    emit_int(out, "use", run->use);
    emit_int(out, "entries", run->entries);
    emit_event(out, "made", run->found ? NULL : &run->first);
    emit_event(out, "found", run->found ? &run->first : NULL);
    emit_event(out, "sealed", &run->sealed);
    emit_event(out, "deleted", &run->deleted);
    emit_close(out, '}');
}

static bool page_runs(struct log_query *query, struct store *store, struct fault *fault)
{
    const size_t limit = (size_t)query->limit;
    struct buf *out = &query->call->answer, page = {0};
    const bool ok = logged_runs_read(store, page_start(query), limit + 1, &page, fault);
    const struct logged_run *runs = (const void *)page.data;
    const size_t count = page.len / sizeof *runs;

    emit_open(out, NULL, '{');
    emit_open(out, "runs", '[');
    for (size_t i = 0; i < count && i < limit; i++)
        emit_run(out, &runs[i]);
    close_page(out, count > limit, count > limit ? runs[limit - 1].first.index : 0);
    buf_free(&page);
    return ok;
}

void list_logged_runs(struct call *call)
{
    start(call, (struct log_query){
                    .read = page_runs, .from = paging_after(call), .limit = paging_limit(call)});
}

/* `names` are the parameters that give the proof's two ends. */
static bool prove(struct log_query *query, struct store *store, const char *const names[2],
                  bool of_leaf, struct fault *fault)
{
    const int64_t from = query->from, to = query->to == WHOLE_LOG ? query->head.size : query->to;
    struct buf *out = &query->call->answer;
    struct merkle_path path;

    if (to > query->head.size)
        return FAULT(fault, FAULT_BAD_RANGE, "%s is %" PRId64 ", but the log's size is %" PRId64,
                     names[1], to, query->head.size);
    if (from < 0 || from > to || (of_leaf && from == to))
        return FAULT(fault, FAULT_BAD_RANGE, "%s must be given, and be %s %" PRId64, names[0],
                     of_leaf ? "below" : "at most", to);
    if (!(of_leaf ? tree_prove_inclusion : tree_prove_consistency)(store, from, to, &path, fault))
        return false;
    emit_open(out, NULL, '{');
    emit_int(out, names[0], from);
    emit_int(out, names[1], to);
    emit_open(out, "hashes", '[');
    for (size_t i = 0; i < path.count; i++)
        emit_base64(out, NULL, path.hashes[i].bytes, DIGEST_BYTES);
    emit_close(out, ']');
    emit_close(out, '}');
    return true;
}

static const char *const inclusion_names[] = {"index", "size"};
static const char *const consistency_names[] = {"from", "to"};

static bool read_inclusion(struct log_query *query, struct store *store, struct fault *fault)
{
    return prove(query, store, inclusion_names, true, fault);
}

static bool read_consistency(struct log_query *query, struct store *store, struct fault *fault)
{
    return prove(query, store, consistency_names, false, fault);
}

static void start_proof(struct call *call, const char *const names[2], struct log_query model)
{
    model.from = request_count(call->request, names[0], -1, &call->problem);
    model.to = request_count(call->request, names[1], WHOLE_LOG, &call->problem);
    start(call, model);
}

void prove_inclusion(struct call *call)
{
    start_proof(call, inclusion_names, (struct log_query){.read = read_inclusion});
}

void prove_consistency(struct call *call)
{
    start_proof(call, consistency_names, (struct log_query){.read = read_consistency});
}
