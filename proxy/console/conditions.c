#include "proxy/console/conditions.h"

#include "journal/emit.h"
#include "proxy/console/lines.h"
#include "proxy/flow/lineage.h"
#include "proxy/intent/ruling.h"
#include "proxy/intent/trust.h"
#include "proxy/run/fallback_cuts.h"
#include "proxy/run/intents.h"
#include "proxy/run/isolation.h"
#include "proxy/run/members.h"
#include "proxy/run/monitors.h"
#include "proxy/run/tokens.h"
#include "proxy/run/usage.h"

struct subject {
    const struct run *run;
    uint32_t agent;
    const struct intent *intent; /* Or NULL. */
    enum tier tier;
    int64_t now;
};

/* Whether the subject is in the condition. If so, it adds what that means and what ends it. */
typedef bool condition(const struct subject *subject, struct buf *text);

static bool say(struct buf *text, bool applies, const char *words)
{
    if (applies)
        buf_add_text(text, words);
    return applies;
}

static bool is_advisory(const struct subject *subject)
{
    return !run_header(subject->run)->enforced;
}

static bool is_isolated(const struct subject *subject, struct buf *text)
{
    const struct isolation *isolation = isolation_of(subject->run, subject->agent);

    if (!run_isolates(subject->run, subject->agent) || isolation->collateral)
        return false;
    if (member_is_store(subject->run, subject->agent))
        buf_add_text(text, "The store is in quarantine, so no agent may read from it.");
    else if (is_advisory(subject))
        buf_add_text(text, "It may call no tool. The run is advisory, so its messages still pass.");
    else
        buf_add_text(text, "It has no outgoing edge, so it can send nothing and call no tool.");
    say(text, !isolation->pinned, " It is not pinned, so the defence can bring it back.");
    return true;
}

static bool is_stranded(const struct subject *subject, struct buf *text)
{
    if (!run_isolates(subject->run, subject->agent) ||
        !isolation_of(subject->run, subject->agent)->collateral)
        return false;
    buf_add_text(text, "No one isolated it: those that it could send to are cut off. It may call "
                       "no tool, but it still receives. ");
    buf_add_text(text, run_claims(subject->run)[CLAIM_RESTORATION_GATED]
                           ? "In this run it too comes back only on evidence."
                           : "It returns with the first of them, unless you isolate it.");
    return true;
}

static bool is_suspended(const struct subject *subject, struct buf *text)
{
    if (!intents_suspend(intents_of(subject->run), subject->agent))
        return false;
    buf_printf(text,
               "%s, so each of its actions is refused. Only a restoration on evidence ends that.",
               subject->intent->contract.status == CONTRACT_SUSPENDED
                   ? "Its swarm was suspended"
                   : "Its stress reached emergency level 3");
    return true;
}

static bool is_violated(const struct subject *subject, struct buf *text)
{
    return say(text,
               subject->intent != NULL && subject->intent->contract.status == CONTRACT_VIOLATED,
               "Too many of its actions were outside its intent, so each is now refused, until it "
               "has a new contract.");
}

static bool is_vetoed(const struct subject *subject, struct buf *text)
{
    return say(text,
               subject->intent != NULL && subject->intent->contract.vetoed &&
                   subject->intent->contract.status == CONTRACT_BOUND,
               "One action lay so far outside its intent that all later ones are refused. Only a "
               "restoration on evidence ends that.");
}

static void add_recovery(const struct subject *subject, struct buf *text)
{
    const int64_t at =
        trust_rises_at(&intents_of(subject->run)->rules, subject->intent, subject->now);

    if (at == TRUST_NEVER_RISES) {
        buf_add_text(text, " Time alone will not raise it from there.");
        return;
    }
    buf_add_text(text, " If it keeps to its intent, it rises a tier by itself at ");
    lines_write_time(text, at);
    buf_add_text(text, ". A restoration on evidence clears its stress at once.");
}

/* The tier that it would have with no stress. */
static enum tier tier_at_rest(const struct subject *subject)
{
    struct intent rested = *subject->intent;

