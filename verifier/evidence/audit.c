#include "verifier/evidence/audit_steps.h"
#include "verifier/evidence/canonical.h"

#include <inttypes.h>
#include <string.h>

enum {
    MANIFEST_LIMIT = 256 << 20
};

static bool open_envelopes(struct audit *audit, struct source *predicates)
{
    struct finding *finding = &audit->verdict.finding;

    for (int file = FILE_SIGNED_RECORD; file <= FILE_MANIFEST; file++) {
        struct envelope *envelope = &audit->envelopes[file];
        struct source *source = &audit->sources[file];
        const char *path = audit->paths[file].data;

        if (!audit_has(audit, file))
            continue;
        if (envelope_open(envelope, source, audit->keys, finding) && finding->rule == RULE_NONE)
            (void)!statement_read(&audit->statements[file], &envelope->payload, finding);
        if (source->error[0] != '\0')
            return no_verdict(audit, path, source->error);
        if (!stands(audit, path, finding->rule))
            return false;
        statement_open(&audit->statements[file], &predicates[file]);
    }
    return true;
}

static bool read_checkpoint(struct audit *audit, struct required_checkpoint *pin)
{
    const bool is_own = pin->path == audit->paths[FILE_CHECKPOINT].data;
    struct buf text = {0};
    struct source source;
    bool ok;

    if (is_own)
        audit_open_file(audit, FILE_CHECKPOINT, &source);
    else
        source_open(&source, pin->path);
    /* A file far longer than any note is left unread, and so found to be no checkpoint. */
    ok = source_size(&source) > MOST_SMALL_FILE_BYTES || source_read_all(&source, &text) ||
         no_verdict(audit, pin->path, source.error);
    if (ok && is_own)
        vouching_note_checkpoint(&audit->vouching, &text);
    ok = ok && (checkpoint_read(&pin->checkpoint, &text, audit->keys, &audit->verdict.finding) ==
                    RULE_NONE ||
                fails(audit, pin->path, encoding_of_note(&source)));
    source_close(&source);
    buf_free(&text);
    return ok;
}

static bool read_checkpoints(struct audit *audit)
{
    for (size_t i = 0; i < audit->requirements.checkpoint_count; i++) {
        if (!read_checkpoint(audit, &audit->requirements.checkpoints[i]))
            return false;
    }
    return true;
}

static bool lacks_registry(struct audit *audit, const char *path)
{
    char cause[sizeof audit->error];

    (void)snprintf(cause, sizeof cause,
                   "entry %" PRId64
                   ": %.130s: pass --refusal-codes FILE, a copy of it with one code a line",
                   audit->verdict.finding.entry, audit->verdict.finding.detail);
    return no_verdict(audit, path, cause);
}

static bool judge(struct audit *audit, struct source *predicates)
{
    enum export_file record =
        audit_has(audit, FILE_SIGNED_RECORD) ? FILE_SIGNED_RECORD : FILE_RECORD;
    enum export_file receipt =
        audit_has(audit, FILE_SIGNED_RECEIPT) ? FILE_SIGNED_RECEIPT : FILE_RECEIPT;
    struct source *record_text =
        record == FILE_RECORD ? &audit->sources[record] : &predicates[record];
    struct source *receipt_text = receipt == FILE_SIGNED_RECEIPT ? &predicates[receipt]
                                  : audit_has(audit, receipt)    ? &audit->sources[receipt]
                                                                 : NULL;
    struct canonical_check canonical = {.record = record_text};
    const struct record_observer log = log_check_observer(&audit->vouching.log, audit->observer);
    const struct record_observer *last = audit->vouching.has_log ? &log : audit->observer;
    const struct record_observer content = content_check_observer(&audit->content, last);
    const struct record_observer *next = audit->content.count > 0 ? &content : last;
    const struct record_observer noter = intent_logs_observer(&audit->logs, next);
    const struct record_observer requirements = requirements_observer(
        &audit->requirements,
        audit_has(audit, FILE_FLIGHT) || audit_has(audit, FILE_TRAJECTORIES) ? &noter : next);
    const struct record_observer collator = canonical_check_observer(&canonical, &requirements);
    struct verdict *verdict = &audit->verdict;
    const struct source *unread =
        verdict_find_as(audit->edition, record_text, receipt_text,
                        record == FILE_RECORD ? &requirements : &collator, verdict);
    const enum export_file unread_file = unread == record_text ? record : receipt;

    if (unread != NULL && unread_file >= FILE_SIGNED_RECORD)
        return deny(audit, unread_file, RULE_STATEMENT_MALFORMED, unread->error);
    if (unread != NULL)
        return no_verdict(audit, audit->paths[unread_file].data, unread->error);
    if (verdict->finding.rule == RULE_NO_REGISTRY)
        return lacks_registry(audit, audit->paths[record].data);
    if (audit->wants_hint)
        audit->hint =
            verdict_hint(audit->edition, verdict->finding.rule, record_text, receipt_text);
    if (!stands(audit, verdict->receipt_judged ? audit->paths[receipt].data : NULL,
                verdict->finding.rule))
        return false;
    if (record == FILE_SIGNED_RECORD && !canonical_check_holds(&canonical, &verdict->record.header))
        return deny(audit, record, RULE_STATEMENT_MALFORMED,
                    "the signed record is not in canonical form");
    return receipt == FILE_RECEIPT || predicates[receipt].scanner.verbatim ||
           deny(audit, receipt, RULE_STATEMENT_MALFORMED,
                "the signed receipt is not in canonical form");
}

