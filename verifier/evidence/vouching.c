#include "verifier/evidence/vouching.h"

#include "verifier/evidence/audit_steps.h"
#include "verifier/evidence/manifest.h"

#include <inttypes.h>

static bool read_file(struct audit *audit, enum export_file file, struct buf *out)
{
    struct source source;
    bool ok;

    audit_open_file(audit, file, &source);
    /* Starting a text refuses UTF-16, since an encoding is never a denial. */
    ok = ((file == FILE_TIMESTAMP || source_start(&source)) &&
          source_read(&source, 0, MOST_SMALL_FILE_BYTES + 1, out) &&
          (out->len <= MOST_SMALL_FILE_BYTES ||
           source_fail(&source, "past a limit: it is over 1 MiB"))) ||
         no_verdict(audit, audit->paths[file].data, source.error);
    source_close(&source);
    return ok;
}

static const struct checkpoint *own_checkpoint(const struct audit *audit)
{
    return &audit->requirements.checkpoints[audit->requirements.checkpoint_count - 1].checkpoint;
}

static bool read_proof(struct audit *audit, struct buf *text)
{
    struct vouching *vouching = &audit->vouching;
    struct tlog_proof *proof = &vouching->proof;
    const char *path = audit->paths[FILE_PROOF].data, *problem;
    struct digest leaf;

    note_tidy(text);
    if (text->failed)
        return no_verdict(audit, path, "out of memory");
    problem = strlen(text->data) == text->len ? tlog_proof_read(proof, text->data, &leaf)
                                              : "it is not text";
    if (problem != NULL)
        return deny(audit, FILE_PROOF, RULE_PROOF_MALFORMED, problem);
    if (log_head_read(&vouching->head, proof->checkpoint, audit->keys, audit->demands,
                      RULE_PROOF_MALFORMED, RULE_PROOF_INVALID,
                      &audit->verdict.finding) != RULE_NONE)
        return stands(audit, path, audit->verdict.finding.rule);
    proof->checkpoint = NULL;
    vouching->has_proof = merkle_includes(vouching->head.size, &vouching->head.root, proof->index,
                                          &leaf, &proof->path);
    return vouching->has_proof ||
           deny(audit, FILE_PROOF, RULE_PROOF_INVALID,
                "its hashes do not lead from its leaf to the root that was signed");
}

static bool read_log(struct audit *audit)
{
    struct vouching *vouching = &audit->vouching;
    struct log_check *log = &vouching->log;

    *log = (struct log_check){
        .file = {.path = audit->demands->log_path, .keys = audit->keys, .demands = audit->demands},
        .proof = &vouching->proof,
        .proven = &vouching->head,
        .origin = own_checkpoint(audit)->origin.data};
    if (!log_check_start(log, &audit->verdict.finding))
        return no_verdict(audit, log->file.path, log->file.error);
    return vouching->has_log = stands(audit, log->file.path, audit->verdict.finding.rule);
}

bool vouching_read(struct audit *audit)
{
    static const struct demands none;
    struct buf text = {0};
    bool ok;

    if (audit->demands == NULL)
        audit->demands = &none;
    if (!audit_has(audit, FILE_PROOF))
        return true;
    ok = read_file(audit, FILE_PROOF, &text) && read_proof(audit, &text);
    buf_free(&text);
    return ok && (audit->demands->log_path == NULL || read_log(audit));
}

static bool check_leaf(struct audit *audit)
{
    const struct record_outcome *record = &audit->verdict.record;
    const struct tlog_proof *proof = &audit->vouching.proof;
    const uint64_t entries = (uint64_t)record->chain.count;
    const struct digest ours = leaf_commitment(proof->salt, own_checkpoint(audit)->origin.data,
                                               entries, &record->chain.head);

    if (strcmp(proof->leaf.run_id, record->header.run_id) != 0 || proof->leaf.entries != entries)
        finding_set(&audit->verdict.finding, RULE_PROOF_MISMATCH, FINDING_NO_ENTRY,
                    "it is for %" PRIu64 " entries of run %s, not for the %" PRIu64
                    " of this export",
                    proof->leaf.entries, proof->leaf.run_id, entries);
    else if (!digest_equal(&ours, &proof->leaf.commitment))
        finding_set(&audit->verdict.finding, RULE_PROOF_MISMATCH, FINDING_NO_ENTRY,
                    "the log has another history of this run than the export");
    return stands(audit, audit->paths[FILE_PROOF].data, audit->verdict.finding.rule);
}

