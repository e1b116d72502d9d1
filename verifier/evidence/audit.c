#include "verifier/evidence/audit.h"

#include "verifier/evidence/layer_check.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define ENTRIES_OPENING "\"entries\":["

static const char *const names[] = {EXPORT_FILE_NAMES, PROOF_FILE_NAME, TIMESTAMP_FILE_NAME};

/* Each step returns false to end the audit, with an error or a finding. */

static bool no_verdict(struct audit *audit, const char *path, const char *cause)
{
    audit->culprit = path;
    (void)snprintf(audit->error, sizeof audit->error, "%s", cause);
    return false;
}

static bool stands(struct audit *audit, const char *path, enum rule rule)
{
    if (rule != RULE_NONE)
        audit->culprit = path;
    return rule == RULE_NONE;
}

static bool deny(struct audit *audit, enum export_file file, enum rule rule, const char *cause)
{
    return stands(audit, audit->paths[file].data,
                  finding_set(&audit->verdict.finding, rule, FINDING_NO_ENTRY, "%s", cause));
}

static bool has(const struct audit *audit, enum export_file file)
{
    return audit->paths[file].len > 0;
}

/* A file that is there but cannot be opened, a dangling link too, must not pass for none. */
static bool look_for(struct audit *audit, enum export_file file)
{
    const char *slash = strrchr(audit->path, '/');
    struct buf *path = &audit->paths[file];
    struct stat info;

    if (audit->whole)
        buf_printf(path, "%s%s", audit->path, slash != NULL && slash[1] == '\0' ? "" : "/");
    else
        buf_add(path, audit->path, slash != NULL ? (size_t)(slash + 1 - audit->path) : 0);
    buf_add_text(path, names[file]);
    if (path->failed)
        return no_verdict(audit, audit->path, "out of memory");
    if (lstat(path->data, &info) != 0 && errno == ENOENT)
        path->len = 0;
    return true;
}

void audit_open_file(struct audit *audit, enum export_file file, struct source *source)
{
    source_open(source, audit->paths[file].data);
}

static bool find_export(struct audit *audit)
{
    /* A required checkpoint makes signatures required too. Otherwise a folder stripped of them
     * would pass, with any entries after the checkpoint. */
    bool any_signed = audit->requirements.checkpoint_count > 0;

    for (int file = 0; file < FILE_ANY_COUNT; file++) {
        if (!look_for(audit, file))
            return false;
        any_signed |= file >= FILE_SIGNED_RECORD && has(audit, file);
    }
    if (any_signed && audit->keys.count == 0 && !audit->keys.waived)
        return no_verdict(audit, audit->path,
                          "a signed export needs the signer's public key: give it with --key");
    for (int file = 0; any_signed && file <= FILE_CHECKPOINT; file++) {
        if (!has(audit, file))
            return deny(audit, file, RULE_EXPORT_INCOMPLETE,
                        "this file of a signed export is missing");
    }
    if (any_signed)
        audit->requirements.checkpoints[audit->requirements.checkpoint_count++].path =
            audit->paths[FILE_CHECKPOINT].data;
    if (!content_check_open(&audit->content, audit->path))
        return no_verdict(audit, buf_text(&audit->content.folder), strerror(errno));
    return has(audit, FILE_RECORD) ||
           no_verdict(audit, audit->path, "this folder has no record.json");
}

/* A file named as an envelope must be one: with a checkpoint to use the key on, a bare record
 * could otherwise stand in for it. */
static bool named_as_envelope(const struct audit *audit)
{
    return strstr(basename(audit->path), ".dsse") != NULL &&
           audit->requirements.checkpoint_count > 0;
}

static bool find_beside(struct audit *audit, struct source *named)
{
    enum export_file file =
        named_as_envelope(audit) || envelope_is(named) ? FILE_SIGNED_RECORD : FILE_RECORD;

    if (file == FILE_RECORD && layer_contract_is(named))
        return no_verdict(audit, audit->path,
                          "a layer-contract receipt needs --key-file and --keyid");
    buf_add_text(&audit->paths[file], audit->path);
    if (audit->paths[file].failed || named->error[0] != '\0')
        return no_verdict(audit, audit->path,
                          named->error[0] != '\0' ? named->error : "out of memory");
    return look_for(audit, FILE_RECEIPT) &&
           (file == FILE_RECORD || look_for(audit, FILE_SIGNED_RECEIPT));
}

/* No one must be left believing that a signature was checked when none was. */
static bool keys_fit_files(struct audit *audit)
{
    bool needed = has(audit, FILE_SIGNED_RECORD) || audit->requirements.checkpoint_count > 0;

    if (needed && audit->keys.count == 0 && !audit->keys.waived)
        return no_verdict(
            audit, audit->path,
            "an envelope or a checkpoint needs the signer's public key: give it with --key");
    return needed || audit->keys.count == 0 ||
           no_verdict(
               audit, audit->path,
               "--key has nothing to check: this is no envelope in valid JSON, and there is no "
               "--checkpoint");
}

