/* cordon-verify: the command line, and the verdict in words. */
#include "verifier/quote.h"
#include "verifier/verdict.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define RECEIPT_NAME "receipt.json"
#define USAGE "usage: cordon-verify record.json [--json]\n"

enum status {
    STATUS_ALLOW,
    STATUS_DENY,
    STATUS_NO_VERDICT,
};

static const char help[] =
    USAGE "\n"
          "Checks a Containment Journal 1.2 record, and the " RECEIPT_NAME " beside it if there\n"
          "is one. It needs no network.\n"
          "\n"
          "  --json     print only {\"decision\": ..., \"reason\": ...}\n"
          "  --help     print this text\n"
          "  --version  print the version\n"
          "\n"
          "Exit status: 0 allow; 1 deny; 2 no verdict, because a file cannot be read, is not\n"
          "JSON or is past a limit.\n";

/* A file's name may be a stranger's choice too. */
static enum status no_verdict(const char *path, const char *cause)
{
    fputs("cordon-verify: ", stderr);
    for (; *path != '\0'; path++)
        fputc(iscntrl((unsigned char)*path) ? '?' : *path, stderr);
    fprintf(stderr, ": %s\n", cause);
    return STATUS_NO_VERDICT;
}

static void print_cause(const struct verdict *verdict)
{
    if (verdict->receipt_judged)
        printf(RECEIPT_NAME ": ");
    else if (verdict->finding.entry != FINDING_NO_ENTRY)
        printf("entry %" PRId64 ": ", verdict->finding.entry);
    printf("%s\n", verdict->finding.detail);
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

static enum status print_verdict(const struct verdict *verdict, bool json)
{
    bool allowed = verdict->finding.rule == RULE_NONE;
    const char *decision = allowed ? "allow" : "deny";

    if (json) {
        printf("{\"decision\": \"%s\", \"reason\": \"%s\"}\n", decision, verdict_reason(verdict));
    } else {
        printf("%s: %s\n", decision, verdict_reason(verdict));
        (allowed ? print_summary : print_cause)(verdict);
    }
    if (fflush(stdout) != 0)
        return no_verdict("standard output", strerror(errno));
    return allowed ? STATUS_ALLOW : STATUS_DENY;
}

/* A receipt that is there but cannot be opened, a dangling link too, must not pass for none. */
static bool is_there(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0 || errno != ENOENT;
}

static enum status verify(const char *record_path, const char *receipt_path, bool json)
{
    struct source record;
    struct source receipt = {0};
    struct verdict verdict;
    enum status status;
    bool has_receipt = is_there(receipt_path);

    source_open(&record, record_path);
    if (has_receipt)
        source_open(&receipt, receipt_path);
    const struct source *unread = verdict_find(&record, has_receipt ? &receipt : NULL, &verdict);
    if (unread != NULL)
        status = no_verdict(unread == &record ? record_path : receipt_path, unread->error);
    else if (verdict.finding.rule == RULE_NO_MEMORY)
        status = no_verdict(record_path, verdict.finding.detail);
    else
        status = print_verdict(&verdict, json);
    verdict_free(&verdict);
    source_close(&receipt);
    source_close(&record);
    return status;
}

static enum status verify_with_receipt_beside(const char *path, bool json)
{
    const char *slash = strrchr(path, '/');
    struct buf receipt_path = {0};

    buf_add(&receipt_path, path, slash != NULL ? (size_t)(slash + 1 - path) : 0);
    buf_add_text(&receipt_path, RECEIPT_NAME);
    enum status status = receipt_path.failed ? no_verdict(path, "out of memory")
                                             : verify(path, receipt_path.data, json);
    buf_free(&receipt_path);
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    const char *path = NULL;
    int paths = 0;
    bool json = false;

    /* The "-" hands over operands as option 1, so --json may follow one under POSIXLY_CORRECT. */
    for (int option; (option = getopt_long(argc, argv, "-h", options, NULL)) != -1;) {
        switch (option) {
        case 1:
            path = optarg;
            paths++;
            break;
        case 'j':
            json = true;
            break;
        case 'h':
            fputs(help, stdout);
            return 0;
        case 'V':
            puts("cordon-verify " CORDON_VERSION);
            return 0;
        default:
            fputs(USAGE, stderr);
            return STATUS_NO_VERDICT;
        }
    }
    if (paths + argc - optind != 1) {
        fputs("cordon-verify: name exactly one record\n" USAGE, stderr);
        return STATUS_NO_VERDICT;
    }
    return (int)verify_with_receipt_beside(path != NULL ? path : argv[optind], json);
}
