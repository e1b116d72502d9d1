/* cordon-verify: the verdict, in words or as JSON. */
#include "verifier/cli/layer.h"
#include "verifier/cli/options.h"
#include "verifier/quote.h"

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

static void print_summary(const struct verdict *verdict)
{
    const struct header *header = &verdict->record.header;
    const struct chain *chain = &verdict->record.chain;
    const struct blast_receipt *receipt = &verdict->receipt;
    char head[DIGEST_TEXT_SIZE];
    struct buf claims = {0};

    claims_write(&header->claims, &claims);
    printf("run      %s (%s, %zu agents)\n", quote_text(header->run_id).text,
           header->enforced ? "enforced" : "advisory", header->agents.count);
    printf("entries  %" PRId64 "\n", chain->count);
    printf("head     %s\n", digest_format(&chain->head, head));
    printf("claims   %s\n", buf_text(&claims));
    buf_free(&claims);
    if (!verdict->receipt_judged) {
        printf("receipt  none beside the record\n");
        return;
    }
    printf("receipt  from entry %" PRId64 ", %s reached %zu of the other agents "
           "(deliveries: %" PRId64 ", tool calls: %" PRId64 ")\n",
           receipt->from_seq, quote_text(header->agents.items[receipt->subject]).text,
           receipt->agent_count, receipt->deliveries, receipt->tool_calls);
}

static enum status print_verdict(const struct options *options)
{
    const struct verdict *verdict = &options->audit.verdict;
    bool allowed = verdict->finding.rule == RULE_NONE;

    print_decision(options, allowed, verdict_reason(verdict));
    if (!options->json && allowed)
        print_summary(verdict);
    else if (!options->json)
        print_cause(&options->audit);
    return status_after_output(allowed);
}

int main(int argc, char **argv)
{
    static struct options options;
    struct audit *audit = &options.audit;
    enum status status;

    if (options_read(&options, argc, argv, &status)) {
        if (options.key_file != NULL || options.keyid != NULL)
            status = layer_verify(&options);
        else if (audit_run(audit))
            status = print_verdict(&options);
        else
            status = no_verdict(audit->culprit, audit->error);
    }
    options_free(&options);
    return (int)status;
}
