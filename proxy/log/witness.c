#include "proxy/log/witness.h"

#include "journal/log/cosignatures.h"
#include "proxy/base/text.h"
#include "proxy/run/pools.h"
#include "verifier/base/base64.h"

#include <inttypes.h>
#include <stdio.h>

#define FORKED "it has cosigned another history of this log, and refuses this one (%u)"

enum {
    MOST_CONFLICTS = 12
};

static void write_request(struct job *job, struct store *store)
{
    struct log_witness *witness = CONTAINER_OF(job, struct log_witness, job);
    struct buf *request = &witness->notary.request;
    struct merkle_path path = {0};

    if (witness->old > 0 &&
        !tree_prove_consistency(store, witness->old, witness->asked, &path, &job->fault))
        return;
    buf_clear(request);
    buf_printf(request, "old %" PRId64 "\n", witness->old);
    for (size_t i = 0; i < path.count; i++) {
        base64_add(request, path.hashes[i].bytes, DIGEST_BYTES);
        buf_add_text(request, "\n");
    }
    buf_printf(request, "\n%s", buf_text(&witness->note));
    if (request->failed || witness->note.failed)
        (void)FAULT_NO_MEMORY(&job->fault);
}

static void send_request(struct job *job)
{
    struct log_witness *witness = CONTAINER_OF(job, struct log_witness, job);

    if (job->fault.kind == FAULT_NONE)
        notary_send(&witness->notary);
    else
        notary_fail(&witness->notary, "the log cannot be read: %s", job->fault.detail);
}

/* No proof leads from a greater size. A request from 0 makes the witness say where it is now. */
static void ask(struct log_witness *witness)
{
    witness->old = witness->size <= witness->asked ? witness->size : 0;
    witness->job = (struct job){.work = write_request, .done = send_request};
    pools_submit(POOL_QUICK, &witness->job);
}

void witness_ask(struct log_witness *witness, int64_t size, const struct buf *note)
{
    if (witness->notary.state == NOTARY_FAILING)
        witness->conflicts = 0;
    witness->notary.busy = true;
    witness->asked = size;
    witness->is_overtaken = false;
    buf_clear(&witness->note);
    buf_add(&witness->note, note->data, note->len);
    ask(witness);
}

static void read_log_size(struct job *job, struct store *store)
{
    struct tree_head head;

    if (tree_read_head(store, &head, &job->fault))
        CONTAINER_OF(job, struct log_witness, job)->log_size = head.size;
}

/* A witness that is past the size asked for has heard from another node, unless it is past the log.
 */
static void judge_lead(struct job *job)
{
    struct log_witness *witness = CONTAINER_OF(job, struct log_witness, job);

    witness->is_overtaken = job->fault.kind == FAULT_NONE && witness->size <= witness->log_size;
    if (job->fault.kind != FAULT_NONE)
        notary_fail(&witness->notary, "the log cannot be read: %s", job->fault.detail);
    else if (!witness->is_overtaken)
        notary_fail(&witness->notary,
                    "it has cosigned %" PRId64 " leaves, which is more than the log has (409): "
                    "the store was restored from a backup, or a copy of it is in use",
                    witness->size);
    else
        notary_finish(&witness->notary);
}

bool witness_read_size(const struct buf *body, int64_t *out)
{
    char digits[20] = "";

    if (body->len < 2 || body->len > sizeof digits || body->data[body->len - 1] != '\n')
        return false;
    memcpy(digits, body->data, body->len - 1);
    return strlen(digits) == body->len - 1 && text_to_count(digits, out);
}

static void take_conflict(struct log_witness *witness)
{
    struct notary *notary = &witness->notary;
    int64_t size;

    if (!witness_read_size(&notary->fetch.body, &size)) {
        notary_fail(notary, "it answered 409 with no size");
    } else if (size == witness->old) {
        notary_fail(notary, FORKED, notary->fetch.status);
    } else if (++witness->conflicts > MOST_CONFLICTS) {
        notary_fail(notary, "it gives another size each time that it is asked (409)");
    } else if ((witness->size = size) <= witness->asked) {
        ask(witness);
    } else {
        witness->job = (struct job){.work = read_log_size, .done = judge_lead};
        pools_submit(POOL_QUICK, &witness->job);
    }
}

/* An answer may hold hundreds of signatures, which is too much work for the loop. */
static void check_answer(struct job *job, struct store *store)
{
    struct log_witness *witness = CONTAINER_OF(job, struct log_witness, job);
    struct note note;

    (void)store;
    witness->cosigning = note_read(&note, witness->note.data, witness->note.len)
                             ? cosignature_find(&note, buf_text(&witness->notary.fetch.body),
                                                &witness->key, &witness->cosignature)
                             : COSIGNING_NO_MEMORY;
}

static void store_cosignature(struct job *job)
{
    struct log_witness *witness = CONTAINER_OF(job, struct log_witness, job);
    struct buf line = {0};

    if (witness->cosigning == COSIGNING_VALID)
        buf_printf(&line, "%.*s\n", (int)witness->cosignature.len, witness->cosignature.line);
    if (witness->cosigning == COSIGNING_ABSENT) {
        notary_fail(&witness->notary, "its answer has no cosignature by the key in --witness");
    } else if (witness->cosigning == COSIGNING_INVALID) {
        notary_fail(&witness->notary, "its cosignature does not verify");
    } else if (line.len == 0) {
        notary_fail(&witness->notary, NO_MEMORY_DETAIL);
    } else {
        witness->conflicts = 0;
        notary_store(&witness->notary,
                     &(struct fact){cosignature_key(witness->vkey.data, witness->asked), line.data,
                                    line.len});
    }
    buf_free(&line);
}

static void answered(struct notary *notary)
{
    struct log_witness *witness = CONTAINER_OF(notary, struct log_witness, notary);

    switch (notary->fetch.status) {
    case 200:
        witness->size = witness->asked;
        witness->job = (struct job){.work = check_answer, .done = store_cosignature};
        pools_submit(POOL_BODIES, &witness->job);
        break;
    case 403:
        notary_fail(notary,
                    "it does not know the log's key (403): give it the vkey of GET /v1/log");
        break;
    case 404:
        notary_fail(notary, "it does not know the log, or is not at that URL (404): give it the "
                            "origin and the vkey of GET /v1/log");
        break;
    case 409:
        take_conflict(witness);
        break;
    case 422:
        notary_fail(notary, FORKED, notary->fetch.status);
        break;
    default:
        notary_fail(notary, "it answered %u", notary->fetch.status);
    }
}

const char *witness_init(struct log_witness *witness, const char *url, const char *vkey)
{
    struct notary *notary = &witness->notary;
    const char *wrong = vkey_read(&witness->key, vkey);

    if (wrong != NULL)
        return wrong;
    snprintf(notary->title, sizeof notary->title, "the witness %s", witness->key.name);
    notary->media_type = "text/plain; charset=utf-8";
    notary->answered = answered;
    buf_printf(&notary->url, "%s%sadd-checkpoint", url, url[strlen(url) - 1] == '/' ? "" : "/");
    buf_add_text(&witness->vkey, vkey);
    return notary->url.failed || witness->vkey.failed ? "out of memory" : NULL;
}
