/* What a person did about an alert. */
#include "proxy/base/text.h"
#include "proxy/defence/draft.h"

enum {
    CLOCK_SKEW_SECONDS = 5
};

void draft_responder(struct draft *draft, const cJSON *body, struct entry *response)
{
    const struct input in = draft->in;
    const int64_t now = draft->entry.at;

    response->event = EVENT_RESPONSE;
    response->at = now;
    response->alert_at = input_time(in, input_get(body, "alertAt"), now);
    /* A defence whose clock runs a little ahead must still be able to act. */
    response->acted_at =
        input_time(in, input_get(body, "actedAt"),
                   response->alert_at > now && response->alert_at <= now + CLOCK_SKEW_SECONDS
                       ? response->alert_at
                       : now);
    response->authority =
        text_for_journal(input_string(in, input_get(body, "authority"), ""), draft->authority);
    response->reason =
        text_for_journal(input_string(in, input_get(body, "reason"), ""), draft->reason);
}

void draft_response(struct draft *draft, const cJSON *body)
{
    draft->entry.decision =
        input_word(draft->in, input_need(draft->in, body, "decision"), response_decision_names, 0);
    if (draft->entry.decision != RESPONSE_ACT && input_get(body, "actedAt") != NULL)
        problem_set(draft->in.problem, PROBLEM_MALFORMED,
                    "actedAt goes with the decision act only");
    draft_responder(draft, body, &draft->entry);
}
