#include "verifier/evidence/explain.h"

#include "verifier/base/quote.h"
#include "verifier/evidence/explain_log.h"
#include "verifier/evidence/manifest.h"
#include "verifier/evidence/trace.h"

#include <inttypes.h>
#include <string.h>

static void tell_run(struct remarks *remarks, const struct record_outcome *record)
{
    const struct header *header = &record->header;
    char head[DIGEST_TEXT_SIZE];

    (header->enforced ? remarks_tell : remarks_warn)(
        remarks, "run", "%s (%s, %zu agents)", quote_text(header->run_id).text,
        header->enforced ? "enforced" : "ADVISORY: cuts were not enforced", header->agents.count);
    emit_string(remarks_values(remarks), "runId", header->run_id);
    emit_bool(remarks_values(remarks), "enforced", header->enforced);
    emit_int(remarks_values(remarks), "agents", (int64_t)header->agents.count);
    remarks_tell(remarks, "entries", "%" PRId64, record->chain.count);
    emit_int(remarks_values(remarks), "entries", record->chain.count);
    remarks_tell(remarks, "head", "%s", digest_format(&record->chain.head, head));
    emit_string(remarks_values(remarks), "head", head);
}

static void tell_signers(struct remarks *remarks, const struct audit *audit)
{
    static const char *const parts[FILE_COUNT] = {[FILE_SIGNED_RECORD] = "record",
                                                  [FILE_SIGNED_RECEIPT] = "receipt",
                                                  [FILE_MANIFEST] = "manifest"};
    const struct envelope *envelopes = audit->envelopes;
    const bool has_bare_receipt =
        audit->verdict.receipt_judged && envelopes[FILE_SIGNED_RECEIPT].signer == NULL;

    if (envelopes[FILE_SIGNED_RECORD].signer == NULL) {
        remarks_warn(
            remarks, "signed", "%s",
            audit->requirements.checkpoint_count > 0
                ? "NO SIGNATURE ON THE RECORD WAS CHECKED: only what a checkpoint pins is signed"
                : "NO SIGNATURE WAS CHECKED: anyone could have written or shortened this record");
        emit_bool(remarks_values(remarks), "signed", false);
        return;
    }
    (has_bare_receipt ? remarks_warn : remarks_tell)(remarks, "signed", "%s", "");
    emit_bool(remarks_values(remarks), "signed", true);
    emit_open(remarks_values(remarks), "keys", '{');
    for (int file = FILE_SIGNED_RECORD; file <= FILE_MANIFEST; file++) {
        const struct key *signer = envelopes[file].signer;

        if (signer == NULL)
            continue;
        buf_printf(remarks_text(remarks), "%s%s", file > FILE_SIGNED_RECORD ? ", " : "",
                   parts[file]);
        if (file == FILE_MANIFEST || envelopes[file + 1].signer != signer)
            buf_printf(remarks_text(remarks), " by key %s", signer->id);
        emit_string(remarks_values(remarks), parts[file], signer->id);
    }
    emit_close(remarks_values(remarks), '}');
    buf_add_text(remarks_text(remarks), has_bare_receipt ? "; the receipt is not signed" : "");
}

static void tell_requirements(struct remarks *remarks, const struct audit *audit)
{
    const struct requirements *requirements = &audit->requirements;
    struct list pins = {0}, met = {0};
    char text[DIGEST_TEXT_SIZE];

    for (size_t i = 0; i < requirements->checkpoint_count; i++) {
        const struct required_checkpoint *pin = &requirements->checkpoints[i];
        bool own = pin->path == audit->paths[FILE_CHECKPOINT].data;

        list_add(&pins, "%s pins %" PRIu64 " of %" PRId64 " entries",
                 own ? "the export's own" : quote_text(basename(pin->path)).text,
                 pin->checkpoint.size, audit->verdict.record.chain.count);
    }
    for (int claim = 0; claim < CLAIM_ANY_COUNT; claim++) {
        if (requirements->claims[claim])
            list_add(&met, "%s is claimed", claim_name(claim));
    }
    if (requirements->has_snapshot)
        list_add(&met, "the snapshot is %s", digest_format(&requirements->snapshot, text));
    if (requirements->has_profile)
        list_add(&met, "the profile is %s", digest_format(&requirements->profile, text));
    for (size_t i = 0; i < requirements->entry_count; i++)
        list_add(&met, "entry %" PRId64 " is %s", requirements->entries[i].seq,
                 digest_format(&requirements->entries[i].digest, text));
    remarks_tell_list(remarks, "checkpoint", &pins);
    remarks_tell_list(remarks, "as asked", &met);
}

static void tell_claims(struct remarks *remarks, const struct header *header, bool made)
{
    int known =
        header->edition.revision >= event_since[EVENT_WRITE] ? CLAIM_ANY_COUNT : CLAIM_COUNT;

    remarks_tell(remarks, made ? "claimed" : "unclaimed", "%s", "");
    struct buf *text = remarks_text(remarks), *values = remarks_values(remarks);

    emit_open(values, "claims", '[');
    for (int claim = 0; claim < known; claim++) {
        if (header->claims.made[claim] != made)
            continue;
        buf_printf(text, "%s%s", text->len > 0 ? ", " : "", claim_name(claim));
        if (made && claim == CLAIM_RESPONSE_BOUND_SECONDS)
            buf_printf(text, " %" PRId64, header->claims.response_bound_seconds);
        emit_string(values, NULL, claim_name(claim));
    }
    emit_close(values, ']');
    buf_add_text(text, text->len > 0 ? "" : "nothing");
}

