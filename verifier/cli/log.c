#include "verifier/cli/log.h"

#include "verifier/evidence/explain_log.h"

#include <inttypes.h>

enum {
    RUNS_IN_MEMORY = 100000, /* About 22 MiB. */
    RUNS_A_WRITE = 256,
};

struct survey {
    uint64_t runs;
    uint64_t reused;
    struct finding contradiction; /* The first. */
};

static void count(void *context, const struct run_in_log *run)
{
    struct survey *survey = context;

    survey->runs++;
    survey->reused += run->use > 1;
    if (survey->contradiction.rule == RULE_NONE)
        (void)!run_in_log_check(run, &survey->contradiction);
}

static void list(void *context, const struct run_in_log *run)
{
    struct answer *answer = context;
    size_t waiting;

    explain_run_in_log(&answer->remarks, run);
    remarks_items(&answer->remarks, &waiting);
    if (waiting >= RUNS_A_WRITE)
        output_part(answer);
}

static enum status deny(const struct finding *finding)
{
    struct answer answer = {.reason = rule_name(finding->rule), .remarks.export = 1};

    remarks_tell(&answer.remarks, "cause", "%s", finding->detail);
    return output_answer(&answer);
}

/* The decision comes first, and the list may not fit in memory, so the log is gone through again.
 */
static enum status allow(const struct options *options, struct log_file *log,
                         const struct survey *survey)
{
    struct answer answer = {true, "log_consistent", .remarks.export = 1,
                            .label_width = LABEL_WIDTH};
    const struct digest root = log->head.root;
    struct finding finding;

    explain_log_head(&answer.remarks, &log->head);
    remarks_tell(&answer.remarks, "runs", "%" PRIu64, survey->runs);
    emit_int(remarks_values(&answer.remarks), "runs", (int64_t)survey->runs);
    if (survey->reused > 0)
        remarks_warn(&answer.remarks, "warning",
                     "runs that took the id of an earlier one: %" PRIu64, survey->reused);
    if (options->json || (log_runs_visit(log, RUNS_IN_MEMORY, list, &answer, &finding) &&
                          finding.rule == RULE_NONE && digest_equal(&root, &log->head.root)))
        return output_answer(&answer);
    remarks_free(&answer.remarks);
    return no_verdict(log->path, log->error[0] != '\0' ? log->error : "it changed as it was read");
}

enum status log_verify(const struct options *options)
{
    struct log_file log = {options->audit.path, options->audit.keys, .demands = &options->demands};
    struct survey survey = {0};
    struct finding finding;

    if (options->path_count > 1)
        return no_verdict(log.path, "to hold an export to a log, give the log with --log");
    if (options->export_flag != NULL) {
        char cause[80];

        (void)snprintf(cause, sizeof cause, "this is a log, and --%s is for an export",
                       options->export_flag);
        return no_verdict(log.path, cause);
    }
    if (log.keys.count == 0)
        return no_verdict(log.path, "a log needs the signer's public key: give it with --key");
    if (!log_runs_visit(&log, RUNS_IN_MEMORY, count, &survey, &finding))
        return no_verdict(log.path, log.error);
    if (finding.rule != RULE_NONE)
        return deny(&finding);
    if (survey.contradiction.rule != RULE_NONE)
        return deny(&survey.contradiction);
    return allow(options, &log, &survey);
}
