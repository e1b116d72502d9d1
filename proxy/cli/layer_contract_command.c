/* `cordon layer-contract`: a journal's guard verdicts and pass rates, as a signed receipt. */
#include "proxy/cli/command.h"
#include "verifier/base/instant.h"
#include "verifier/evidence/layer_contract.h"
#include "verifier/rules/record.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *record_path, *key_path, *keyid, *assumes, *policy_path, *issued;
static const char *model_id = "unspecified";

static bool read_time(const struct flag *flag, const char *text, struct buf *expected)
{
    int64_t at;

    buf_add_text(expected, "a time as YYYY-MM-DDTHH:MM:SSZ");
    return instant_parse(text, strlen(text), &at) && flag_text.read(flag, text, expected);
}

static const struct flag_type time_type = {read_time, NULL, false};

static const struct flag flags[] = {
    {"--key-file", "F", &flag_text, &key_path, .help = "the shared key: every byte of this file"},
    {"--keyid", "ID", &flag_label, &keyid, .help = "the key's name"},
    {"--assumes", "A,B", &flag_label, &assumes, .help = "what the layers upstream promise"},
    {"--policy", "F", &flag_text, &policy_path, .help = "the policy file, to record its SHA-256"},
    {"--model-id", "ID", &flag_label, &model_id, .help = "the model, if not \"unspecified\""},
    {"--time", "TIME", &time_type, &issued, .help = "the receipt's time, if not now"},
    {0},
};

/* The rates come first in the signed bytes, and nothing may be printed before the record has
 * passed. So the verdicts wait in a temporary file. */
struct draft {
    struct hmac mac;
    struct layer_tally tally;
    struct record_outcome record;
    struct digest policy;
    struct buf labels; /* An array of struct node. */
    struct buf text;
    FILE *verdicts;
};

static bool begin_pass(void *context, const struct header *header)
{
    struct draft *draft = context;

    (void)header;
    layer_tally_free(&draft->tally);
    rewind(draft->verdicts);
    return ftruncate(fileno(draft->verdicts), 0) == 0;
}

static bool add_verdict(struct draft *draft, const struct shaped_entry *shaped, const char *guard,
                        bool allowed)
{
    char digest[DIGEST_TEXT_SIZE];
    const struct layer_verdict verdict = {
        .detail = layer_text(digest_format(&shaped->digest, digest)),
        .guard = layer_text(guard),
        .tool_name = layer_text(shaped->entry.event == EVENT_TOOL_CALL ? shaped->entry.tool : ""),
        .verdict = layer_text(allowed ? "allow" : "block"),
    };

    buf_clear(&draft->text);
    layer_write_verdict(&verdict, draft->tally.verdicts == 0, &draft->text);
    fputs(buf_text(&draft->text), draft->verdicts);
    return !draft->text.failed && layer_tally_add(&draft->tally, &verdict);
}

static bool take_entry(void *draft, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct entry *entry = &shaped->entry;
    bool delivery = entry->event == EVENT_DELIVERY;

    (void)walk;
    if (delivery && entry->dropped)
        return add_verdict(draft, shaped, "topology", false);
    if (delivery || entry->event == EVENT_REFUSAL)
        return add_verdict(draft, shaped, "topology", true) &&
               add_verdict(draft, shaped, "message_policy", delivery);
    if (entry->event == EVENT_TOOL_CALL)
        return add_verdict(draft, shaped, "tool_policy", !(entry->has_refused && entry->refused));
    return entry->event != EVENT_RETRIEVAL ||
           add_verdict(draft, shaped, "retrieval", entry->admitted);
}

/* Each step returns the exit code. */

static int read_labels(struct draft *draft)
{
    for (const char *at = assumes; at != NULL;) {
        const char *end = strchrnul(at, ',');
        struct node label = {.type = NODE_STRING, .text = at + strspn(at, " ")};

        label.len = (uint32_t)(end - label.text);
        while (label.len > 0 && label.text[label.len - 1] == ' ')
            label.len--;
        if (label.len == 0)
            return command_misused(&layer_contract_command, "--assumes has an empty label");
        buf_add(&draft->labels, &label, sizeof label);
        at = *end == ',' ? end + 1 : NULL;
    }
    return draft->labels.failed ? command_failed("out of memory") : EXIT_SUCCESS;
}

