/* cordon-verify: the verdict, in words or as JSON. */
#include "verifier/cli/explain.h"
#include "verifier/cli/layer.h"
#include "verifier/cli/options.h"

#include <errno.h>
#include <inttypes.h>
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

static enum status print_verdict(const struct options *options, const struct history *history)
{
    const struct verdict *verdict = &options->audit.verdict;
    bool allowed = verdict->finding.rule == RULE_NONE;
    const char *query_error = allowed ? trace_query_error(&options->trace, &verdict->record) : NULL;

    if (query_error != NULL)
        return no_verdict(options->trace.agent, query_error);
    print_decision(options, allowed, verdict_reason(verdict));
    if (!options->json && allowed) {
        explain(&options->audit, history);
        trace_print(&options->trace, &verdict->record);
    } else if (!options->json) {
        print_cause(&options->audit);
    }
    return status_after_output(allowed);
}

static enum status judge(struct options *options)
{
    struct history history = {0};
    const struct record_observer tracer = trace_observer(&options->trace);
    const struct record_observer historian = history_observer(&history, &tracer);
    struct audit *audit = &options->audit;
    enum status status;

    audit->observer = options->json ? NULL : &historian;
    status = audit_run(audit) ? print_verdict(options, &history)
                              : no_verdict(audit->culprit, audit->error);
    audit->observer = NULL;
    history_free(&history);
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
