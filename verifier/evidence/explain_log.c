#include "verifier/evidence/explain_log.h"

#include "verifier/base/instant.h"
#include "verifier/base/quote.h"

#include <inttypes.h>

static void tell_cosigners(struct remarks *remarks, const char *label, const struct log_head *head)
{
    char time[INSTANT_TEXT_SIZE];

    for (size_t i = 0; i < head->cosigner_count; i++) {
        const struct cosigner *cosigner = &head->cosigners[i];

        remarks_tell(remarks, i == 0 ? label : "", "%s cosigned %" PRIu64 " leaves at %s",
                     quote_text(cosigner->name).text, head->size,
                     instant_format(cosigner->time, time));
        emit_string(remarks_values(remarks), "witness", cosigner->name);
        emit_instant(remarks_values(remarks), "time", cosigner->time);
    }
}

void explain_no_witness(struct remarks *remarks)
{
    remarks_warn(remarks, "witness",
                 "NO WITNESS WAS DEMANDED: the operator could show others a different log");
}

static void tell_witnesses(struct remarks *remarks, const struct log_head *head)
{
    if (head->cosigner_count == 0)
        explain_no_witness(remarks);
    tell_cosigners(remarks, "witness", head);
}

static void add_head_values(struct remarks *remarks, const struct log_head *head)
{
    emit_string(remarks_values(remarks), "origin", head->origin);
    emit_int(remarks_values(remarks), "leaves", (int64_t)head->size);
}

static void tell_proof(struct remarks *remarks, const struct vouching *vouching)
{
    const struct leaf *leaf = &vouching->proof.leaf;

    remarks_tell(remarks, "log", "leaf %" PRIu64 " (%s) of the %" PRIu64 " in %s",
                 vouching->proof.index, leaf_event_name(leaf->event), vouching->head.size,
                 vouching->head.origin);
    add_head_values(remarks, &vouching->head);
    emit_int(remarks_values(remarks), "index", (int64_t)vouching->proof.index);
    emit_string(remarks_values(remarks), "event", leaf_event_name(leaf->event));
    tell_witnesses(remarks, &vouching->head);
}

static void tell_whole_log(struct remarks *remarks, const struct log_check *log)
{
    remarks_tell(remarks, "whole log",
                 "the export fits all %zu leaves of this run, among the first %" PRIu64,
                 log->leaf_count, log->file.head.size);
    add_head_values(remarks, &log->file.head);
    tell_cosigners(remarks, "", &log->file.head);
}

static void warn_of_found(struct remarks *remarks, int64_t when, uint64_t entries)
{
    char time[INSTANT_TEXT_SIZE];

    remarks_warn(remarks, "warning",
                 "THE RUN IS OLDER THAN THE LOG: its first %" PRIu64
                 " entries could have been rewritten until %s",
                 entries, instant_format(when, time));
}

void explain_use(struct remarks *remarks, const char *run_id, uint64_t use, uint64_t uses)
{
    if (use <= 1 && uses <= 1)
        return;
    remarks_warn(remarks, "warning",
                 "THE ID WAS USED AGAIN: this is run %" PRIu64 " of %s%" PRIu64
                 " that were called %s",
                 use, uses > 0 ? "" : "at least ", uses > 0 ? uses : use, run_id);
    emit_int(remarks_values(remarks), "use", (int64_t)use);
}

static void warn_of_past(struct remarks *remarks, const struct vouching *vouching)
{
    const struct leaf *leaf = &vouching->proof.leaf;
    const struct log_check *log = &vouching->log;

    explain_use(remarks, leaf->run_id, leaf->use, vouching->has_log ? log->most_uses : 0);
    if (vouching->has_log && log->run.found)
        warn_of_found(remarks, log->run.start_time, log->run.start_entries);
    else if (leaf->event == LEAF_FOUND)
        warn_of_found(remarks, leaf->time, leaf->entries);
}

static void tell_timestamp(struct remarks *remarks, const struct audit *audit)
{
    const struct timestamp *timestamp = &audit->vouching.timestamp;
    char time[INSTANT_TEXT_SIZE], last[INSTANT_TEXT_SIZE];

    if (audit->vouching.has_timestamp) {
        remarks_tell(remarks, "timestamp", "%s by %s; the last entry is dated %s",
                     instant_format(timestamp->time, time), quote_text(timestamp->signer).text,
                     instant_format(audit->verdict.record.chain.time, last));
        emit_instant(remarks_values(remarks), "time", timestamp->time);
    } else if (audit->paths[FILE_TIMESTAMP].len > 0) {
        remarks_tell(remarks, "timestamp", "not checked: give its authority with --timestamp-ca");
    }
}

void explain_vouching(struct remarks *remarks, const struct audit *audit)
{
    const struct vouching *vouching = &audit->vouching;

    if (vouching->has_proof) {
        tell_proof(remarks, vouching);
        if (vouching->has_log)
            tell_whole_log(remarks, &vouching->log);
        else
            remarks_tell(remarks, "whole log",
                         "not read: only --log shows a second history of the run, or more of it");
        warn_of_past(remarks, vouching);
    } else if (audit->statements[FILE_MANIFEST].payload != NULL) {
        remarks_warn(remarks, "log",
                     "NO PROOF: nothing shows that this export is in the store's log");
        remarks_warn(remarks, "witness",
                     "NOT WITNESSED: the operator could sign another history of this run");
    }
    tell_timestamp(remarks, audit);
}

void explain_log_head(struct remarks *remarks, const struct log_head *head)
{
    remarks_tell(remarks, "log", "%s, of %" PRIu64 " leaves", head->origin, head->size);
    add_head_values(remarks, head);
    tell_witnesses(remarks, head);
}

void explain_run_in_log(struct remarks *remarks, const struct run_in_log *run)
{
    const bool is_suspect = run->use > 1;
    char time[INSTANT_TEXT_SIZE];

    (is_suspect ? remarks_warn : remarks_tell)(
        remarks, "run", "%s: %s %s, %" PRIu64 " entries, %s%s", run->id,
        run->found ? "found" : "made", instant_format(run->start_time, time), run->entries,
        run->sealed ? "sealed" : "not sealed", run->deleted ? ", deleted" : "");
    if (is_suspect)
        buf_printf(remarks_text(remarks), ": THE ID WAS USED AGAIN (use %" PRIu64 ")", run->use);
    struct buf *values = remarks_values(remarks);

    emit_string(values, "runId", run->id);
    emit_int(values, "use", (int64_t)run->use);
    emit_string(values, "event", leaf_event_name(run->found ? LEAF_FOUND : LEAF_MADE));
    emit_instant(values, "time", run->start_time);
    emit_int(values, "entries", (int64_t)run->entries);
    emit_bool(values, "sealed", run->sealed);
    emit_bool(values, "deleted", run->deleted);
}
