#include "proxy/relay/consultation.h"

#include "proxy/http/buffered.h"
#include "proxy/http/request.h"

#include <stdlib.h>

struct consultation {
    struct consultation_plan plan;
    struct fetch fetch;
    struct buf question;
    size_t buffered;
};

static void answered(struct fetch *fetch)
{
    struct consultation *consultation = CONTAINER_OF(fetch, struct consultation, fetch);
    const struct consultation_plan *plan = &consultation->plan;
    bool own_fault = problem_cause(&fetch->problem) == CAUSE_PROXY;

    if (!own_fault)
        plan->take(plan->run, fetch, plan->context);
    plan->done(plan->owner, own_fault ? &fetch->problem : NULL);
    fetch_end(fetch);
    buffered_hold(&consultation->buffered, 0);
    buf_free(&consultation->question);
    free(consultation);
}

bool consultation_start(const struct consultation_plan *plan, struct buf *question,
                        struct problem *problem)
{
    struct consultation *consultation =
        buffered_fits(question->len, problem) ? calloc(1, sizeof *consultation) : NULL;
    const struct buf url = {.data = plan->upstream->url};
    struct fetch *fetch;

    if (consultation == NULL) {
        problem_no_memory(problem);
        buf_free(question);
        return false;
    }
    consultation->plan = *plan;
    consultation->question = *question;
    buffered_hold(&consultation->buffered, question->len);
    fetch = &consultation->fetch;
    upstream_authorize(plan->upstream, fetch);
    fetch_add_header(fetch, "Content-Type", JSON_MEDIA_TYPE);
    fetch_add_header(fetch, "Cordon-Run", run_id(plan->run));
    fetch_start(fetch, &(struct fetch_plan){"POST", &url, &consultation->question,
                                            plan->upstream->timeout_ms, answered, NULL});
    return true;
}
