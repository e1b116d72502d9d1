/* The rest of an export must agree with what was signed: the bare record and receipt, the
 * checkpoint, the files of lines and the content. */
#include "verifier/base/digest.h"
#include "verifier/evidence/audit_steps.h"

#include <errno.h>
#include <string.h>

static const char *const names[] = {EXPORT_FILE_NAMES};

static void write_outline(const struct record_outcome *record, struct buf *out)
{
    header_write_opening(&record->header, out);
    buf_add(out, &record->chain.head, sizeof record->chain.head);
    header_write_closing(&record->header, out);
}

static bool is_copy(struct source *source, const struct statement *statement)
{
    struct digest digest;

    return source_size(source) == statement->len && source_digest(source, &digest) &&
           digest_equal(&digest, &statement->digest);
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

static bool files_agree(struct audit *audit)
{
    struct source *sources = audit->sources;
    const struct requirements *requirements = &audit->requirements;

    return (!audit_has(audit, FILE_SIGNED_RECORD) || !audit_has(audit, FILE_RECORD) ||
            is_copy(&sources[FILE_RECORD], &audit->statements[FILE_SIGNED_RECORD]) ||
            bare_record_agrees(audit, &sources[FILE_RECORD])) &&
           (!audit_has(audit, FILE_SIGNED_RECEIPT) || !audit_has(audit, FILE_RECEIPT) ||
            bare_receipt_agrees(audit, &sources[FILE_RECEIPT])) &&
           (!audit_has(audit, FILE_CHECKPOINT) ||
            requirements->checkpoints[requirements->checkpoint_count - 1].checkpoint.size >=
                (uint64_t)audit->verdict.record.chain.count ||
            deny(audit, FILE_CHECKPOINT, RULE_EXPORT_MISMATCH,
                 "it is of an earlier state of the run than the record"));
}

static const char *encoding_of_lines(struct source *lines, const struct node *listed)
{
    struct digest digest;

    return lines != NULL && listed != NULL && listed->type == NODE_STRING &&
                   digest_parse(listed->text, listed->len, &digest)
               ? encoding_of_digested(lines, &digest, true)
               : NULL;
}

static bool check_trail(struct audit *audit, enum export_file file)
{
    const char *path = audit->paths[file].data;
    const struct node *listed = node_member(audit->manifest.nodes, "files");
    const struct node *digest = listed != NULL ? node_member(listed, names[file]) : NULL;
    struct source source = {0}, *lines = audit_has(audit, file) ? &source : NULL;
    bool read;

    if (lines != NULL)
        audit_open_file(audit, file, lines);
    read = file == FILE_CALLS
               ? content_check_calls(&audit->content, lines, digest, &audit->verdict.finding)
               : intent_logs_read(&audit->logs, file, lines, digest);
    if (!read)
        no_verdict(audit, path, source.error[0] != '\0' ? source.error : strerror(errno));
    else if (audit->verdict.finding.rule != RULE_NONE)
        fails(audit, path, encoding_of_lines(lines, digest));
    source_close(&source);
    return read && audit->verdict.finding.rule == RULE_NONE;
}

static bool check_intent_logs(struct audit *audit)
{
    audit->logs.keys = audit->keys;
    audit->logs.header = &audit->verdict.record.header;
    audit->logs.finding = &audit->verdict.finding;
    return !audit_has(audit, FILE_MANIFEST) ||
           (check_trail(audit, FILE_FLIGHT) && check_trail(audit, FILE_TRAJECTORIES));
}

static bool check_content(struct audit *audit)
{
    struct content_check *content = &audit->content;

    return (!audit_has(audit, FILE_MANIFEST) || check_trail(audit, FILE_CALLS)) &&
           (content_check_pieces(content, &audit->verdict.finding) ||
            no_verdict(audit, content->folder.data, content->error)) &&
           stands(audit, content->folder.data, audit->verdict.finding.rule);
}

bool audit_check_rest(struct audit *audit)
{
    return files_agree(audit) && check_intent_logs(audit) && check_content(audit);
}
