#include "verifier/evidence/explain.h"

#include "verifier/base/quote.h"
#include "verifier/evidence/explain_log.h"
#include "verifier/evidence/manifest.h"
#include "verifier/evidence/trace.h"

#include <inttypes.h>
#include <string.h>

static void tell_run(struct facts *facts, const struct record_outcome *record)
{
    const struct header *header = &record->header;
    char head[DIGEST_TEXT_SIZE];

    (header->enforced ? facts_tell : facts_warn)(
        facts, "run", "%s (%s, %zu agents)", quote_text(header->run_id).text,
        header->enforced ? "enforced" : "ADVISORY: cuts were not enforced", header->agents.count);
    emit_string(facts_values(facts), "runId", header->run_id);
    emit_bool(facts_values(facts), "enforced", header->enforced);
    emit_int(facts_values(facts), "agents", (int64_t)header->agents.count);
    facts_tell(facts, "entries", "%" PRId64, record->chain.count);
    emit_int(facts_values(facts), "entries", record->chain.count);
    facts_tell(facts, "head", "%s", digest_format(&record->chain.head, head));
    emit_string(facts_values(facts), "head", head);
}

static void tell_signers(struct facts *facts, const struct audit *audit)
{
    static const char *const parts[FILE_COUNT] = {[FILE_SIGNED_RECORD] = "record",
                                                  [FILE_SIGNED_RECEIPT] = "receipt",
                                                  [FILE_MANIFEST] = "manifest"};
    const struct envelope *envelopes = audit->envelopes;
    const bool has_bare_receipt =
        audit->verdict.receipt_judged && envelopes[FILE_SIGNED_RECEIPT].signer == NULL;

    if (envelopes[FILE_SIGNED_RECORD].signer == NULL) {
        facts_warn(
            facts, "signed", "%s",
            audit->requirements.checkpoint_count > 0
                ? "NO SIGNATURE ON THE RECORD WAS CHECKED: only what a checkpoint pins is signed"
                : "NO SIGNATURE WAS CHECKED: anyone could have written or shortened this record");
        emit_bool(facts_values(facts), "signed", false);
        return;
    }
    (has_bare_receipt ? facts_warn : facts_tell)(facts, "signed", "%s", "");
    emit_bool(facts_values(facts), "signed", true);
    emit_open(facts_values(facts), "keys", '{');
    for (int file = FILE_SIGNED_RECORD; file <= FILE_MANIFEST; file++) {
        const struct key *signer = envelopes[file].signer;

        if (signer == NULL)
            continue;
        buf_printf(facts_text(facts), "%s%s", file > FILE_SIGNED_RECORD ? ", " : "", parts[file]);
        if (file == FILE_MANIFEST || envelopes[file + 1].signer != signer)
            buf_printf(facts_text(facts), " by key %s", signer->id);
        emit_string(facts_values(facts), parts[file], signer->id);
    }
    emit_close(facts_values(facts), '}');
    buf_add_text(facts_text(facts), has_bare_receipt ? "; the receipt is not signed" : "");
}

static void tell_requirements(struct facts *facts, const struct audit *audit)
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
    facts_tell_list(facts, "checkpoint", &pins);
    facts_tell_list(facts, "as asked", &met);
}

