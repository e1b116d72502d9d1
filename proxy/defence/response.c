/* What a person did about an alert. */
#include "proxy/base/text.h"
#include "proxy/defence/event.h"
#include "proxy/run/acts.h"

enum {
    CLOCK_SKEW_SECONDS = 5
};

void defence_read_responder(struct defence_event *event, const cJSON *body, struct entry *response)
{
    const struct input in = event->in;
    const int64_t now = event->entry.at;

    response->event = EVENT_RESPONSE;
    response->at = now;
    response->alert_at = input_time(in, input_get(body, "alertAt"), now);
    /* A defence whose clock runs a little ahead must still be able to act. */
    response->acted_at =
        input_time(in, input_get(body, "actedAt"),
                   response->alert_at > now && response->alert_at <= now + CLOCK_SKEW_SECONDS
                       ? response->alert_at
                       : now);
    response->authority = act_write_authority(in, event->run, event->by, body, event->authority);
    if (response->authority == NULL)
        response->authority = "";
    response->reason =
        text_for_journal(input_string(in, input_get(body, "reason"), ""), event->reason);
}

void defence_read_response(struct defence_event *event, const cJSON *body)
{
    event->entry.decision =
        input_word(event->in, input_need(event->in, body, "decision"), response_decision_names, 0);
    if (event->entry.decision != RESPONSE_ACT && input_get(body, "actedAt") != NULL)
        problem_set(event->in.problem, PROBLEM_MALFORMED,
                    "actedAt goes with the decision act only");
    defence_read_responder(event, body, &event->entry);
}
