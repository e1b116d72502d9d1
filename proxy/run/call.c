#include "proxy/run/call.h"

#include "proxy/run/answers.h"
#include "proxy/run/identities.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"
#include "proxy/run/succession.h"

#include <stdlib.h>
#include <string.h>

enum {
    RETRY_MS = 2,
    STATUS_DIGITS = 3,
};

/* A call with an idempotency key. Its answer is stored as the status, then the body. */
struct keyed {
    struct call *call;
    call_step *proceed;
    char name[DIGEST_TEXT_SIZE];
    int64_t runs[1 + MOST_PREDECESSORS]; /* Where its answer may be. 0 past the last. */
    bool claimed; /* It is among the run's keyed_calls, and a twin has to wait. */
    struct timer retry;
    struct job job;
    struct buf stored;
};

void *call_keep(struct call *call, size_t size, call_step *cleanup)
{
    if ((call->state = calloc(1, size)) == NULL) {
        problem_no_memory(&call->problem);
        call_fail(call);
        return NULL;
    }
    call->cleanup = cleanup;
    return call->state;
}

const cJSON *call_input(struct call *call, const char *const *members)
{
    if (call->token->role == ROLE_AGENT && call->request->body.len > AGENT_INPUT_BYTES)
        problem_set(&call->problem, PROBLEM_BODY_TOO_LARGE,
                    "an agent's body on this route is limited to %d bytes", AGENT_INPUT_BYTES);
    else
        call->input = input_parse(&call->request->body, &call->problem);
    return input_object((struct input){&call->problem, PROBLEM_INVALID_REQUEST}, call->input,
                        members);
}

void call_drop_input(struct call *call)
{
    cJSON_Delete(call->input);
    call->input = NULL;
}

bool call_agent(struct call *call, size_t parameter, uint32_t *agent)
{
    const char *name = call->path.parameters[parameter];

    return names_find(run_names(call->run), name, agent) ||
           PROBLEM(&call->problem, PROBLEM_AGENT_NOT_FOUND, "this run has no agent \"%s\"%s", name,
                   strcmp(name, ".well-known") == 0
                       ? ": end the A2A agent's base URL with a trailing slash"
                       : "");
}

static void unclaim(struct call *call)
{
    if (call->keyed == NULL || !call->keyed->claimed)
        return;
    call->keyed->claimed = false;
    LIST_REMOVE(call, keyed_link);
}

bool call_is_outdated(const struct call *call)
{
    const struct run *run = call->run;

    return run != NULL && run_is_superseded(run) && call->by_alias;
}

/* NULL unless the token is the same agent's in the successor. */
static struct token *follow_token(struct run *next, const struct run *old, struct token *token)
{
    struct token *found;

    if (token->jwt != NULL)
        return identities_follow(next, old, token);
    found = tokens_find(next, &token->digest);
    return found != NULL && found->role == ROLE_AGENT &&
                   strcmp(run_agent_name(next, found->agent), run_agent_name(old, token->agent)) ==
                       0
               ? found
               : NULL;
}

bool call_follow(struct call *call)
{
    struct run *old = call->run, *next = run_successor(old);
    struct token *token = next != NULL ? follow_token(next, old, call->token) : NULL;

    if (token == NULL)
        return false;
    call->token = token;
    call->run = next;
    call->request->logged.run = run_id(next);
    registry_hold(next);
    registry_release(old);
    return true;
}

bool call_is_repeated(const struct call *call, const struct problem *problem)
{
    return problem->kind == PROBLEM_RUN_SEALED && call_is_outdated(call) && !call->forwarded;
}

void call_reply_now(struct call *call, unsigned status)
{
    unclaim(call);
    if (call->answer.failed)
        problem_no_memory(&call->problem);
    if (call_is_repeated(call, &call->problem))
        call_repeat(call);
    else if (call->problem.kind != PROBLEM_NONE)
        request_fail(call->request, &call->problem);
    else
        request_reply(call->request, status, call->answer.len > 0 ? JSON_MEDIA_TYPE : NULL,
                      &call->answer);
}

static void send_answer(struct waiter *waiter, bool committed)
{
    struct call *call = CONTAINER_OF(waiter, struct call, waiter);

    if (!committed) {
        request_clear_headers(call->request);
        call->problem = (struct problem){0};
        run_commit_failed(call->run, &call->problem);
    }
    call_reply_now(call, call->status);
}

void call_reply_read(struct call *call, const struct fault *fault)
{
    if (fault->kind != FAULT_NONE)
        problem_of_fault(&call->problem, fault);
    call_reply(call, 200);
}

