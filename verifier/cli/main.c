/* cordon-verify: the verdict, in words or as JSON. */
#include "verifier/cli/explain.h"
#include "verifier/cli/layer.h"
#include "verifier/cli/options.h"
#include "verifier/cli/trace.h"
#include "verifier/evidence/manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void print_hint(struct revision_hint hint)
{
    if (hint.revision == REVISION_1_2)
        return;
    printf("hint: this looks like a later revision of the format: try --revision %s",
           revisions[hint.revision].name);
    if (hint.rule == RULE_NO_REGISTRY)
        printf(" --refusal-codes FILE\n");
    else if (hint.rule == RULE_NONE)
        printf(", whose rules it keeps\n");
    else
        printf(", under which it is well formed but breaks %s\n", rule_name(hint.rule));
}

static void print_cause(const struct audit *audit)
{
    const struct finding *finding = &audit->verdict.finding;

    if (audit->culprit != NULL) {
        print_path(stdout, basename(audit->culprit));
        printf(": ");
    } else if (finding->entry != FINDING_NO_ENTRY) {
        printf("entry %" PRId64 ": ", finding->entry);
    }
    printf("%s\n", finding->detail);
    print_hint(audit->hint);
}

static enum status deny(const struct options *options, const struct audit *audit)
{
    print_decision(options, false, verdict_reason(&audit->verdict));
    if (!options->json && options->path_count > 1) {
        print_path(stdout, audit->path);
        printf(": ");
    }
    if (!options->json)
        print_cause(audit);
    return status_after_output(false);
}

static enum status allow(const struct options *options, const struct reading *readings)
{
    const struct line_reach *line = &options->line;
    const size_t last = options->path_count - 1;

    if (line->subject != NULL && line->count == 0)
        return no_verdict(line->subject, last > 0 ? "--reach names no agent of these exports"
                                                  : "--reach names no agent of this record");
    if (line->subject != NULL && line->from_seq >= readings->audit.verdict.record.chain.count)
        return no_verdict(line->subject, "--from-seq is past the last entry");
    print_decision(options, true, verdict_reason(&readings[last].audit.verdict));
    for (size_t i = 0; !options->json && i <= last; i++) {
        explain(&readings[i], i < last ? &readings[i + 1] : NULL);
        if (last > 0 && (i < last || line->subject != NULL))
            putchar('\n');
    }
    if (line->subject != NULL)
        print_trace(line);
    return status_after_output(true);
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
    /* A signed record is in memory whole, and only one need be at a time. */
    buf_free(&audit->envelopes[FILE_SIGNED_RECORD].text);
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
            return deny(options, audit);
        if (options->path_count > 1 && audit_manifest(audit) == NULL)
            return no_verdict(audit->path, "only a signed manifest links two runs: name each "
                                           "export's folder");
        if (i > 0 && manifest_check_link(audit_manifest(audit), &audit->verdict.record,
                                         audit_manifest(&readings[i - 1].audit),
                                         &readings[i - 1].audit.verdict.record,
                                         &audit->verdict.finding) != RULE_NONE)
            return deny(options, audit);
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
        else
            status = judge(&options);
    }
    options_free(&options);
    return (int)status;
}