/* A predicate that has passed the rules has one contractId, whichever host that names. */
static const char *contract_id(const struct statement *statement, const char *text, size_t len)
{
    char member[sizeof statement->type + 20];
    int size = snprintf(member, sizeof member, "\"contractId\":\"%s\"", statement->type);

    return text != NULL && memmem(text, len, member, (size_t)size) != NULL
               ? statement->type
               : "the predicate's contractId";
}

static bool check_statement(struct audit *audit, enum export_file file, const char *type)
{
    const struct subjects subjects = {audit->statements[FILE_SIGNED_RECORD].digest,
                                      audit->verdict.record.chain.head};

    return stands(
        audit, audit->paths[file].data,
        statement_check(&audit->statements[file], type, &subjects, &audit->verdict.finding));
}

static bool check_record_statement(struct audit *audit)
{
    const struct statement *statement = &audit->statements[FILE_SIGNED_RECORD];
    struct buf opening = {0};
    bool ok;

    header_write_opening(&audit->verdict.record.header, &opening);
    ok = opening.failed ? no_verdict(audit, audit->path, "out of memory")
                        : check_statement(audit, FILE_SIGNED_RECORD,
                                          contract_id(statement, buf_text(&opening), opening.len));
    buf_free(&opening);
    return ok;
}

static bool read_manifest(struct audit *audit, struct source *predicate)
{
    struct buf *text = &audit->manifest_text;

    if (source_size(predicate) >= MANIFEST_LIMIT)
        return no_verdict(audit, audit->paths[FILE_MANIFEST].data,
                          "past a limit: the manifest is 256 MiB or longer");
    if (!source_read_all(predicate, text))
        return no_verdict(audit, audit->paths[FILE_MANIFEST].data, predicate->error);
    return (scan_document(
                &audit->manifest, text->data, text->len,
                (struct scan_options){.flaws = FLAW_REPEATED_KEY, .max_depth = SCAN_MAX_DEPTH}) &&
            audit->manifest.flaw == FLAW_NONE) ||
           deny(audit, FILE_MANIFEST, RULE_STATEMENT_MALFORMED, "the manifest is not strict JSON");
}

static bool check_statements(struct audit *audit, struct source *predicates)
{
    const struct scanner *receipt = &predicates[FILE_SIGNED_RECEIPT].scanner;

    if (!audit_has(audit, FILE_SIGNED_RECORD))
        return true;
    return check_record_statement(audit) &&
           (!audit_has(audit, FILE_SIGNED_RECEIPT) ||
            check_statement(audit, FILE_SIGNED_RECEIPT,
                            contract_id(&audit->statements[FILE_SIGNED_RECEIPT], receipt->start,
                                        (size_t)(receipt->at - receipt->start)))) &&
           (!audit_has(audit, FILE_MANIFEST) ||
            (check_statement(audit, FILE_MANIFEST, MANIFEST_TYPE) &&
             read_manifest(audit, &predicates[FILE_MANIFEST])));
}

static void close_files(struct audit *audit)
{
    for (int file = 0; file < FILE_CHECKPOINT; file++) {
        payload_free(&audit->envelopes[file].payload);
        source_close(&audit->sources[file]);
    }
    source_close(&audit->named);
    intent_logs_close(&audit->logs);
    content_check_close(&audit->content);
}

/* A proof or a timestamp that is denied may only have been saved anew. */
static void check_encoding(struct audit *audit, enum export_file file,
                           const char *(*encoding_of)(struct source *))
{
    struct source source;

    if (!audit_has(audit, file) || audit->culprit != audit->paths[file].data ||
        audit->error[0] != '\0')
        return;
    audit_open_file(audit, file, &source);
    fails(audit, audit->culprit, encoding_of(&source));
    source_close(&source);
}

bool audit_run(struct audit *audit)
{
    struct source predicates[FILE_CHECKPOINT] = {0};
    const bool passed = audit_find_files(audit) && open_envelopes(audit, predicates) &&
                        read_checkpoints(audit) && vouching_read(audit) &&
                        judge(audit, predicates) && check_statements(audit, predicates) &&
                        audit_check_rest(audit) &&
                        requirements_check(&audit->requirements, &audit->verdict.record,
                                           &audit->culprit, &audit->verdict.finding) == RULE_NONE &&
                        vouching_check(audit);

    /* A step that failed to give its cause must not leave an allow behind. */
    if (!passed && audit->verdict.finding.rule == RULE_NONE && audit->error[0] == '\0')
        no_verdict(audit, audit->path, "the check could not be finished");
    check_encoding(audit, FILE_PROOF, encoding_of_note);
    check_encoding(audit, FILE_TIMESTAMP, encoding_of_bytes);
    for (int file = FILE_SIGNED_RECORD; file <= FILE_MANIFEST; file++) {
        source_close(&predicates[file]);
        /* Whatever was found in a payload that could not be read again is not its fault. */
        if (audit->statements[file].payload != NULL && audit->sources[file].error[0] != '\0')
            no_verdict(audit, audit->paths[file].data, audit->sources[file].error);
    }
    if (!audit->keeps_files)
        close_files(audit);
    if (audit->verdict.finding.rule == RULE_NO_MEMORY)
        no_verdict(audit, audit->path, "out of memory");
    return audit->error[0] == '\0';
}

void audit_free(struct audit *audit)
{
    close_files(audit);
    for (int file = 0; file < FILE_ANY_COUNT; file++)
        buf_free(&audit->paths[file]);
    log_check_free(&audit->vouching.log);
    scanner_free(&audit->manifest);
    buf_free(&audit->manifest_text);
    intent_logs_free(&audit->logs);
    content_check_free(&audit->content);
    requirements_free(&audit->requirements);
    verdict_free(&audit->verdict);
}