static int read_key(struct draft *draft)
{
    struct source source;

    source_open(&source, key_path);
    const char *error = layer_mac_open(&draft->mac, &source);

    source_close(&source);
    return error != NULL ? command_failed("%s: %s", key_path, error) : EXIT_SUCCESS;
}

static int read_policy(struct draft *draft)
{
    struct source source;
    bool ok = true;

    if (policy_path != NULL) {
        source_open(&source, policy_path);
        ok = source_read_all(&source, &draft->text);
        source_close(&source);
    }
    draft->policy = digest_of(buf_text(&draft->text), draft->text.len);
    return ok ? EXIT_SUCCESS : command_failed("%s: %s", policy_path, source.error);
}

static int cannot_spool(void)
{
    return command_failed("cannot use a temporary file: %s", strerror(errno));
}

static int read_record(struct draft *draft)
{
    const struct record_observer observer = {
        .begin = begin_pass, .entry = take_entry, .context = draft};

    if ((draft->verdicts = tmpfile()) == NULL)
        return cannot_spool();
    if (command_read_record(record_path, &observer, &draft->record) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    if (ferror(draft->verdicts) || fseek(draft->verdicts, 0, SEEK_SET) != 0)
        return cannot_spool();
    return EXIT_SUCCESS;
}

static void print_signed(struct draft *draft, const char *bytes, size_t len)
{
    hmac_add(&draft->mac, bytes, len);
    fwrite(bytes, 1, len, stdout);
}

static int print_receipt(struct draft *draft)
{
    static char piece[64 * 1024];
    char last[DIGEST_TEXT_SIZE], policy[DIGEST_TEXT_SIZE], now[INSTANT_TEXT_SIZE];
    char sig[LAYER_SIG_SIZE];
    const struct node name = layer_text(keyid);
    const struct layer_head head = {
        .inputs_hash =
            layer_text(digest_format(&draft->record.chain.head, last) + DIGEST_PREFIX_LEN),
        .model_id = layer_text(model_id),
        .policy_bundle_hash = layer_text(digest_format(&draft->policy, policy) + DIGEST_PREFIX_LEN),
        .run_id = layer_text(draft->record.header.run_id),
        .ts = layer_text(issued != NULL ? issued : instant_format(time(NULL), now)),
        .tally = &draft->tally,
        .assumes = (const void *)draft->labels.data,
        .assumes_count = draft->labels.len / sizeof(struct node),
    };

    layer_tally_finish(&draft->tally);
    buf_clear(&draft->text);
    layer_write_opening(&head, &draft->text);
    print_signed(draft, buf_text(&draft->text), draft->text.len);
    while (!feof(draft->verdicts) && !ferror(draft->verdicts))
        print_signed(draft, piece, fread(piece, 1, sizeof piece, draft->verdicts));
    if (ferror(draft->verdicts))
        return cannot_spool();
    if (draft->text.failed || !layer_mac_finish(&draft->mac, sig))
        return command_failed("out of memory");
    buf_clear(&draft->text);
    layer_write_signature(&name, sig, &draft->text);
    fputs(buf_text(&draft->text), stdout);
    return draft->text.failed ? command_failed("out of memory") : EXIT_SUCCESS;
}

static int run(void)
{
    static int (*const steps[])(struct draft *) = {read_labels, read_key, read_policy, read_record,
                                                   print_receipt};
    struct draft draft = {0};
    int status = EXIT_SUCCESS;

    if (record_path == NULL || key_path == NULL || keyid == NULL)
        return command_misused(&layer_contract_command, "give a record, --key-file and --keyid");
    for (size_t i = 0; status == EXIT_SUCCESS && i < COUNT_OF(steps); i++)
        status = steps[i](&draft);
    if (draft.verdicts != NULL)
        fclose(draft.verdicts);
    hmac_free(&draft.mac);
    layer_tally_free(&draft.tally);
    header_free(&draft.record.header);
    buf_free(&draft.labels);
    buf_free(&draft.text);
    return status;
}

const struct command layer_contract_command = {
    .name = "layer-contract",
    .synopsis = "RECORD --key-file F --keyid ID",
    .summary = "Print a record's pass rate per guard, as a signed receipt",
    .flags = flags,
    .operand = &record_path,
    .run = run,
};