static bool open_envelopes(struct audit *audit, struct source *sources)
{
    struct finding *finding = &audit->verdict.finding;

    for (int file = FILE_SIGNED_RECORD; file <= FILE_MANIFEST; file++) {
        struct envelope *envelope = &audit->envelopes[file];
        const char *path = audit->paths[file].data;

        if (!has(audit, file))
            continue;
        if (!envelope_open(envelope, &sources[file], audit->keys, finding))
            return no_verdict(audit, path, sources[file].error);
        if (!stands(audit, path, finding->rule) ||
            !stands(audit, path,
                    statement_read(&audit->statements[file], envelope->payload, envelope->len,
                                   finding)))
            return false;
        source_close(&sources[file]);
        source_of_memory(&sources[file], audit->statements[file].predicate,
                         audit->statements[file].len);
    }
    return true;
}

static bool read_checkpoints(struct audit *audit)
{
    bool ok = true;

    for (size_t i = 0; ok && i < audit->requirements.checkpoint_count; i++) {
        struct required_checkpoint *pin = &audit->requirements.checkpoints[i];
        struct buf text = {0};
        struct source source;

        source_open(&source, pin->path);
        ok = (source_read_all(&source, &text) || no_verdict(audit, pin->path, source.error)) &&
             stands(audit, pin->path,
                    checkpoint_read(&pin->checkpoint, &text, audit->keys, &audit->verdict.finding));
        source_close(&source);
        buf_free(&text);
    }
    return ok;
}

/* Holds a signed record's text to the canonical bytes of what was read from it. */
struct text_check {
    const struct statement *statement;
    size_t start; /* The offset of the first entry. */
    size_t at;
    bool same;
};

static void collate(struct text_check *text_check, const char *bytes, size_t len)
{
    const struct statement *statement = text_check->statement;

    text_check->same = text_check->same && len <= statement->len - text_check->at &&
                       memcmp(statement->predicate + text_check->at, bytes, len) == 0;
    text_check->at += len;
}

static bool begin_text_check(void *context, const struct header *header)
{
    struct text_check *text_check = context;
    const struct statement *statement = text_check->statement;
    const char *found =
        memmem(statement->predicate, statement->len, ENTRIES_OPENING, sizeof ENTRIES_OPENING - 1);

    (void)header;
    text_check->same = found != NULL;
    text_check->start = text_check->at =
        found != NULL ? (size_t)(found - statement->predicate) + sizeof ENTRIES_OPENING - 1 : 0;
    return true;
}

static bool collate_entry(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    (void)walk;
    collate(context, ",", shaped->entry.seq > 0);
    collate(context, shaped->canonical, shaped->canonical_len);
    return true;
}

