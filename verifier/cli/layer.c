#include "verifier/cli/layer.h"

#include "verifier/base/quote.h"
#include "verifier/evidence/encoding.h"
#include "verifier/evidence/layer_check.h"

#include <inttypes.h>

enum {
    LAYER_LABEL_WIDTH = 9
};

static void tell_name(struct remarks *remarks, const char *label, const char *key,
                      const struct node *name)
{
    remarks_tell(remarks, label, "%s", quote_bytes(name->text, name->len).text);
    emit_text(remarks_values(remarks), key, name->text, name->len);
}

static void tell_contract(struct remarks *remarks, const struct layer_check *check)
{
    tell_name(remarks, "run", "runId", &check->head.run_id);
    buf_printf(remarks_text(remarks), " (verdicts: %" PRId64 ")", check->tally.verdicts);
    emit_int(remarks_values(remarks), "verdicts", check->tally.verdicts);
    for (size_t i = 0; i < check->tally.count; i++) {
        const struct guarantee *guarantee = &check->tally.items[i];

        tell_name(remarks, "guard", "guard", &guarantee->name);
        buf_printf(remarks_text(remarks), ": allowed %" PRId64 " of %" PRId64, guarantee->allowed,
                   guarantee->sample_size);
        emit_int(remarks_values(remarks), "allowed", guarantee->allowed);
        emit_int(remarks_values(remarks), "sampleSize", guarantee->sample_size);
    }
    for (size_t i = 0; i < check->head.assumes_count; i++)
        tell_name(remarks, "assumes", "assumes", &check->head.assumes[i]);
    remarks_warn(remarks, "note",
                 "the key is shared: whoever can check this receipt could have written it");
}

static enum status report(const struct layer_check *check)
{
    struct answer answer = {.reason = "layer_contract_consistent", .remarks.export = 1};

    if ((answer.allowed = check->finding.rule == RULE_NONE)) {
        answer.label_width = LAYER_LABEL_WIDTH;
        tell_contract(&answer.remarks, check);
    } else {
        answer.reason = rule_name(check->finding.rule);
        remarks_tell(&answer.remarks, "cause", "%s", check->finding.detail);
    }
    return output_answer(&answer);
}

static enum status check_file(const struct options *options, struct hmac *mac,
                              struct source *key_file)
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
    if (cause == NULL && check.finding.rule == RULE_LAYER_CONTRACT_SIGNATURE_INVALID &&
        (cause = encoding_of_bytes(key_file)) != NULL)
        no_verdict(options->key_file, cause);
    else if (cause == NULL)
        status = report(&check);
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
    status =
        error == NULL ? check_file(options, &mac, &key_file) : no_verdict(options->key_file, error);
    source_close(&key_file);
    hmac_free(&mac);
    return status;
}
