#include "proxy/relay/consult/consultation.h"

#include "journal/emit.h"
#include "proxy/http/buffered.h"
#include "proxy/http/request.h"
#include "proxy/relay/consult/search.h"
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

    if (!own_fault)
        consultation->service->take(question, fetch);
    question->done(question->owner, own_fault ? &fetch->problem : NULL);
    release(consultation);
}

/* False with a problem. */
static bool send_question(struct consultation *consultation, struct problem *problem)
{
    const struct question *question = &consultation->question;
    const struct upstream *upstream = consultation->upstream;
    struct fetch *fetch = &consultation->fetch;

    if (!buffered_take(&consultation->charge, question->account, consultation->text.len, problem))
        return false;
    fetch_charge(fetch, question->account, NULL);
    upstream_authorize(upstream, fetch);
    fetch_add_header(fetch, "Content-Type", JSON_MEDIA_TYPE);
    fetch_add_header(fetch, "Cordon-Run", run_id(question->run));
    fetch_start(fetch, &(struct fetch_plan){"POST", &(struct buf){.data = upstream->url},
                                            &consultation->text, upstream->timeout_ms, answered,
                                            NULL, .repeatable = true});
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
