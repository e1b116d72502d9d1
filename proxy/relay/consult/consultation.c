#include "proxy/relay/consult/consultation.h"

#include "journal/emit.h"
#include "proxy/http/buffered.h"
#include "proxy/http/request.h"
#include "proxy/relay/consult/access_token.h"
#include "proxy/relay/consult/search.h"
#include "proxy/run/monitors.h"
#include "proxy/run/oauth.h"
#include "proxy/run/pools.h"

#include <stdlib.h>

struct consultation {
    struct question question;
    const struct service *service;
    const struct upstream *upstream;
    struct span body; /* The last member of the question, or absent. */
    struct job job;
    struct fetch fetch;
    struct buf text;
    struct charge charge;
    struct oauth_wait wait;
    uint64_t token_number;
};

static void release(struct consultation *consultation)
{
    fetch_end(&consultation->fetch);
    buffered_release(&consultation->charge);
    buf_free(&consultation->text);
    free(consultation);
}

static void answered(struct fetch *fetch)
{
    struct consultation *consultation = CONTAINER_OF(fetch, struct consultation, fetch);
    const struct question *question = &consultation->question;
    bool own_fault = problem_cause(&fetch->problem) == CAUSE_PROXY;

    oauth_note_answer(consultation->upstream->oauth, consultation->token_number, fetch);
    if (!own_fault)
        consultation->service->take(question, fetch);
    question->done(question->owner, own_fault ? &fetch->problem : NULL);
    release(consultation);
}

static void post(struct consultation *consultation)
{
    const struct question *question = &consultation->question;
    const struct upstream *upstream = consultation->upstream;
    struct fetch *fetch = &consultation->fetch;

    fetch_charge(fetch, question->account, NULL);
    upstream_authorize(upstream, fetch);
    consultation->token_number = oauth_authorize(upstream->oauth, fetch);
    fetch_add_header(fetch, "Content-Type", JSON_MEDIA_TYPE);
    fetch_add_header(fetch, "Cordon-Run", run_id(question->run));
    fetch_start(fetch, &(struct fetch_plan){"POST", &(struct buf){.data = upstream->url},
                                            &consultation->text, upstream->timeout_ms, answered,
                                            NULL, .repeatable = true});
}

/* An agent can keep silent until the inspector's token has expired. So that this begins no outage,
 * a provider that is only slow gets its full time. */
static bool await_token(struct consultation *consultation, struct problem *problem)
{
    const struct upstream *upstream = consultation->upstream;
    const bool is_patient = consultation->service != &evaluation &&
                            !monitor_has_outage(consultation->question.run, MONITOR_INSPECTOR);

    return oauth_await(upstream->oauth, &consultation->wait,
                       is_patient ? INT64_C(2) * OAUTH_REQUEST_MS : upstream->timeout_ms, problem);
}

/* A service for which there is no access token has failed. */
static void token_awaited(struct oauth_wait *wait)
{
    struct consultation *consultation = CONTAINER_OF(wait, struct consultation, wait);
    const struct upstream *upstream = consultation->upstream;
    struct problem *problem = &consultation->fetch.problem;

    if (oauth_is_ready(upstream->oauth, problem)) {
        post(consultation);
        return;
    }
    if (wait->overdue)
        oauth_overdue(problem);
    if (problem->kind != PROBLEM_NONE || !await_token(consultation, problem))
        answered(&consultation->fetch);
}

/* False with a problem. */
static bool send_question(struct consultation *consultation, struct problem *problem)
{
    const struct upstream *upstream = consultation->upstream;

    if (!buffered_take(&consultation->charge, consultation->question.account,
                       consultation->text.len, problem))
        return false;
    consultation->wait.done = token_awaited;
    if (!oauth_is_ready(upstream->oauth, &(struct problem){0}))
        return await_token(consultation, problem);
    post(consultation);
    return true;
}

static void add_body(struct job *job, struct store *store)
{
    struct consultation *consultation = CONTAINER_OF(job, struct consultation, job);

    (void)store;
    if (consultation->body.at != NULL)
        emit_body(&consultation->text, &(struct buf){.data = (char *)consultation->body.at,
                                                     .len = consultation->body.len});
    emit_close(&consultation->text, '}');
}

static void body_added(struct job *job)
{
    struct consultation *consultation = CONTAINER_OF(job, struct consultation, job);
    struct problem problem = {0};

    if (send_question(consultation, &problem))
        return;
    consultation->question.done(consultation->question.owner, &problem);
    release(consultation);
}

bool consultation_start(const struct question *question, const struct judgement *judgement,
                        struct problem *problem)
{
    static const struct service *const services[] = {
        [JUDGED_ASK_INSPECTOR] = &inspection,
        [JUDGED_PROBE_INSPECTOR] = &inspector_probe,
        [JUDGED_ASK_EVALUATOR] = &evaluation,
    };
    struct consultation *consultation;

    if (judgement->kind == JUDGED_SEARCH)
        return search_consult(question, problem);
    if (judgement->kind == JUDGED_AWAIT_TOKEN)
        return access_token_consult(question, problem);
    if ((consultation = calloc(1, sizeof *consultation)) == NULL) {
        problem_no_memory(problem);
        return false;
    }
    consultation->question = *question;
    consultation->service = services[judgement->kind];
    consultation->job = (struct job){.work = add_body, .done = body_added};
    consultation->upstream =
        consultation->service->ask(question, &consultation->text, &consultation->body);
    if (consultation->body.len > LOOP_ENCODE_BYTES) {
        /* The question is at least as large as the body, and is charged in full once it is made. */
        if (buffered_take(&consultation->charge, question->account, consultation->body.len,
                          problem)) {
            pools_submit(POOL_BODIES, &consultation->job);
            return true;
        }
    } else if (consultation->upstream != NULL) {
        add_body(&consultation->job, NULL);
        if (send_question(consultation, problem))
            return true;
    }
    release(consultation);
    return false;
}
