/* `cordon status`: what someone on call needs to know of a run. */
#include "proxy/cli/print.h"
#include "proxy/cli/target.h"

#include <inttypes.h>

static const struct flag flags[] = {TARGET_FLAGS, {0}};

/* Words one item of a list. */
typedef void item_writer(struct buf *out, const cJSON *item, const cJSON *state);

static void write_agent(struct buf *out, const cJSON *item, const cJSON *state)
{
    const char *name = cJSON_IsString(item) ? item->valuestring : "";

    buf_add_text(out, name);
    if (strcmp(name, remote_text(state, "principal")) == 0)
        buf_add_text(out, " (principal)");
    if (remote_lists(state, "stores", name))
        buf_add_text(out, " (store)");
}

static void write_exposure(struct buf *out, const cJSON *step, const cJSON *state)
{
    buf_printf(out, "%s by %s at entry %" PRId64, remote_text(step, "agent"),
               remote_text(step, "via"), remote_number(step, "seq"));
    if (strcmp(remote_text(step, "runId"), remote_text(state, "runId")) != 0)
        buf_printf(out, " of %s", remote_text(step, "runId"));
}

static void write_hold(struct buf *out, const cJSON *hold, const cJSON *state)
{
    const char *tool = remote_text(remote_member(hold, "subject"), "tool");

    (void)state;
    buf_printf(out, "%" PRId64 ": %s%s%s (%s), since %s", remote_number(hold, "id"),
               remote_text(hold, "agent"), tool[0] != '\0' ? " calls " : "", tool,
               remote_text(hold, "kind"), remote_text(hold, "since"));
}

static void write_outage(struct buf *out, const cJSON *outage, const cJSON *state)
{
    (void)state;
    buf_printf(out, "the %s has failed %s, at entry %" PRId64, remote_text(outage, "source"),
               strcmp(remote_text(outage, "failurePosture"), "fail_open") == 0 ? "open" : "closed",
               remote_number(outage, "seq"));
}

static void write_withdrawal(struct buf *out, const cJSON *withdrawal, const cJSON *state)
{
    (void)state;
    buf_printf(out, "%s, at entry %" PRId64 ": %s", remote_text(withdrawal, "claim"),
               remote_number(withdrawal, "seq"), remote_text(withdrawal, "why"));
}

static const struct section {
    const char *title;
    const char *member;
    item_writer *write;
    bool is_rare;       /* It is left out while it is empty. */
    const char *absent; /* What it means that the state has no such member. */
} sections[] = {
    {"Isolated", "isolated", write_agent, false, NULL},
    {"Suspended", "suspended", write_agent, true, NULL},
    {"Revoked", "revoked", write_agent, true, NULL},
    {"Exposed", "exposed", write_exposure, false, "not followed in this run"},
    {"Holds", "holds", write_hold, false, "not shown to an auditor"},
    {"Outages", "outages", write_outage, false, NULL},
    {"Withdrawn", "claimsWithdrawn", write_withdrawal, false, NULL},
};

static void print_row(const char *title, struct buf *text)
{
    print_text(stdout, "%-10s %s", title, buf_text(text));
    buf_free(text);
}

static void print_section(const struct section *section, const cJSON *state)
{
    const cJSON *items = remote_member(state, section->member);
    struct buf text = {0};
    const cJSON *item;

    cJSON_ArrayForEach (item, items) {
        section->write(&text, item, state);
        print_row(item == items->child ? section->title : "", &text);
    }
    if (cJSON_GetArraySize(items) == 0 && !section->is_rare) {
        buf_add_text(&text, items == NULL && section->absent != NULL ? section->absent : "none");
        print_row(section->title, &text);
    }
}

static void print_failing_endpoints(const cJSON *state)
{
    const cJSON *endpoints = remote_member(state, "alerts"), *endpoint;
    struct buf text = {0};

    cJSON_ArrayForEach (endpoint, endpoints) {
        if (remote_number(endpoint, "failures") == 0)
            continue;
        buf_printf(&text, "endpoint %" PRId64 " is failing, with %" PRId64 " pending: %s",
                   remote_number(endpoint, "endpoint"), remote_number(endpoint, "pending"),
                   remote_text(endpoint, "error"));
        print_row("Alerts", &text);
    }
}

static void print_state(const cJSON *state, const char *url)
{
    const cJSON *agents = remote_member(state, "agents");
    const int64_t entries = remote_number(state, "entries");
    struct buf text = {0};
    const cJSON *agent;

    buf_add_text(&text, remote_text(state, "runId"));
    if (remote_text(state, "alias")[0] != '\0')
        buf_printf(&text, " (%s)", remote_text(state, "alias"));
    buf_printf(&text, " at %s", url);
    print_row("Run", &text);
    buf_printf(&text, "%s, %s, %" PRId64 " %s",
               cJSON_IsTrue(remote_member(state, "sealed")) ? "sealed" : "open",
               remote_text(state, "enforcement"), entries, entries == 1 ? "entry" : "entries");
    if (remote_text(state, "successor")[0] != '\0')
        buf_printf(&text, "; the team goes on in %s", remote_text(state, "successor"));
    print_row("State", &text);
    cJSON_ArrayForEach (agent, agents) {
        buf_add_text(&text, agent != agents->child ? ", " : "");
        write_agent(&text, agent, state);
    }
    print_row("Agents", &text);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        print_section(&sections[i], state);
    print_failing_endpoints(state);
}

/* An auditor may read the state, but not the holds. */
static bool add_holds(struct target *target, cJSON *state)
{
    if (!target_try(target, (struct remote_request){"GET", .path = "/holds"}))
        return target->answer.status == 403 || target_complain(target, &target->answer);
    cJSON_AddItemToObjectCS(state, "holds",
                            cJSON_DetachItemFromObjectCaseSensitive(target->answer.json, "holds"));
    return true;
}

static bool show(struct target *target)
{
    cJSON *state = target_get(target, "");
    const bool ok = state != NULL && add_holds(target, state);

    if (ok && target_options.json)
        print_json(state);
    else if (ok)
        print_state(state, target->remote.url);
    cJSON_Delete(state);
    return ok;
}

static int run(void)
{
    return target_run(show);
}

const struct command status_command = {
    .name = "status",
    .summary = "Show who is isolated or exposed, and what waits or has failed",
    .flags = flags,
    .makes_requests = true,
    .run = run,
};