    rested.sensor.stress = 0;
    return trust_of(&intents_of(subject->run)->rules, &rested, subject->now).tier;
}

static bool cannot_wake(const struct subject *subject, struct buf *text)
{
    return say(text, subject->tier == TIER_HIBERNATION && tier_at_rest(subject) == TIER_HIBERNATION,
               "Its intent gives it so little trust that all but its heartbeats are refused. Only "
               "an intent with a higher e_base or a lower r0 ends that.");
}

static bool hibernates(const struct subject *subject, struct buf *text)
{
    if (!say(text, subject->tier == TIER_HIBERNATION && tier_at_rest(subject) != TIER_HIBERNATION,
             "Its trust is so low that all but its heartbeats are refused."))
        return false;
    add_recovery(subject, text);
    return true;
}

static bool only_observes(const struct subject *subject, struct buf *text)
{
    if (!say(text, subject->tier == TIER_OBSERVER,
             "Its trust allows only heartbeats, log writes and reads of what is public."))
        return false;
    if (!subject->intent->sensor.capped)
        add_recovery(subject, text);
    return true;
}

static bool is_capped(const struct subject *subject, struct buf *text)
{
    return say(
        text, subject->intent != NULL && subject->intent->sensor.capped,
        "Since an emergency, it can be no more than an observer until a person lifts the cap.");
}

static bool is_revoked(const struct subject *subject, struct buf *text)
{
    return say(text, tokens_agent_is_revoked(subject->run, subject->agent),
               "All that it sends or calls is refused, until it has a new token.");
}

static bool has_spent_budget(const struct subject *subject, struct buf *text)
{
    static const char *const names[RESOURCE_COUNT] = {"messages", "bytes", "tool calls"};

    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        int64_t cost[RESOURCE_COUNT] = {0};

        cost[resource] = 1;
        if (!usage_affords(subject->run, subject->agent, cost))
            buf_printf(text, "It has spent its budget of %s. ", names[resource]);
    }
    return say(text, text->len > 0, "Only a new policy gives it more.");
}

static bool has_outage(const struct subject *subject, struct buf *text, bool closed)
{
    static const char *const words[MONITOR_COUNT] = {
        "The inspector does not answer, and the outage ends when it does. ",
        "The defence sends no heartbeat, and the outage ends with its next one. "};

    for (enum monitor monitor = 0; monitor < MONITOR_COUNT; monitor++)
        say(text,
            monitor_has_outage(subject->run, monitor) &&
                monitor_blocks_traffic(subject->run, monitor) == closed,
            words[monitor]);
    return say(text, text->len > 0,
               closed ? "Until then every message and tool call is refused."
                      : "Until then messages pass without the defence.");
}

static bool is_stopped_by_outage(const struct subject *subject, struct buf *text)
{
    return has_outage(subject, text, true);
}

static bool is_undefended(const struct subject *subject, struct buf *text)
{
    return has_outage(subject, text, false);
}

static bool lost_edges_to_fallback(const struct subject *subject, struct buf *text)
{
    const struct graph *cuts = fallback_cuts_of(subject->run);
    struct graph own = {0};

    for (size_t i = 0; i < cuts->count; i++) {
        if (cuts->edges[i].from == subject->agent || cuts->edges[i].to == subject->agent)
            graph_add(&own, cuts->edges[i]);
    }
    if (say(text, own.count > 0, "When the defence failed, a fallback cut ")) {
        lines_list_edges(text, &own, run_names(subject->run));
        buf_add_text(text, ". The graph does not come back by itself.");
    }
    text->failed |= own.failed;
    graph_free(&own);
    return text->len > 0;
}

static bool waits_for_person(const struct subject *subject, struct buf *text)
{
    const struct intents *intents = intents_of(subject->run);
    const struct hold *hold;
    size_t count = 0;

    if (run_row(subject->run)->sealed)
        return false;
    TAILQ_FOREACH (hold, &intents->holds, link)
        count += hold->agent == subject->agent &&
                 hold_status(intents, hold, subject->now) == HOLD_PENDING;
    if (count > 0)
        buf_printf(text, "%zu of its holds %s for a person.", count, count == 1 ? "waits" : "wait");
    return count > 0;
}