static bool check_log(struct audit *audit)
{
    (void)!log_check_end(&audit->vouching.log, (uint64_t)audit->verdict.record.chain.count,
                         &audit->verdict.finding);
    log_check_free(&audit->vouching.log); /* A line of exports needs one run's leaves at a time. */
    return stands(audit, audit->demands->log_path, audit->verdict.finding.rule);
}

/* No demand is met by a file that is absent, or by one that was named without its export. */
static bool needs(struct audit *audit, enum export_file file, enum rule rule, const char *cause)
{
    if (!audit_has(audit, FILE_MANIFEST))
        return deny(audit, FILE_MANIFEST, rule,
                    "only a signed export, named as a whole, can meet this demand");
    return audit_has(audit, file) || deny(audit, file, rule, cause);
}

static bool needs_log(const struct demands *demands)
{
    return demands->witness_count > 0 || demands->log_path != NULL ||
           demands->log_origin[0] != '\0';
}

/* The operator alone signs a manifest, and could call any part of a run sealed. */
static bool check_sealed(struct audit *audit)
{
    return needs(audit, FILE_MANIFEST, RULE_NOT_SEALED, "") &&
           (manifest_is_sealed(audit_manifest(audit)) ||
            deny(audit, FILE_MANIFEST, RULE_NOT_SEALED,
                 "the run was still open, or this is only a part of it: more may have followed")) &&
           (!needs_log(audit->demands) || audit->vouching.proof.leaf.event == LEAF_SEALED ||
            deny(audit, FILE_PROOF, RULE_NOT_SEALED,
                 "the manifest says that the run was sealed here, but the log's leaf does not"));
}

void vouching_note_checkpoint(struct vouching *vouching, const struct buf *text)
{
    struct buf tidied = {0};

    buf_add(&tidied, buf_text(text), text->len);
    note_tidy(&tidied);
    while (tidied.len > 1 && memcmp(tidied.data + tidied.len - 2, "\n\n", 2) == 0)
        tidied.len--;
    vouching->checkpoint_as_read = digest_of(buf_text(text), text->len);
    vouching->checkpoint_tidied =
        tidied.failed ? vouching->checkpoint_as_read : digest_of(tidied.data, tidied.len);
    buf_free(&tidied);
}

static bool check_timestamp(struct audit *audit)
{
    struct timestamp *timestamp = &audit->vouching.timestamp;
    struct buf token = {0};
    const bool ok =
        needs(audit, FILE_TIMESTAMP, RULE_TIMESTAMP_MISSING,
              "the export has no timestamp: its server needs --timestamp-url") &&
        read_file(audit, FILE_TIMESTAMP, &token) &&
        (timestamp_verify(timestamp, &audit->demands->authority, token.data, token.len) ||
         deny(audit, FILE_TIMESTAMP, RULE_TIMESTAMP_INVALID, timestamp->problem)) &&
        (digest_equal(&timestamp->imprint, &audit->vouching.checkpoint_as_read) ||
         digest_equal(&timestamp->imprint, &audit->vouching.checkpoint_tidied) ||
         deny(audit, FILE_TIMESTAMP, RULE_TIMESTAMP_INVALID,
              "it is for another checkpoint than the export's"));

    buf_free(&token);
    return audit->vouching.has_timestamp = ok;
}

bool vouching_check(struct audit *audit)
{
    const struct demands *demands = audit->demands;
    const struct vouching *vouching = &audit->vouching;

    return (!needs_log(demands) ||
            needs(audit, FILE_PROOF, RULE_PROOF_MISSING,
                  "nothing shows that the export is in a log: ask for it again, with this file")) &&
           (!vouching->has_proof || check_leaf(audit)) &&
           (!demands->sealed || check_sealed(audit)) && (!vouching->has_log || check_log(audit)) &&
           (demands->authority.certificates == NULL || check_timestamp(audit));
}
