#include "proxy/alert/wording.h"

#include "proxy/intent/recorder.h"
#include "verifier/base/emit.h"

#include <inttypes.h>

#define ZERO_WIDTH_SPACE "\u200b"
#define BACKTICK_LOOKALIKE "\u02cb"

/* A name goes between backticks, where Markdown does nothing. Slack reads its three special
 * characters even there, and some chat programs find mentions and links anywhere. */
static void add_name(struct buf *out, const char *name)
{
    buf_add_text(out, "`");
    for (const char *at = name; *at != '\0'; at++) {
        if (*at == '&')
            buf_add_text(out, "&amp;");
        else if (*at == '<')
            buf_add_text(out, "&lt;");
        else if (*at == '>')
            buf_add_text(out, "&gt;");
        else if (*at == '`')
            buf_add_text(out, BACKTICK_LOOKALIKE);
        else
            buf_add(out, at, 1);
        if (*at == '@' || (*at == ']' && at[1] == '(') || (*at == ':' && at[1] == '/'))
            buf_add_text(out, ZERO_WIDTH_SPACE);
    }
    buf_add_text(out, "`");
}

/* As in "Agents `a`, `b` and others". `lead` ends in the singular noun. */
static void add_agents(struct buf *out, const char *lead, const struct alert *alert)
{
    buf_printf(out, "%s%s ", lead, alert->agent_count > 1 ? "s" : "");
    for (size_t i = 0; i < alert->agent_count; i++) {
        if (i > 0)
            buf_add_text(out,
                         i + 1 < alert->agent_count || alert->has_more_agents ? ", " : " and ");
        add_name(out, alert->agents[i]);
    }
    if (alert->has_more_agents)
        buf_add_text(out, " and others");
}

static void add_event(struct buf *out, const struct alert *alert)
{
    if (alert->agent_count > 0)
        add_agents(out, "Agent", alert);
    if (alert->type == ALERT_ISOLATION)
        buf_printf(out, " was isolated by a %s", alert->what);
    else if (alert->type == ALERT_RESTORATION)
        buf_printf(out, " was restored by a %s, and can send again", alert->what);
    else if (alert->type == ALERT_HOLD)
        buf_printf(out, " waits for a person to answer %s hold %" PRId64, alert->what, alert->hold);
    else if (alert->type == ALERT_OUTAGE)
        buf_printf(out, "The %s's outage began, and it fails %s", alert->what,
                   strcmp(alert->detail, "fail_open") == 0 ? "open" : "closed");
    else
        buf_printf(out, "The claim %s was withdrawn, because %s", alert->what, alert->detail);
}

static void add_summary(struct buf *out, const struct alert *alert)
{
    static const char *const plurals[ALERT_TYPE_COUNT] = {
        "isolations", "restorations", "holds", "outages of the defence", "withdrawn claims"};

    buf_printf(out, "There were %" PRId64 " %s", alert->count, plurals[alert->type]);
    if (alert->agent_count > 0)
        add_agents(out, " of agent", alert);
}

static void add_place(struct buf *out, const struct alert *alert)
{
    buf_add_text(out, " (");
    if (alert->alias[0] != '\0') {
        buf_add_text(out, "team ");
        add_name(out, alert->alias);
        buf_add_text(out, ", ");
    }
    buf_add_text(out, alert->advisory ? "advisory run " : "run ");
    add_name(out, alert->run_id);
    buf_printf(out, ", %sentry %" PRId64 ").", alert->count > 1 ? "up to " : "", alert->seq);
}

void alert_write_body(struct buf *out, const struct alert *alert)
{
    char time[TIMESTAMP_SIZE];
    struct buf text = {0};

    (alert->count == 1 ? add_event : add_summary)(&text, alert);
    add_place(&text, alert);
    emit_open(out, NULL, '{');
    emit_string(out, "text", buf_text(&text));
    emit_string(out, "type", alert_type_names[alert->type]);
    emit_string(out, "timestamp", timestamp_format(alert->at, time));
    alert_emit_data(out, alert);
    emit_close(out, '}');
    out->failed |= text.failed;
    buf_free(&text);
}