static bool is_canonical(struct text_check *text_check, const struct header *header)
{
    struct buf text = {0};

    header_write_closing(header, &text);
    collate(text_check, buf_text(&text), text.len);
    text_check->same &= text_check->at == text_check->statement->len;
    text_check->at = 0;
    buf_clear(&text);
    header_write_opening(header, &text);
    collate(text_check, buf_text(&text), text.len);
    buf_free(&text);
    return text_check->same && text_check->at == text_check->start;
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

static bool judge(struct audit *audit, struct source *sources)
{
    enum export_file record = has(audit, FILE_SIGNED_RECORD) ? FILE_SIGNED_RECORD : FILE_RECORD;
    enum export_file receipt = has(audit, FILE_SIGNED_RECEIPT) ? FILE_SIGNED_RECEIPT : FILE_RECEIPT;
    struct text_check text_check = {.statement = &audit->statements[record]};
    const struct record_observer log = log_check_observer(&audit->vouching.log, audit->observer);
    const struct record_observer *last = audit->vouching.has_log ? &log : audit->observer;
    const struct record_observer content = content_check_observer(&audit->content, last);
    const struct record_observer *next = audit->content.count > 0 ? &content : last;
    const struct record_observer noter = intent_logs_observer(&audit->logs, next);
    const struct record_observer requirements = requirements_observer(
        &audit->requirements,
        has(audit, FILE_FLIGHT) || has(audit, FILE_TRAJECTORIES) ? &noter : next);
    const struct record_observer collator = {begin_text_check, collate_entry, &text_check,
                                             &requirements};
    struct verdict *verdict = &audit->verdict;
    const struct source *unread = verdict_find_as(
        audit->edition, &sources[record], has(audit, receipt) ? &sources[receipt] : NULL,
        record == FILE_RECORD ? &requirements : &collator, verdict);

    if (unread != NULL && unread - sources >= FILE_SIGNED_RECORD)
        return deny(audit, (enum export_file)(unread - sources), RULE_STATEMENT_MALFORMED,
                    unread->error);
    if (unread != NULL)
        return no_verdict(audit, audit->paths[unread - sources].data, unread->error);
    if (verdict->finding.rule == RULE_NO_REGISTRY)
        return lacks_registry(audit, audit->paths[record].data);
    if (audit->wants_hint)
        audit->hint = verdict_hint(audit->edition, verdict->finding.rule, &sources[record],
                                   has(audit, receipt) ? &sources[receipt] : NULL);
    if (!stands(audit, verdict->receipt_judged ? audit->paths[receipt].data : NULL,
                verdict->finding.rule))
        return false;
    if (record == FILE_SIGNED_RECORD && !is_canonical(&text_check, &verdict->record.header))
        return deny(audit, record, RULE_STATEMENT_MALFORMED,
                    "the signed record is not in canonical form");
    return receipt == FILE_RECEIPT || sources[receipt].scanner.verbatim ||
           deny(audit, receipt, RULE_STATEMENT_MALFORMED,
                "the signed receipt is not in canonical form");
}

/* A predicate that has passed the rules has one contractId, whichever host that names. */
static const char *contract_id(const struct statement *statement)
{
    char member[sizeof statement->type + 20];
    int len = snprintf(member, sizeof member, "\"contractId\":\"%s\"", statement->type);

    return memmem(statement->predicate, statement->len, member, (size_t)len) != NULL
               ? statement->type
               : "the predicate's contractId";
}

static bool check_statements(struct audit *audit)
{
    const struct statement *record = &audit->statements[FILE_SIGNED_RECORD];
    const struct statement *manifest = &audit->statements[FILE_MANIFEST];
    struct subjects subjects;

    if (!has(audit, FILE_SIGNED_RECORD))
        return true;
    subjects = (struct subjects){digest_of(record->predicate, record->len),
                                 audit->verdict.record.chain.head};
    for (int file = FILE_SIGNED_RECORD; file <= FILE_MANIFEST; file++) {
        const struct statement *statement = &audit->statements[file];

        if (has(audit, file) &&
            !stands(audit, audit->paths[file].data,
                    statement_check(statement,
                                    file == FILE_MANIFEST ? MANIFEST_TYPE : contract_id(statement),
                                    &subjects, &audit->verdict.finding)))
            return false;
    }
    return !has(audit, FILE_MANIFEST) ||
           (scan_document(
                &audit->manifest, manifest->predicate, manifest->len,
                (struct scan_options){.flaws = FLAW_REPEATED_KEY, .max_depth = SCAN_MAX_DEPTH}) &&
            audit->manifest.flaw == FLAW_NONE) ||
           deny(audit, FILE_MANIFEST, RULE_STATEMENT_MALFORMED, "the manifest is not strict JSON");
}

static void write_outline(const struct record_outcome *record, struct buf *out)
{
    header_write_opening(&record->header, out);
    buf_add(out, &record->chain.head, sizeof record->chain.head);
    header_write_closing(&record->header, out);
}

/* The layout of a bare file is free, so the two are compared by what they say. */
static bool bare_record_agrees(struct audit *audit, struct source *source)
{
    struct buf ours = {0}, theirs = {0};
    struct record_outcome bare;
    bool read = record_judge_as(audit->edition, source, NULL, &bare), same = false;

    if (read && bare.finding.rule == RULE_NONE) {
        write_outline(&audit->verdict.record, &ours);
        write_outline(&bare, &theirs);
        same =
            !ours.failed && ours.len == theirs.len && memcmp(ours.data, theirs.data, ours.len) == 0;
    }
    header_free(&bare.header);
    buf_free(&ours);
    buf_free(&theirs);
    if (!read)
        return no_verdict(audit, audit->paths[FILE_RECORD].data, source->error);
    return same ||
           deny(audit, FILE_RECORD, RULE_EXPORT_MISMATCH, "it is not the record that was signed");
}

static bool bare_receipt_agrees(struct audit *audit, struct source *source)
{
    const struct verdict *verdict = &audit->verdict;
    struct finding finding;
    uint32_t subject;
    int64_t from_seq;

    if (!source_start(source) || !source_last_value(source))
        return no_verdict(audit, audit->paths[FILE_RECEIPT].data, source->error);
    blast_receipt_peek(&source->scanner, &verdict->record.header, &subject, &from_seq);
    return (subject == verdict->receipt.subject && from_seq == verdict->receipt.from_seq &&
            blast_receipt_judge(&source->scanner, &verdict->record.header, &verdict->receipt,
                                &finding) == RULE_NONE) ||
           deny(audit, FILE_RECEIPT, RULE_EXPORT_MISMATCH, "it is not the receipt that was signed");
}

static bool files_agree(struct audit *audit, struct source *sources)
{
    const struct requirements *requirements = &audit->requirements;

    return (!has(audit, FILE_SIGNED_RECORD) || !has(audit, FILE_RECORD) ||
            bare_record_agrees(audit, &sources[FILE_RECORD])) &&
           (!has(audit, FILE_SIGNED_RECEIPT) || !has(audit, FILE_RECEIPT) ||
            bare_receipt_agrees(audit, &sources[FILE_RECEIPT])) &&
           (!has(audit, FILE_CHECKPOINT) ||
            requirements->checkpoints[requirements->checkpoint_count - 1].checkpoint.size >=
                (uint64_t)audit->verdict.record.chain.count ||
            deny(audit, FILE_CHECKPOINT, RULE_EXPORT_MISMATCH,
                 "it is of an earlier state of the run than the record"));
}

static bool check_trail(struct audit *audit, enum export_file file)
{
    const char *path = audit->paths[file].data;
    FILE *lines = has(audit, file) ? fopen(path, "rbe") : NULL;
    const struct node *listed = node_member(audit->manifest.nodes, "files");
    const struct node *digest = listed != NULL ? node_member(listed, names[file]) : NULL;
    bool read = (lines != NULL || !has(audit, file)) &&
                (file == FILE_CALLS
                     ? content_check_calls(&audit->content, lines, digest, &audit->verdict.finding)
                     : intent_logs_read(&audit->logs, file, lines, digest));

    if (!read)
        no_verdict(audit, path, strerror(errno));
    if (lines != NULL)
        (void)fclose(lines);
    return read && stands(audit, path, audit->verdict.finding.rule);
}

static bool check_intent_logs(struct audit *audit)
{
    audit->logs.keys = audit->keys;
    audit->logs.header = &audit->verdict.record.header;
    audit->logs.finding = &audit->verdict.finding;
    return !has(audit, FILE_MANIFEST) ||
           (check_trail(audit, FILE_FLIGHT) && check_trail(audit, FILE_TRAJECTORIES));
}

static bool check_content(struct audit *audit)
{
    struct content_check *content = &audit->content;

    return (!has(audit, FILE_MANIFEST) || check_trail(audit, FILE_CALLS)) &&
           (content_check_pieces(content, &audit->verdict.finding) ||
            no_verdict(audit, content->folder.data, strerror(errno))) &&
           stands(audit, content->folder.data, audit->verdict.finding.rule);
}

bool audit_run(struct audit *audit)
{
    struct source sources[FILE_COUNT] = {0}, named = {0};
    struct stat info;
    bool ok;

    if (!(audit->whole = stat(audit->path, &info) == 0 && S_ISDIR(info.st_mode)))
        source_open(&named, audit->path);
    ok = (audit->whole ? find_export(audit) : find_beside(audit, &named)) && keys_fit_files(audit);
    for (int file = 0; ok && file < FILE_CHECKPOINT; file++) {
        /* The file may be a pipe, which cannot be opened twice. */
        if (!audit->whole && has(audit, file) &&
            (file == FILE_RECORD || file == FILE_SIGNED_RECORD)) {
            sources[file] = named;
            named = (struct source){0};
        } else if (has(audit, file)) {
            audit_open_file(audit, file, &sources[file]);
        }
    }
    if (ok && open_envelopes(audit, sources) && read_checkpoints(audit) && vouching_read(audit) &&
        judge(audit, sources) && check_statements(audit) && files_agree(audit, sources) &&
        check_intent_logs(audit) && check_content(audit) &&
        requirements_check(&audit->requirements, &audit->verdict.record, &audit->culprit,
                           &audit->verdict.finding) == RULE_NONE)
        (void)!vouching_check(audit);
    for (int file = 0; file < FILE_COUNT; file++)
        source_close(&sources[file]);
    source_close(&named);
    if (audit->verdict.finding.rule == RULE_NO_MEMORY)
        no_verdict(audit, audit->path, "out of memory");
    return audit->error[0] == '\0';
}

void audit_free(struct audit *audit)
{
    for (int file = 0; file < FILE_COUNT; file++)
        envelope_free(&audit->envelopes[file]);
    for (int file = 0; file < FILE_ANY_COUNT; file++)
        buf_free(&audit->paths[file]);
    log_check_free(&audit->vouching.log);
    scanner_free(&audit->manifest);
    intent_logs_free(&audit->logs);
    content_check_free(&audit->content);
    requirements_free(&audit->requirements);
    verdict_free(&audit->verdict);
}
