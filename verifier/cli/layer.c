#include "verifier/cli/layer.h"

#include "verifier/base/quote.h"
#include "verifier/evidence/layer_check.h"

#include <inttypes.h>

static void print_text(const char *label, const struct node *text)
{
    printf("%-8s %s", label, quote_bytes(text->text, text->len).text);
}

static void print_contract(const struct layer_check *check)
{
    print_text("run", &check->head.run_id);
    printf(" (verdicts: %" PRId64 ")\n", check->tally.verdicts);
    for (size_t i = 0; i < check->tally.count; i++) {
        const struct guarantee *guarantee = &check->tally.items[i];

        print_text("guard", &guarantee->name);
        printf(": allowed %" PRId64 " of %" PRId64 "\n", guarantee->allowed,
               guarantee->sample_size);
    }
    for (size_t i = 0; i < check->head.assumes_count; i++) {
        print_text("assumes", &check->head.assumes[i]);
        putchar('\n');
    }
    puts("note     the key is shared: whoever can check this receipt could have written it");
}

static enum status report(const struct options *options, const struct layer_check *check)
{
    bool allowed = check->finding.rule == RULE_NONE;

    print_decision(options, allowed,
                   allowed ? "layer_contract_consistent" : rule_name(check->finding.rule));
    if (!options->json && allowed)
        print_contract(check);
    else if (!options->json)
        puts(check->finding.detail);
    return status_after_output(allowed);
}

static enum status check_file(const struct options *options, struct hmac *mac)
{
    struct layer_check check = {0};
    struct source source;
    const char *cause = "--key-file is for a layer-contract receipt, and this is none";
    enum status status = STATUS_NO_VERDICT;

    source_open(&source, options->audit.path);
    if (layer_contract_is(&source))
        cause = layer_check_run(&check, &source, mac, options->keyid) ? NULL : "out of memory";
    else if (source_start(&source) && source_peek(&source) != '{')
        (void)!source_value(&source, 0); /* This sets the error if the file is not JSON. */
    if (cause == NULL)
        status = report(options, &check);
    else
        no_verdict(options->audit.path, source.error[0] != '\0' ? source.error : cause);
    layer_check_free(&check);
    source_close(&source);
    return status;
}

enum status layer_verify(const struct options *options)
{
    struct hmac mac;
    struct source key_file;
    const char *error;
    enum status status;

    if (options->journal_flag != NULL) {
        char flag[40];

        (void)snprintf(flag, sizeof flag, "--%s", options->journal_flag);
        return no_verdict(flag, "it is for a journal, and does not go with --key-file or --keyid");
    }
    if (options->key_file == NULL || options->keyid == NULL)
        return no_verdict(options->audit.path, "give both --key-file and --keyid");
    source_open(&key_file, options->key_file);
    error = layer_mac_open(&mac, &key_file);
    status = error == NULL ? check_file(options, &mac) : no_verdict(options->key_file, error);
    source_close(&key_file);
    hmac_free(&mac);
    return status;
}