static bool is_exposed(const struct subject *subject, struct buf *text)
{
    return say(text, exposure_of(subject->run, subject->agent) != 0,
               "Untrusted data may have got to it. Only a restart clears that.");
}

static const struct {
    condition *applies;
    const char *code;
    const char *label;
    bool stops;           /* It refuses all or nearly all that the agent does. */
    const char *way_back; /* The preview of the act that ends it, or NULL. */
    unsigned remedies;
} conditions[] = {
    {is_isolated, "isolated", "Isolated", true, "restore", REMEDY_EDGES},
    {is_stranded, "stranded", "Lost its last edge", true, "restore", REMEDY_EDGES},
    {is_suspended, "suspended", "Suspended", true, "restore", REMEDY_ADMISSION},
    {is_revoked, "revoked", "Token revoked", true, "token", REMEDY_TOKEN},
    {is_violated, "violated", "Contract violated", true, "renew",
     REMEDY_ADMISSION | REMEDY_CONTRACT},
    {is_vetoed, "vetoed", "Vetoed", true, "readmit", REMEDY_ADMISSION},
    {hibernates, "hibernation", "In hibernation", true, "readmit", REMEDY_ADMISSION},
    {cannot_wake, "hibernation", "In hibernation", true, NULL, REMEDY_NONE},
    {is_stopped_by_outage, "outage", "Stopped by an outage", true, NULL, REMEDY_NONE},
    {is_undefended, "undefended", "Undefended", false, NULL, REMEDY_NONE},
    {only_observes, "observer", "Observer only", false, NULL, REMEDY_NONE},
    {is_capped, "capped", "Tier capped", false, "reset", REMEDY_RESET},
    {has_spent_budget, "budget", "Budget spent", false, NULL, REMEDY_NONE},
    {lost_edges_to_fallback, "fallback", "Edges cut by a fallback", false, "reconnect",
     REMEDY_NONE},
    {waits_for_person, "held", "Waiting for a person", false, NULL, REMEDY_NONE},
    {is_exposed, "exposed", "Exposed", false, NULL, REMEDY_NONE},
};

static struct subject subject_of(const struct run *run, uint32_t agent)
{
    const struct intents *intents = intents_of(run);
    struct subject subject = {run, agent, intent_of(intents, agent), .now = journal_clock_ms()};

    if (subject.intent != NULL)
        subject.tier = trust_of(&intents->rules, subject.intent, subject.now).tier;
    return subject;
}

void conditions_emit(struct buf *out, const struct run *run, uint32_t agent)
{
    const struct subject subject = subject_of(run, agent);
    const bool is_open = run_is_open(run, &(struct problem){0});

    emit_open(out, "conditions", '[');
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        struct buf text = {0};

        if (conditions[i].applies(&subject, &text)) {
            emit_open(out, NULL, '{');
            emit_string(out, "code", conditions[i].code);
            emit_string(out, "label", conditions[i].label);
            emit_bool(out, "stops", conditions[i].stops);
            emit_string(out, "text", buf_text(&text));
            emit_string(out, "wayBack", is_open ? conditions[i].way_back : NULL);
            emit_close(out, '}');
        }
        out->failed |= text.failed;
        buf_free(&text);
    }
    emit_close(out, ']');
    emit_bool(out, "canIsolate", is_open && !isolation_of(run, agent)->pinned_inbound);
}

size_t conditions_warn(struct buf *lines, const struct run *run, uint32_t agent, unsigned remedies)
{
    const struct subject subject = subject_of(run, agent);
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        struct buf text = {0};

        if (conditions[i].stops && (conditions[i].remedies & remedies) == 0 &&
            conditions[i].applies(&subject, &text)) {
            lines_add(lines, LINE_WARNING, "%s is still stopped. %s: %s",
                      run_agent_name(run, agent), conditions[i].label, buf_text(&text));
            count++;
        }
        lines->failed |= text.failed;
        buf_free(&text);
    }
    return count;
}