void call_fail(struct call *call)
{
    call->waiter.done = send_answer;
    if (call->run != NULL)
        queue_sync(run_queue(call->run), &call->waiter);
    else
        send_answer(&call->waiter, true);
}

void call_repeat(struct call *call)
{
    unclaim(call);
    call->repeat(call);
}

void call_save_answer(struct call *call, unsigned status)
{
    struct buf value = {0};

    if (call->keyed == NULL || !call->keyed->claimed || call->problem.kind != PROBLEM_NONE ||
        call->answer.failed)
        return;
    buf_printf(&value, "%u%s", status, buf_text(&call->answer));
    answers_save(call->run, call->keyed->name, &value);
}

void call_reply(struct call *call, unsigned status)
{
    call->status = status;
    call_save_answer(call, status);
    call_fail(call);
}

static void find_answer(struct job *job, struct store *store)
{
    struct keyed *keyed = CONTAINER_OF(job, struct keyed, job);

    for (size_t i = 0; i < COUNT_OF(keyed->runs) && keyed->runs[i] != 0; i++) {
        if (!store_read_value(store, keyed->runs[i], (struct fact_key){FACT_ANSWER, keyed->name, 0},
                              &keyed->stored, &job->fault) ||
            keyed->stored.len > 0)
            break;
    }
    if (keyed->stored.failed)
        (void)FAULT_NO_MEMORY(&job->fault);
}

static void answer_found(struct job *job)
{
    struct keyed *keyed = CONTAINER_OF(job, struct keyed, job);
    struct call *call = keyed->call;

    if (job->fault.kind != FAULT_NONE) {
        problem_of_fault(&call->problem, &job->fault);
        call_fail(call);
    } else if (keyed->stored.len < STATUS_DIGITS) {
        keyed->proceed(call);
    } else {
        unclaim(call);
        buf_add_text(&call->answer, keyed->stored.data + STATUS_DIGITS);
        request_add_header(call->request, "Idempotent-Replayed", "true");
        call_reply(call, (unsigned)strtoul(keyed->stored.data, NULL, 10));
    }
}

static void claim(struct timer *retry)
{
    struct keyed *keyed = CONTAINER_OF(retry, struct keyed, retry);
    struct run *run = keyed->call->run;
    const struct call *other;

    LIST_FOREACH (other, &run->keyed_calls, keyed_link) {
        if (strcmp(other->keyed->name, keyed->name) == 0) {
            timer_start(retry, RETRY_MS);
            return;
        }
    }
    keyed->claimed = true;
    LIST_INSERT_HEAD(&run->keyed_calls, keyed->call, keyed_link);
    pools_submit(POOL_QUICK, &keyed->job);
}

/* The digest leaves out the run's own name, because an alias may stand for that. */
static bool name_request(const struct call *call, const char *key, char name[DIGEST_TEXT_SIZE])
{
    const struct request *request = call->request;
    struct digest digest = digest_of(request->body.data, request->body.len);
    struct buf text = {0};
    bool ok;

    buf_add(&text, &call->token->digest, sizeof digest);
    buf_add(&text, &digest, sizeof digest);
    buf_printf(&text, "%s\n%s", call->path.parameters[1], key);
    digest = digest_of(text.data, text.len);
    digest_format(&digest, name);
    ok = !text.failed;
    buf_free(&text);
    return ok;
}

void call_once(struct call *call, call_step *proceed)
{
    const char *key = request_header(call->request, "Idempotency-Key");
    struct keyed *keyed;

    if (key == NULL || *key == '\0') {
        proceed(call);
        return;
    }
    if ((keyed = call->keyed = calloc(1, sizeof *keyed)) == NULL ||
        !name_request(call, key, keyed->name)) {
        problem_no_memory(&call->problem);
        call_fail(call);
        return;
    }
    keyed->call = call;
    keyed->proceed = proceed;
    keyed->runs[0] = run_row(call->run)->key;
    memcpy(keyed->runs + 1, run_predecessors(call->run), MOST_PREDECESSORS * sizeof *keyed->runs);
    keyed->retry.fire = claim;
    keyed->job = (struct job){.work = find_answer, .done = answer_found};
    claim(&keyed->retry);
}

void call_release(struct call *call)
{
    if (call->cleanup != NULL)
        call->cleanup(call);
    free(call->state);
    if (call->keyed != NULL)
        buf_free(&call->keyed->stored);
    free(call->keyed);
    cJSON_Delete(call->input);
    buf_free(&call->answer);
}
