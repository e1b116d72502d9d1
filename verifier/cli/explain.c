#include "verifier/cli/explain.h"

#include "verifier/base/quote.h"
#include "verifier/cli/trace.h"
#include "verifier/evidence/manifest.h"

#include <inttypes.h>
#include <string.h>

static void print_signers(const struct audit *audit)
{
    static const char *const parts[FILE_COUNT] = {[FILE_SIGNED_RECORD] = "record",
                                                  [FILE_SIGNED_RECEIPT] = "receipt",
                                                  [FILE_MANIFEST] = "manifest"};
    const struct envelope *envelopes = audit->envelopes;

    printf("%-*s", LABEL_WIDTH, "signed");
    if (envelopes[FILE_SIGNED_RECORD].signer == NULL) {
        puts(audit->requirements.checkpoint_count > 0
                 ? "NO SIGNATURE ON THE RECORD WAS CHECKED: only what a checkpoint pins is signed"
                 : "NO SIGNATURE WAS CHECKED: anyone could have written or shortened this record");
        return;
    }
    for (int file = FILE_SIGNED_RECORD; file <= FILE_MANIFEST; file++) {
        const struct key *signer = envelopes[file].signer;

        if (signer != NULL)
            printf("%s%s", file > FILE_SIGNED_RECORD ? ", " : "", parts[file]);
        if (signer != NULL && (file == FILE_MANIFEST || envelopes[file + 1].signer != signer))
            printf(" by key %s", signer->id);
    }
    puts(audit->verdict.receipt_judged && envelopes[FILE_SIGNED_RECEIPT].signer == NULL
             ? "; the receipt is not signed"
             : "");
}

static void print_requirements(const struct audit *audit)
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
    list_print(&pins, "checkpoint");
    list_print(&met, "as asked");
}

static void print_claims(const struct header *header, bool made)
{
    int known =
        header->edition.revision >= event_since[EVENT_WRITE] ? CLAIM_ANY_COUNT : CLAIM_COUNT;
    int shown = 0;

    printf("%-*s", LABEL_WIDTH, made ? "claimed" : "unclaimed");
    for (int claim = 0; claim < known; claim++) {
        if (header->claims.made[claim] != made)
            continue;
        printf("%s%s", shown++ > 0 ? ", " : "", claim_name(claim));
        if (made && claim == CLAIM_RESPONSE_BOUND_SECONDS)
            printf(" %" PRId64, header->claims.response_bound_seconds);
    }
    puts(shown > 0 ? "" : "nothing");
}

static void print_intent_logs(const struct intent_logs *logs)
{
    if (logs->flight_records + logs->chains == 0)
        return;
    print_line("intents",
               "trajectory records: %" PRId64 " (chains: %" PRId64 ", sealed: %zu); flight "
               "records: %" PRId64,
               logs->trajectory_records, logs->chains, logs->seals.count, logs->flight_records);
    if (logs->in_custody > 0)
        print_line("",
                   "THE TWO SIGNATURES ARE NOT INDEPENDENT in %" PRId64
                   " of the trajectory records: the proxy held the agent's key",
                   logs->in_custody);
    if (logs->skipped > 0)
        print_line("", "ta_attestation blocks skipped, as their version is not 0.1: %" PRId64,
                   logs->skipped);
}

static void print_manifest(const struct node *manifest)
{
    static const char *const labels[TOPIC_COUNT] = {"withdrawn", "outages",   "policies",
                                                    "tokens",    "upstreams", "throttled"};
    struct list predecessor = {0};

    print_line("manifest", "%s",
               manifest_is_sealed(manifest)
                   ? "sealed"
                   : "NOT SEALED: the run may have gone on after this export");
    manifest_list_predecessor(manifest, &predecessor);
    list_print(&predecessor, "continues");
    for (int topic = 0; topic < TOPIC_COUNT; topic++) {
        struct list list = {0};
        bool told = manifest_list_topic(manifest, topic, &list);

        list_print(&list, told ? labels[topic] : "");
    }
}

/* A manifest names a run's predecessor, but not its successor. */
static void print_scope(const struct node *manifest, const struct reading *next)
{
    const struct node *predecessor = manifest != NULL ? node_member(manifest, "predecessor") : NULL;

    if (next != NULL)
        print_line("scope", "the receipt covers only this run, which was rolled over into %s",
                   quote_text(next->audit.verdict.record.header.run_id).text);
    else if (manifest != NULL && manifest_is_sealed(manifest))
        print_line(
            "scope",
            "the receipt covers only this run: if it was rolled over, name the later exports too");
    else if (predecessor != NULL && predecessor->type == NODE_OBJECT)
        print_line("scope", "the receipt covers only this run, into which another was rolled over");
}

void explain(const struct reading *reading, const struct reading *next)
{
    const struct audit *audit = &reading->audit;
    const struct history *history = &reading->history;
    const struct verdict *verdict = &audit->verdict;
    const struct header *header = &verdict->record.header;
    struct list isolations = {0}, receivers = {0};
    char head[DIGEST_TEXT_SIZE];

    print_line("run", "%s (%s, %zu agents)", quote_text(header->run_id).text,
               header->enforced ? "enforced" : "ADVISORY: cuts were not enforced",
               header->agents.count);
    print_line("entries", "%" PRId64, verdict->record.chain.count);
    print_line("head", "%s", digest_format(&verdict->record.chain.head, head));
    print_signers(audit);
    print_requirements(audit);
    print_claims(header, true);
    print_claims(header, false);
    history_list_isolations(history, &isolations);
    list_print(&isolations, "isolated");
    if (verdict->receipt_judged)
        print_receipt(verdict, &reading->users);
    else
        print_line("receipt", "none beside the record");
    print_scope(audit_manifest(audit), next);
    if (audit_manifest(audit) != NULL)
        print_manifest(audit_manifest(audit));
    else if (audit->envelopes[FILE_SIGNED_RECORD].signer != NULL)
        print_line("manifest", "not read: name the export's folder to see it");
    print_intent_logs(&audit->logs);
    if (audit->content.folder.len > 0)
        print_line("content", "pieces that have their digests: %zu", audit->content.count);
    history_list_isolated_receivers(history, &receivers);
    list_print(&history->reopenings, "warning");
    list_print(&history->stale_restorations, "warning");
    list_print(&receivers, "warning");
}
