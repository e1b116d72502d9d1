#include "proxy/flow/violations.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/flow/lineage.h"
#include "proxy/intent/holds.h"
#include "proxy/run/intents.h"

/* A look-alike letter or a control character must show for what it is. */
static void emit_destination(struct buf *out, struct span value)
{
    struct buf text = {0};

    for (size_t i = 0; i < value.len; i++) {
        const unsigned char byte = (unsigned char)value.at[i];

        if (byte >= ' ' && byte < 0x7F)
            buf_add(&text, &byte, 1);
        else
            buf_printf(&text, "%%%02X", byte);
    }
    emit_string(out, NULL, buf_text(&text));
    out->failed |= text.failed;
    buf_free(&text);
}

static void emit_members(struct buf *out, const struct run *run, const struct violation *violation)
{
    const struct call_reading *reading = violation->reading;
    char tool[ENTRY_TEXT_MAX + 1];
    struct span value;

    emit_string(out, "tool", text_for_journal(violation->tool, tool));
    emit_string(out, "cause", reading->flaw != NULL ? reading->flaw : "unvouched_destination");
    emit_open(out, "destinations", '[');
    for (size_t at = 0; destinations_next_in_doubt(&reading->destinations, &at, &value);)
        emit_destination(out, value);
    emit_close(out, ']');
    exposure_emit_path(out, "path", run, violation->agent);
}

int64_t violation_hold(struct run *run, const struct violation *violation)
{
    const struct hold model = {
        .kind = HOLD_FLOW, .agent = violation->agent, .identity = violation->reading->identity};
    const int64_t now = journal_clock_ms();
    struct buf subject = {0};

    holds_sweep(intents_of(run), violation->agent, now);
    emit_open(&subject, NULL, '{');
    emit_members(&subject, run, violation);
    emit_close(&subject, '}');
    return holds_open(intents_of(run), model, &subject, now);
}

void violation_record(struct run *run, const struct violation *violation, int64_t seq, bool passed)
{
    struct buf record = {0};

    emit_open(&record, NULL, '{');
    emit_int(&record, "seq", seq);
    emit_string(&record, "agent", run_agent_name(run, violation->agent));
    emit_bool(&record, "passed", passed);
    emit_members(&record, run, violation);
    emit_close(&record, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_VIOLATION, "", seq}, &record);
}