static void tell_intent_logs(struct remarks *remarks, const struct intent_logs *logs)
{
    if (logs->flight_records + logs->chains == 0)
        return;
    remarks_tell(remarks, "intents",
                 "trajectory records: %" PRId64 " (chains: %" PRId64 ", sealed: %zu); flight "
                 "records: %" PRId64,
                 logs->trajectory_records, logs->chains, logs->seals.count, logs->flight_records);
    if (logs->in_custody > 0)
        remarks_warn(remarks, "",
                     "THE TWO SIGNATURES ARE NOT INDEPENDENT in %" PRId64
                     " of the trajectory records: the proxy held the agent's key",
                     logs->in_custody);
    if (logs->skipped > 0)
        remarks_warn(remarks, "",
                     "ta_attestation blocks skipped, as their version is not 0.1: %" PRId64,
                     logs->skipped);
}

static void tell_manifest(struct remarks *remarks, const struct node *manifest)
{
    static const char *const labels[TOPIC_COUNT] = {"withdrawn", "outages",   "policies",
                                                    "tokens",    "upstreams", "throttled"};
    struct list predecessor = {0};

    if (manifest_is_sealed(manifest))
        remarks_tell(remarks, "manifest", "sealed");
    else
        remarks_warn(remarks, "manifest", "NOT SEALED: the run may have gone on after this export");
    emit_bool(remarks_values(remarks), "sealed", manifest_is_sealed(manifest));
    manifest_list_predecessor(manifest, &predecessor);
    remarks_tell_list(remarks, "continues", &predecessor);
    for (int topic = 0; topic < TOPIC_COUNT; topic++) {
        struct list list = {0};

        if (manifest_list_topic(manifest, topic, &list))
            remarks_tell_list(remarks, labels[topic], &list);
        else
            remarks_warn_list(remarks, "", &list);
    }
}

/* A manifest names a run's predecessor, but not its successor. */
static void tell_scope(struct remarks *remarks, const struct node *manifest, const char *successor)
{
    const struct node *predecessor = manifest != NULL ? node_member(manifest, "predecessor") : NULL;

    if (successor != NULL)
        remarks_tell(remarks, "scope",
                     "the receipt covers only this run, which was rolled over into %s",
                     quote_text(successor).text);
    else if (manifest != NULL && manifest_is_sealed(manifest))
        remarks_tell(
            remarks, "scope",
            "the receipt covers only this run: if it was rolled over, name the later exports too");
    if (predecessor != NULL && predecessor->type == NODE_OBJECT)
        remarks_tell(remarks, "scope",
                     "the receipt does not count whom its subject reached in the earlier runs, "
                     "which were rolled over into this one");
}

/* What the audit found beside the record and the receipt. */
static void tell_other_files(struct remarks *remarks, const struct audit *audit)
{
    if (audit_manifest(audit) == NULL && audit->envelopes[FILE_SIGNED_RECORD].signer != NULL)
        remarks_warn(remarks, "manifest", "not read: name the export's folder to see it");
    tell_intent_logs(remarks, &audit->logs);
    if (audit->content.folder.len > 0)
        remarks_tell(remarks, "content", "pieces that have their digests: %zu",
                     audit->content.count);
    if (audit->whole)
        remarks_tell(
            remarks, "unchecked",
            "a report.html, or any other page that came with these files, is NOT EVIDENCE");
}

void explain(struct remarks *remarks, const struct allowed *allowed)
{
    const struct history *history = allowed->history;
    const struct verdict *verdict = allowed->verdict;
    struct list isolations = {0}, receivers = {0};

    tell_run(remarks, &verdict->record);
    if (allowed->audit != NULL) {
        tell_signers(remarks, allowed->audit);
        tell_requirements(remarks, allowed->audit);
        explain_vouching(remarks, allowed->audit);
    }
    tell_claims(remarks, &verdict->record.header, true);
    tell_claims(remarks, &verdict->record.header, false);
    history_list_isolations(history, &isolations);
    remarks_tell_list(remarks, "isolated", &isolations);
    if (verdict->receipt_judged)
        explain_receipt(remarks, allowed);
    else
        remarks_tell(remarks, "receipt", "none beside the record");
    tell_scope(remarks, allowed->manifest, allowed->successor);
    if (allowed->manifest != NULL)
        tell_manifest(remarks, allowed->manifest);
    if (allowed->audit != NULL)
        tell_other_files(remarks, allowed->audit);
    if (verdict->receipt_judged)
        explain_receipt_choice(remarks, allowed);
    history_list_isolated_receivers(history, &receivers);
    remarks_warn_list(remarks, "warning", &history->reopenings);
    remarks_warn_list(remarks, "warning", &history->stale_restorations);
    remarks_warn_list(remarks, "warning", &receivers);
}
