#include "proxy/relay/consult/consultation.h"

#include "proxy/http/buffered.h"
#include "proxy/http/request.h"

#include <stdlib.h>

struct consultation {
    struct question question;
    const struct service *service;
    struct fetch fetch;
    struct buf text;
    struct charge charge;
};

static void answered(struct fetch *fetch)
{
    struct consultation *consultation = CONTAINER_OF(fetch, struct consultation, fetch);
    const struct question *question = &consultation->question;
    bool own_fault = problem_cause(&fetch->problem) == CAUSE_PROXY;

    if (!own_fault)
        consultation->service->take(question, fetch);
    question->done(question->owner, own_fault ? &fetch->problem : NULL);
    fetch_end(fetch);
    buffered_release(&consultation->charge);
    buf_free(&consultation->text);
    free(consultation);
}

bool consultation_start(const struct question *question, const struct judgement *judgement,
                        struct problem *problem)
{
    static const struct service *const services[] = {
        [JUDGED_ASK_INSPECTOR] = &inspection,
        [JUDGED_PROBE_INSPECTOR] = &inspector_probe,
        [JUDGED_ASK_EVALUATOR] = &evaluation,
    };
    const struct service *service = services[judgement->kind];
    struct buf text = {0};
    const struct upstream *upstream = service->ask(question, &text);
    struct charge charge = {0};
    struct consultation *consultation;
    struct fetch *fetch;

    if (upstream == NULL)
        return false;
    if (!buffered_take(&charge, question->account, text.len, problem) ||
        (consultation = calloc(1, sizeof *consultation)) == NULL) {
        problem_no_memory(problem);
        buffered_release(&charge);
        buf_free(&text);
        return false;
    }
    consultation->question = *question;
    consultation->service = service;
    consultation->text = text;
    consultation->charge = charge;
    fetch = &consultation->fetch;
    fetch_charge(fetch, question->account, NULL);
    upstream_authorize(upstream, fetch);
    fetch_add_header(fetch, "Content-Type", JSON_MEDIA_TYPE);
    fetch_add_header(fetch, "Cordon-Run", run_id(question->run));
    fetch_start(fetch,
                &(struct fetch_plan){"POST", &(struct buf){.data = upstream->url},
                                     &consultation->text, upstream->timeout_ms, answered, NULL});
    return true;
}