static void tell_claims(struct facts *facts, const struct header *header, bool made)
{
    int known =
        header->edition.revision >= event_since[EVENT_WRITE] ? CLAIM_ANY_COUNT : CLAIM_COUNT;

    facts_tell(facts, made ? "claimed" : "unclaimed", "%s", "");
    struct buf *text = facts_text(facts), *values = facts_values(facts);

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

static void tell_intent_logs(struct facts *facts, const struct intent_logs *logs)
{
    if (logs->flight_records + logs->chains == 0)
        return;
    facts_tell(facts, "intents",
               "trajectory records: %" PRId64 " (chains: %" PRId64 ", sealed: %zu); flight "
               "records: %" PRId64,
               logs->trajectory_records, logs->chains, logs->seals.count, logs->flight_records);
    if (logs->in_custody > 0)
        facts_warn(facts, "",
                   "THE TWO SIGNATURES ARE NOT INDEPENDENT in %" PRId64
                   " of the trajectory records: the proxy held the agent's key",
                   logs->in_custody);
    if (logs->skipped > 0)
        facts_warn(facts, "",
                   "ta_attestation blocks skipped, as their version is not 0.1: %" PRId64,
                   logs->skipped);
}

static void tell_manifest(struct facts *facts, const struct node *manifest)
{
    static const char *const labels[TOPIC_COUNT] = {"withdrawn", "outages",   "policies",
                                                    "tokens",    "upstreams", "throttled"};
    struct list predecessor = {0};

    if (manifest_is_sealed(manifest))
        facts_tell(facts, "manifest", "sealed");
    else
        facts_warn(facts, "manifest", "NOT SEALED: the run may have gone on after this export");
    emit_bool(facts_values(facts), "sealed", manifest_is_sealed(manifest));
    manifest_list_predecessor(manifest, &predecessor);
    facts_tell_list(facts, "continues", &predecessor);
    for (int topic = 0; topic < TOPIC_COUNT; topic++) {
        struct list list = {0};

        if (manifest_list_topic(manifest, topic, &list))
            facts_tell_list(facts, labels[topic], &list);
        else
            facts_warn_list(facts, "", &list);
    }
}

/* A manifest names a run's predecessor, but not its successor. */
static void tell_scope(struct facts *facts, const struct node *manifest, const char *successor)
{
    const struct node *predecessor = manifest != NULL ? node_member(manifest, "predecessor") : NULL;

    if (successor != NULL)
        facts_tell(facts, "scope",
                   "the receipt covers only this run, which was rolled over into %s",
                   quote_text(successor).text);
    else if (manifest != NULL && manifest_is_sealed(manifest))
        facts_tell(
            facts, "scope",
            "the receipt covers only this run: if it was rolled over, name the later exports too");
    else if (predecessor != NULL && predecessor->type == NODE_OBJECT)
        facts_tell(facts, "scope",
                   "the receipt covers only this run, into which another was rolled over");
}

/* What the audit found beside the record and the receipt. */
static void tell_other_files(struct facts *facts, const struct audit *audit)
{
    if (audit_manifest(audit) == NULL && audit->envelopes[FILE_SIGNED_RECORD].signer != NULL)
        facts_warn(facts, "manifest", "not read: name the export's folder to see it");
    tell_intent_logs(facts, &audit->logs);
    if (audit->content.folder.len > 0)
        facts_tell(facts, "content", "pieces that have their digests: %zu", audit->content.count);
    if (audit->whole)
        facts_tell(facts, "unchecked",
                   "a report.html, or any other page that came with these files, is NOT EVIDENCE");
}

void explain(struct facts *facts, const struct allowed *allowed)
{
    const struct history *history = allowed->history;
    const struct verdict *verdict = allowed->verdict;
    struct list isolations = {0}, receivers = {0};

    tell_run(facts, &verdict->record);
    if (allowed->audit != NULL) {
        tell_signers(facts, allowed->audit);
        tell_requirements(facts, allowed->audit);
        explain_vouching(facts, allowed->audit);
    }
    tell_claims(facts, &verdict->record.header, true);
    tell_claims(facts, &verdict->record.header, false);
    history_list_isolations(history, &isolations);
    facts_tell_list(facts, "isolated", &isolations);
    if (verdict->receipt_judged)
        explain_receipt(facts, allowed);
    else
        facts_tell(facts, "receipt", "none beside the record");
    tell_scope(facts, allowed->manifest, allowed->successor);
    if (allowed->manifest != NULL)
        tell_manifest(facts, allowed->manifest);
    if (allowed->audit != NULL)
        tell_other_files(facts, allowed->audit);
    if (verdict->receipt_judged)
        explain_receipt_choice(facts, allowed);
    history_list_isolated_receivers(history, &receivers);
    facts_warn_list(facts, "warning", &history->reopenings);
    facts_warn_list(facts, "warning", &history->stale_restorations);
    facts_warn_list(facts, "warning", &receivers);
}
