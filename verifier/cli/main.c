/* cordon-verify: the verdict, in words or as JSON. */
#include "verifier/cli/layer.h"
#include "verifier/cli/log.h"
#include "verifier/cli/options.h"
#include "verifier/evidence/manifest.h"
#include "verifier/evidence/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* An audit, and what was noted along the way. */
struct reading {
    struct audit audit;
    struct history history;
    struct tool_users users;
};

static void tell_hint(struct remarks *remarks, struct revision_hint hint)
{
    if (hint.revision == REVISION_1_2)
        return;
    remarks_tell(remarks, "hint",
                 "hint: this looks like a later revision of the format: try --revision %s",
                 revisions[hint.revision].name);
    emit_string(remarks_values(remarks), "revision", revisions[hint.revision].name);
    if (hint.rule == RULE_NO_REGISTRY)
        buf_add_text(remarks_text(remarks), " --refusal-codes FILE");
    else if (hint.rule == RULE_NONE)
        buf_add_text(remarks_text(remarks), ", whose rules it keeps");
    else
        buf_printf(remarks_text(remarks), ", under which it is well formed but breaks %s",
                   rule_name(hint.rule));
}

static void tell_cause(struct remarks *remarks, const struct audit *audit, bool names_export)
{
    const struct finding *finding = &audit->verdict.finding;

    remarks_tell(remarks, "cause", "%s", "");
    struct buf *text = remarks_text(remarks);

    if (names_export) {
        add_path(text, audit->path);
        buf_add_text(text, ": ");
    }
    if (audit->culprit != NULL) {
        add_path(text, basename(audit->culprit));
        buf_add_text(text, ": ");
        emit_string(remarks_values(remarks), "file", basename(audit->culprit));
    } else if (finding->entry != FINDING_NO_ENTRY) {
        buf_printf(text, "entry %" PRId64 ": ", finding->entry);
        emit_int(remarks_values(remarks), "seq", finding->entry);
    }
    buf_add_text(text, finding->detail);
}

static enum status deny(const struct options *options, size_t place, const struct audit *audit)
{
    struct answer answer = {.reason = verdict_reason(&audit->verdict), .remarks.export = place + 1};

    tell_cause(&answer.remarks, audit, options->path_count > 1);
    tell_hint(&answer.remarks, audit->hint);
    return output_answer(&answer);
}

/* `next` is that of the run's successor, or NULL if none was named. */
static void tell_reading(struct remarks *remarks, const struct reading *reading,
                         const struct reading *next)
{
    explain(remarks,
            &(struct allowed){
                .verdict = &reading->audit.verdict,
                .history = &reading->history,
                .users = &reading->users,
                .audit = &reading->audit,
                .manifest = audit_manifest(&reading->audit),
                .successor = next != NULL ? next->audit.verdict.record.header.run_id : NULL,
            });
}

static enum status allow(const struct options *options, const struct reading *readings)
{
    const struct line_reach *line = &options->line;
    const size_t last = options->path_count - 1;
    struct answer answer = {true, verdict_reason(&readings[last].audit.verdict),
                            .label_width = LABEL_WIDTH, .apart = last > 0};

    if (line->subject != NULL && line->count == 0)
        return no_verdict(line->subject, last > 0 ? "--reach names no agent of these exports"
                                                  : "--reach names no agent of this record");
    if (line->subject != NULL && line->from_seq >= readings->audit.verdict.record.chain.count)
        return no_verdict(line->subject, "--from-seq is past the last entry");
    for (size_t i = 0; !options->json && i <= last; i++) {
        answer.remarks.export = i + 1;
        tell_reading(&answer.remarks, &readings[i], i < last ? &readings[i + 1] : NULL);
    }
    answer.remarks.export = 0;
    if (line->subject != NULL)
        explain_trace(&answer.remarks, line);
    return output_answer(&answer);
}

/* False when there is no verdict. Entries and checkpoints are asked of the last export alone. */
static bool read_export(struct options *options, size_t place, struct reading *reading)
{
    const struct record_observer tracer = line_reach_observer(&options->line);
    const struct record_observer users =
        tool_users_observer(&reading->users, options->line.subject != NULL ? &tracer : NULL);
    const struct record_observer historian = history_observer(&reading->history, &users);
    struct audit *audit = &reading->audit;
    bool ok;

    *audit = options->audit;
    audit->path = options->paths[place];
    if (place + 1 < options->path_count)
        audit->requirements.entry_count = audit->requirements.checkpoint_count = 0;
    audit->observer = options->json ? NULL : &historian;
    ok = audit_run(audit);
    audit->observer = NULL;
    return ok;
}

static bool end_run(struct options *options, struct reading *reading)
{
    const struct node *manifest = audit_manifest(&reading->audit);

    return options->json ||
           (tool_users_end_run(&reading->users, manifest) &&
            (options->line.subject == NULL || line_reach_end_run(&options->line, manifest)));
}

static enum status judge_each(struct options *options, struct reading *readings)
{
    for (size_t i = 0; i < options->path_count; i++) {
        struct audit *audit = &readings[i].audit;

        if (!read_export(options, i, &readings[i]))
            return no_verdict(audit->culprit, audit->error);
        if (audit->verdict.finding.rule != RULE_NONE)
            return deny(options, i, audit);
        if (options->path_count > 1 && audit_manifest(audit) == NULL)
            return no_verdict(audit->path, "only a signed manifest links two runs: name each "
                                           "export's folder");
        if (i > 0 && manifest_check_link(audit_manifest(audit), &audit->verdict.record,
                                         audit_manifest(&readings[i - 1].audit),
                                         &readings[i - 1].audit.verdict.record,
                                         &audit->verdict.finding) != RULE_NONE)
            return deny(options, i, audit);
        if (!end_run(options, &readings[i]))
            return no_verdict(audit->path, "out of memory");
    }
    return allow(options, readings);
}

static enum status judge(struct options *options)
{
    struct reading *readings = calloc(options->path_count, sizeof *readings);
    enum status status;

    if (readings == NULL)
        return no_verdict(options->audit.path, "out of memory");
    status = judge_each(options, readings);
    for (size_t i = 0; i < options->path_count; i++) {
        tool_users_free(&readings[i].users);
        history_free(&readings[i].history);
        audit_free(&readings[i].audit);
    }
    free(readings);
    return status;
}

int main(int argc, char **argv)
{
    static struct options options;
    enum status status;

    if (options_read(&options, argc, argv, &status)) {
        if (options.key_file != NULL || options.keyid != NULL)
            status = layer_verify(&options);
        else if (log_file_is(options.audit.path))
            status = log_verify(&options);
        else
            status = judge(&options);
    }
    options_free(&options);
    return (int)status;
}
