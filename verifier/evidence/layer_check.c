#include "verifier/evidence/layer_check.h"

#include "verifier/base/instant.h"
#include "verifier/base/quote.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DENY(check, rule, ...)                                                                     \
    (finding_set(&(check)->finding, RULE_LAYER_CONTRACT_##rule, FINDING_NO_ENTRY, __VA_ARGS__),    \
     false)

enum {
    MOST_MEMBERS = 16 /* Among this many members, one is unknown or repeated. */
};

/* Shape */

struct field {
    const char *name;
    enum node_type type; /* NODE_OTHER_NUMBER takes an integer too. */
    bool optional;
};

static const struct field receipt_fields[] = {
    {"contract", NODE_OBJECT, true},   {"inputs_hash", NODE_STRING, false},
    {"model_id", NODE_STRING, false},  {"policy_bundle_hash", NODE_STRING, false},
    {"run_id", NODE_STRING, false},    {"schema_version", NODE_INTEGER, false},
    {"signature", NODE_OBJECT, false}, {"ts", NODE_STRING, false},
    {"verdicts", NODE_ARRAY, false},   {0},
};
static const struct field contract_fields[] = {
    {"assumes", NODE_ARRAY, false}, {"guarantees", NODE_ARRAY, false}, {0}};
static const struct field guarantee_fields[] = {{"name", NODE_STRING, false},
                                                {"pass_rate", NODE_OTHER_NUMBER, false},
                                                {"sample_size", NODE_INTEGER, false},
                                                {0}};
static const struct field signature_fields[] = {
    {"keyid", NODE_STRING, false}, {"sig", NODE_STRING, false}, {0}};
static const struct field verdict_fields[] = {{"detail", NODE_STRING, false},
                                              {"guard", NODE_STRING, false},
                                              {"tool_name", NODE_STRING, false},
                                              {"verdict", NODE_STRING, false},
                                              {0}};

static struct quoted quote_node(const struct node *string)
{
    return quote_bytes(string->text, string->len);
}

static bool has_shape(struct layer_check *check, const char *what, const struct node *object,
                      const struct field *fields)
{
    static const char *const types[] = {
        [NODE_INTEGER] = "an integer", [NODE_OTHER_NUMBER] = "a number", [NODE_STRING] = "a string",
        [NODE_ARRAY] = "an array",     [NODE_OBJECT] = "an object",
    };
    const struct node *key = object + 1;
    unsigned seen = 0;

    if (object->type != NODE_OBJECT)
        return DENY(check, MALFORMED, "%s should be an object", what);
    for (uint32_t i = 0; i < object->len; i++, key = node_next(key + 1)) {
        enum node_type type = key[1].type;
        unsigned row = 0;

        while (fields[row].name != NULL && !node_is(key, fields[row].name))
            row++;
        if (fields[row].name == NULL || (seen & 1U << row) != 0)
            return DENY(check, MALFORMED, "%s has the %s member \"%s\"", what,
                        fields[row].name == NULL ? "unknown" : "repeated", quote_node(key).text);
        if (type != fields[row].type &&
            (type != NODE_INTEGER || fields[row].type != NODE_OTHER_NUMBER))
            return DENY(check, MALFORMED, "\"%s\" of %s should be %s", fields[row].name, what,
                        types[fields[row].type]);
        seen |= 1U << row;
    }
    for (unsigned row = 0; fields[row].name != NULL; row++) {
        if ((seen & 1U << row) == 0 && !fields[row].optional)
            return DENY(check, MALFORMED, "%s lacks \"%s\"", what, fields[row].name);
    }
    return true;
}

/* Passes over the text. Each returns false to end the check, with an error or a finding. */

typedef bool visitor(struct layer_check *check, const struct node *item, void *context);

/* Reads the array that comes next. `visit` may be NULL. */
static bool each_item(struct layer_check *check, struct source *source, visitor *visit,
                      void *context)
{
    if (!source_take(source, '['))
        return source_not_json(source, "expected '['");
    if (source_take(source, ']'))
        return true;
    do {
        if (!source_value(source, 2) ||
            (visit != NULL && !visit(check, source->scanner.nodes, context)))
            return false;
    } while (source_take(source, ','));
    return source_take(source, ']') || source_not_json(source, "expected ',' or ']'");
}

static void keep(struct buf *outline, const char *before, const struct scanner *scanner)
{
    if (outline != NULL) {
        buf_add_text(outline, before);
        buf_add(outline, scanner->start, (size_t)(scanner->at - scanner->start));
    }
}

/* False, with no error, as soon as the text proves to be some other document. */
static bool read_outline(struct layer_check *check, struct source *source)
{
    const struct scanner *scanner = &source->scanner;
    size_t members = 0;
    bool marked = false;

    if (!source_start(source) || !source_take(source, '{') || source_take(source, '}'))
        return false;
    do {
        struct buf *outline = members < MOST_MEMBERS ? &check->outline : NULL;

        if (source_peek(source) != '"')
            return source_not_json(source, SCAN_NO_KEY);
        if (!source_value(source, 1) || node_is(scanner->nodes, "contractId") ||
            node_is(scanner->nodes, "entries") || node_is(scanner->nodes, "payload"))
            return false;
        bool verdicts = node_is(scanner->nodes, "verdicts");

        marked |= verdicts || node_is(scanner->nodes, "schema_version");
        keep(outline, members++ == 0 ? "{" : ",", scanner);
        if (!source_take(source, ':'))
            return source_not_json(source, "expected ':'");
        if (verdicts && source_peek(source) == '[') {
            check->verdicts_at = source_tell(source);
            if (outline != NULL)
                buf_add_text(outline, ":[]");
            if (!each_item(check, source, NULL, NULL))
                return false;
        } else if (source_value(source, 1)) {
            keep(outline, ":", scanner);
        } else {
            return false;
        }
    } while (source_take(source, ','));
    buf_add_text(&check->outline, "}");
    return (source_take(source, '}') || source_not_json(source, "expected ',' or '}'")) &&
           source_finish(source) && marked;
}

bool layer_contract_is(struct source *source)
{
    struct layer_check check = {0};
    bool is = read_outline(&check, source);

    layer_check_free(&check);
    return is;
}

static bool read_verdict(struct layer_check *check, const struct node *item,
                         struct layer_verdict *out)
{
    const struct node *word = &out->verdict;

    if (!has_shape(check, "a verdict", item, verdict_fields))
        return false;
    *out = (struct layer_verdict){*node_member(item, "detail"), *node_member(item, "guard"),
                                  *node_member(item, "tool_name"), *node_member(item, "verdict")};
    return node_is(word, "allow") || node_is(word, "warn") || node_is(word, "block") ||
           node_is(word, "error") ||
           DENY(check, MALFORMED, "the verdict \"%s\" should be allow, warn, block or error",
                quote_node(word).text);
}

static bool count_verdict(struct layer_check *check, const struct node *item, void *context)
{
    struct layer_verdict verdict;

    (void)context;
    return read_verdict(check, item, &verdict) && layer_tally_add(&check->tally, &verdict);
}

struct signing {
    struct hmac *mac;
    struct buf text;
    bool first;
};

static bool flush(struct signing *signing)
{
    if (signing->text.failed)
        return false;
    hmac_add(signing->mac, signing->text.data, signing->text.len);
    buf_clear(&signing->text);
    return true;
}

static bool sign_verdict(struct layer_check *check, const struct node *item, void *context)
{
    struct signing *signing = context;
    struct layer_verdict verdict;

    if (!read_verdict(check, item, &verdict))
        return false;
    layer_write_verdict(&verdict, signing->first, &signing->text);
    signing->first = false;
    return flush(signing);
}

/* The rules */

static bool read_contract(struct layer_check *check, const struct node *contract)
{
    if (!has_shape(check, "the contract", contract, contract_fields))
        return false;
    const struct node *assumes = node_member(contract, "assumes");
    const struct node *list = node_member(contract, "guarantees");

    for (uint32_t i = 1; i <= assumes->len; i++) {
        if (assumes[i].type != NODE_STRING)
            return DENY(check, MALFORMED, "\"assumes\" should hold only strings");
    }
    for (const struct node *item = list + 1; item < node_next(list); item = node_next(item)) {
        if (!has_shape(check, "a guarantee", item, guarantee_fields))
            return false;
    }
    check->head.tally = &check->tally;
    check->head.assumes = assumes + 1;
    check->head.assumes_count = assumes->len;
    return true;
}

static bool read_head(struct layer_check *check, const struct node *receipt)
{
    const struct node *contract = node_member(receipt, "contract");
    struct layer_head *head = &check->head;
    int64_t at;

    if (!has_shape(check, "the receipt", receipt, receipt_fields) ||
        !has_shape(check, "the signature", node_member(receipt, "signature"), signature_fields))
        return false;
    head->inputs_hash = *node_member(receipt, "inputs_hash");
    head->model_id = *node_member(receipt, "model_id");
    head->policy_bundle_hash = *node_member(receipt, "policy_bundle_hash");
    head->run_id = *node_member(receipt, "run_id");
    head->ts = *node_member(receipt, "ts");
    if (node_member(receipt, "schema_version")->integer != 1)
        return DENY(check, MALFORMED, "\"schema_version\" should be 1");
    if (!instant_parse(head->ts.text, head->ts.len, &at))
        return DENY(check, MALFORMED, "\"ts\" should be a time as YYYY-MM-DDTHH:MM:SSZ");
    return contract == NULL || read_contract(check, contract);
}

static bool is_rate(const struct node *number, double rate)
{
    if (number->type == NODE_INTEGER)
        return (double)number->integer == rate;
    if (number->len == 0)
        return false;
    /* The outline goes on after the number, so strtod stops in time. */
    double value = strtod(number->text, NULL);

    return value == rate && !signbit(value);
}

static bool guarantees_follow(struct layer_check *check, const struct node *contract)
{
    const struct node *list = node_member(contract, "guarantees");
    const struct node *item = list + 1;

    if (list->len != check->tally.count)
        return DENY(check, GUARANTEES_MISMATCH,
                    "guarantees: %" PRIu32 ", but guards with a verdict: %zu", list->len,
                    check->tally.count);
    for (size_t i = 0; i < check->tally.count; i++, item = node_next(item)) {
        const struct guarantee *due = &check->tally.items[i];

        if (node_compare(node_member(item, "name"), &due->name) != 0 ||
            node_member(item, "sample_size")->integer != due->sample_size ||
            !is_rate(node_member(item, "pass_rate"), guarantee_rate(due)))
            return DENY(check, GUARANTEES_MISMATCH,
                        "by the verdicts, guarantee %zu is \"%s\" with %" PRId64 " of %" PRId64
                        " allowed",
                        i, quote_node(&due->name).text, due->allowed, due->sample_size);
    }
    return true;
}

static bool signature_holds(struct layer_check *check, struct source *source, struct hmac *mac,
                            const char *keyid)
{
    const struct node *signature = node_member(check->scanner.nodes, "signature");
    const struct node *named = node_member(signature, "keyid");
    const struct node *given = node_member(signature, "sig");
    struct signing signing = {.mac = mac, .first = true};
    char sig[LAYER_SIG_SIZE];
    bool ok;

    if (!node_is(named, keyid))
        return DENY(check, KEYID_MISMATCH, "it names the key \"%s\", not \"%s\"",
                    quote_node(named).text, quote_text(keyid).text);
    layer_write_opening(&check->head, &signing.text);
    source_seek(source, check->verdicts_at);
    ok = flush(&signing) && each_item(check, source, sign_verdict, &signing) &&
         layer_mac_finish(mac, sig);
    buf_free(&signing.text);
    return ok &&
           ((given->len == sizeof sig - 1 && secret_equal(given->text, sig, given->len)) ||
            DENY(check, SIGNATURE_INVALID,
                 "the receipt was changed, or the key differs: every byte of the key file counts, "
                 "a line ending or a byte order mark too"));
}

static bool passes(struct layer_check *check, struct source *source, struct hmac *mac,
                   const char *keyid)
{
    if (!read_outline(check, source) || check->outline.failed ||
        !scan_document(&check->scanner, check->outline.data, check->outline.len,
                       scan_canonical()) ||
        !read_head(check, check->scanner.nodes))
        return false;
    source_seek(source, check->verdicts_at);
    if (!each_item(check, source, count_verdict, NULL))
        return false;
    layer_tally_finish(&check->tally);
    return (check->head.tally == NULL ||
            guarantees_follow(check, node_member(check->scanner.nodes, "contract"))) &&
           signature_holds(check, source, mac, keyid);
}

bool layer_check_run(struct layer_check *check, struct source *source, struct hmac *mac,
                     const char *keyid)
{
    finding_clear(&check->finding);
    return passes(check, source, mac, keyid) || check->finding.rule != RULE_NONE;
}

void layer_check_free(struct layer_check *check)
{
    layer_tally_free(&check->tally);
    buf_free(&check->outline);
    scanner_free(&check->scanner);
}
