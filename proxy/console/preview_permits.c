/* Previews of the acts that change what agents are permitted, and leave the graph alone. */
#include "proxy/console/previews.h"

#include "proxy/console/conditions.h"
#include "proxy/intent/trust.h"
#include "proxy/run/intents.h"
#include "proxy/run/members.h"
#include "proxy/run/succession.h"
#include "proxy/run/tokens.h"

const char *preview_renewal(struct preview *preview)
{
    const struct intent *intent = intent_of(intents_of(preview->run), preview->agent);

    if (intent == NULL || intent->contract.status != CONTRACT_VIOLATED) {
        lines_add(preview->lines, LINE_TEXT, "It has no contract that is violated.");
        return NULL;
    }
    lines_add(preview->lines, LINE_TEXT, "It gets a new contract on the same terms, for: %s",
              intent->terms.purpose);
    lines_add(preview->lines, LINE_NOTE,
              "Its count of violations starts afresh, and approvals that it has not used are "
              "dropped. Its trust stays as it is.");
    conditions_warn(preview->lines, preview->run, preview->agent, REMEDY_CONTRACT);
    return "renew";
}

const char *preview_reset(struct preview *preview)
{
    const struct intents *intents = intents_of(preview->run);
    const struct intent *intent = intent_of(intents, preview->agent);

    if (intent == NULL || !intent->sensor.capped) {
        lines_add(preview->lines, LINE_TEXT, "Its tier is not capped.");
        return NULL;
    }
    struct intent after = *intent;

    after.sensor.capped = false;
    lines_add(preview->lines, LINE_TEXT,
              "This lifts the cap, and gives no trust back. Its tier is then %s, and rises as its "
              "stress wears off.",
              tier_names[trust_of(&intents->rules, &after, journal_clock_ms()).tier]);
    conditions_warn(preview->lines, preview->run, preview->agent, REMEDY_RESET);
    return "reset";
}

const char *preview_token(struct preview *preview)
{
    if (!member_can_have(preview->run, preview->agent, "a token", preview->problem))
        return NULL;
    lines_add(preview->lines, LINE_TEXT,
              "It gets a new token, which is shown to you once. You have to give it to the agent.");
    if (tokens_agent_is_revoked(preview->run, preview->agent))
        lines_add(preview->lines, LINE_WARNING,
                  "The old token stays revoked, but the agent's replies pass again, and so may "
                  "messages that it left in inboxes.");
    else
        lines_add(preview->lines, LINE_WARNING, "The token that it has now stops working at once.");
    conditions_warn(preview->lines, preview->run, preview->agent, REMEDY_TOKEN);
    return "token";
}

static bool has_pending_hold(const struct intents *intents)
{
    const int64_t now = journal_clock_ms();
    const struct hold *hold = TAILQ_FIRST(&intents->holds);

    while (hold != NULL && hold_status(intents, hold, now) != HOLD_PENDING)
        hold = TAILQ_NEXT(hold, link);
    return hold != NULL;
}

const char *preview_seal(struct preview *preview)
{
    const struct run *run = preview->run;

    if (run_is_superseded(run)) {
        lines_add(preview->lines, LINE_WARNING,
                  "This run is sealed already, but its team goes on in %s.", run_successor_id(run));
        return NULL;
    }
    if (run_row(run)->sealed) {
        lines_add(preview->lines, LINE_TEXT, "This run is sealed already.");
        return NULL;
    }
    lines_add(preview->lines, LINE_TEXT,
              "This ends the run for good. Every agent is stopped, and messages that wait in "
              "inboxes are discarded.");
    if (has_pending_hold(intents_of(run)))
        lines_add(preview->lines, LINE_WARNING,
                  "Some actions still wait for a person, and can then never be approved.");
    return "seal";
}
