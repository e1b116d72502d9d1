#include "verifier/evidence/explain_log.h"

#include "verifier/base/instant.h"
#include "verifier/base/quote.h"

#include <inttypes.h>

static void tell_cosigners(struct facts *facts, const char *label, const struct log_head *head)
{
    char time[INSTANT_TEXT_SIZE];

    for (size_t i = 0; i < head->cosigner_count; i++) {
        const struct cosigner *cosigner = &head->cosigners[i];

        facts_tell(facts, i == 0 ? label : "", "%s cosigned %" PRIu64 " leaves at %s",
                   quote_text(cosigner->name).text, head->size,
                   instant_format(cosigner->time, time));
        emit_string(facts_values(facts), "witness", cosigner->name);
        emit_instant(facts_values(facts), "time", cosigner->time);
    }
}

void explain_no_witness(struct facts *facts)
{
    facts_warn(facts, "witness",
               "NONE WAS DEMANDED: the operator could show others a different log");
}

static void tell_witnesses(struct facts *facts, const struct log_head *head)
{
    if (head->cosigner_count == 0)
        explain_no_witness(facts);
    tell_cosigners(facts, "witness", head);
}

static void add_head_values(struct facts *facts, const struct log_head *head)
{
    emit_string(facts_values(facts), "origin", head->origin);
    emit_int(facts_values(facts), "leaves", (int64_t)head->size);
}

static void tell_proof(struct facts *facts, const struct vouching *vouching)
{
    const struct leaf *leaf = &vouching->proof.leaf;

    facts_tell(facts, "log", "leaf %" PRIu64 " (%s) of the %" PRIu64 " in %s",
               vouching->proof.index, leaf_event_name(leaf->event), vouching->head.size,
               vouching->head.origin);
    add_head_values(facts, &vouching->head);
    emit_int(facts_values(facts), "index", (int64_t)vouching->proof.index);
    emit_string(facts_values(facts), "event", leaf_event_name(leaf->event));
    tell_witnesses(facts, &vouching->head);
}

static void tell_whole_log(struct facts *facts, const struct log_check *log)
{
    facts_tell(facts, "whole log",
               "the export fits all %zu leaves of this run, among the first %" PRIu64,
               log->leaf_count, log->file.head.size);
    add_head_values(facts, &log->file.head);
    tell_cosigners(facts, "", &log->file.head);
}

static void warn_of_found(struct facts *facts, int64_t when, uint64_t entries)
{
    char time[INSTANT_TEXT_SIZE];

    facts_warn(facts, "warning",
               "THE RUN IS OLDER THAN THE LOG: its first %" PRIu64
               " entries could have been rewritten until %s",
               entries, instant_format(when, time));
}

void explain_use(struct facts *facts, const char *run_id, uint64_t use, uint64_t uses)
{
    if (use <= 1 && uses <= 1)
        return;
    facts_warn(facts, "warning",
               "THE ID WAS USED AGAIN: this is run %" PRIu64 " of %s%" PRIu64
               " that were called %s",
               use, uses > 0 ? "" : "at least ", uses > 0 ? uses : use, run_id);
    emit_int(facts_values(facts), "use", (int64_t)use);
}

static void warn_of_past(struct facts *facts, const struct vouching *vouching)
{
    const struct leaf *leaf = &vouching->proof.leaf;
    const struct log_check *log = &vouching->log;

    explain_use(facts, leaf->run_id, leaf->use, vouching->has_log ? log->most_uses : 0);
    if (vouching->has_log && log->run.found)
        warn_of_found(facts, log->run.start_time, log->run.start_entries);
    else if (leaf->event == LEAF_FOUND)
        warn_of_found(facts, leaf->time, leaf->entries);
}

static void tell_timestamp(struct facts *facts, const struct audit *audit)
{
    const struct timestamp *timestamp = &audit->vouching.timestamp;
    char time[INSTANT_TEXT_SIZE], last[INSTANT_TEXT_SIZE];

    if (audit->vouching.has_timestamp) {
        facts_tell(facts, "timestamp", "%s by %s; the last entry is dated %s",
                   instant_format(timestamp->time, time), quote_text(timestamp->signer).text,
                   instant_format(audit->verdict.record.chain.time, last));
        emit_instant(facts_values(facts), "time", timestamp->time);
    } else if (audit->paths[FILE_TIMESTAMP].len > 0) {
        facts_tell(facts, "timestamp", "not checked: give its authority with --timestamp-ca");
    }
}

void explain_vouching(struct facts *facts, const struct audit *audit)
{
    const struct vouching *vouching = &audit->vouching;

    if (vouching->has_proof) {
        tell_proof(facts, vouching);
        if (vouching->has_log)
            tell_whole_log(facts, &vouching->log);
        else
            facts_tell(facts, "whole log",
                       "not read: only --log shows a second history of the run, or more of it");
        warn_of_past(facts, vouching);
    } else if (audit->statements[FILE_MANIFEST].payload != NULL) {
        facts_warn(facts, "log", "NO PROOF: nothing shows that this export is in the store's log");
        facts_warn(facts, "witness",
                   "NOT WITNESSED: the operator could sign another history of this run");
    }
    tell_timestamp(facts, audit);
}

void explain_log_head(struct facts *facts, const struct log_head *head)
{
    facts_tell(facts, "log", "%s, of %" PRIu64 " leaves", head->origin, head->size);
    add_head_values(facts, head);
    tell_witnesses(facts, head);
}

void explain_logged_run(struct facts *facts, const struct logged_run *run)
{
    const bool is_suspect = run->use > 1;
    char time[INSTANT_TEXT_SIZE];

    (is_suspect ? facts_warn : facts_tell)(
        facts, "run", "%s: %s %s, %" PRIu64 " entries, %s%s", run->id,
        run->found ? "found" : "made", instant_format(run->start_time, time), run->entries,
        run->sealed ? "sealed" : "not sealed", run->deleted ? ", deleted" : "");
    if (is_suspect)
        buf_printf(facts_text(facts), ": THE ID WAS USED AGAIN (use %" PRIu64 ")", run->use);
    struct buf *values = facts_values(facts);

    emit_string(values, "runId", run->id);
    emit_int(values, "use", (int64_t)run->use);
    emit_string(values, "event", leaf_event_name(run->found ? LEAF_FOUND : LEAF_MADE));
    emit_instant(values, "time", run->start_time);
    emit_int(values, "entries", (int64_t)run->entries);
    emit_bool(values, "sealed", run->sealed);
    emit_bool(values, "deleted", run->deleted);
}
