/* The verifier's other inputs. The first part goes to each reader, and is then signed so that the
 * code behind a signature reads it too. Any further parts are cordon-verify's command line. */
#include "test/fuzz/fuzz.h"
#include "verifier/base/base64.h"
#include "verifier/cli/options.h"
#include "verifier/evidence/layer_check.h"
#include "verifier/evidence/manifest.h"

#include <getopt.h>
#include <string.h>

static struct key key;
static const struct keys keys = {&key, .count = 1};
static const struct buf *input;

void __real_source_open(struct source *source, const char *path);

/* Whatever file a flag names, it is the first part. */
void __wrap_source_open(struct source *source, const char *path)
{
    (void)path;
    __real_source_open(source, as_file(input));
}

static void check_base64(const struct buf *text)
{
    struct buf bytes = tight_copy(text->data, text->len), again = {0};

    if (base64_decode(&bytes)) {
        base64_add(&again, bytes.data, bytes.len);
        CHECK(same_bytes(&again, text->data, text->len));
    }
    buf_clear(&again);
    base64_add(&again, text->data, text->len);
    CHECK(text->len == 0 || (base64_decode(&again) && same_bytes(&again, text->data, text->len)));
    buf_free(&bytes);
    buf_free(&again);
}

static void check_statement(struct payload *payload)
{
    struct scanner scanner = {0};
    struct statement statement;
    struct finding finding;
    struct source predicate;
    struct buf text = {0};
    struct digest digest;

    if (statement_read(&statement, payload, &finding) != RULE_NONE)
        return;
    CHECK(statement_check(&statement, statement.type, &statement.subjects, &finding) == RULE_NONE);
    statement_open(&statement, &predicate);
    CHECK(source_read_all(&predicate, &text));
    digest = digest_of(text.data, text.len);
    CHECK(same_bytes(&(struct buf){.data = (char *)&digest, .len = sizeof digest},
                     (const char *)&statement.digest, sizeof digest));
    if (scan_document(&scanner, text.data, text.len,
                      (struct scan_options){.max_depth = SCAN_MAX_DEPTH})) {
        manifest_list_predecessor(scanner.nodes, &(struct list){0});
        for (enum manifest_topic topic = 0; topic < TOPIC_COUNT; topic++)
            manifest_list_topic(scanner.nodes, topic, &(struct list){0});
    }
    scanner_free(&scanner);
    source_close(&predicate);
    buf_free(&text);
}

static bool opens(const struct buf *text, const struct buf *payload)
{
    struct envelope envelope = {0};
    struct source source, decoded;
    struct finding finding;
    struct buf bytes = {0};
    bool good;

    __real_source_open(&source, as_file(text));
    good = envelope_is(&source) && envelope_open(&envelope, &source, keys, &finding) &&
           finding.rule == RULE_NONE;
    CHECK(good == (envelope.signer != NULL));
    if (good) {
        payload_open(&envelope.payload, 0, envelope.payload.len, &decoded);
        CHECK(source_read_all(&decoded, &bytes) && same_bytes(payload, bytes.data, bytes.len));
        check_statement(&envelope.payload);
        source_close(&decoded);
    }
    buf_free(&bytes);
    envelope_free(&envelope);
    source_close(&source);
    return good;
}

static void check_signed(const struct buf *payload)
{
    struct buf room = {0}, text = {0};
    uint8_t signature[SIGNATURE_BYTES];
    size_t prefix;

    buf_printf(&room, "%*s", ENVELOPE_HEADROOM, "");
    buf_add(&room, payload->data, payload->len);
    prefix = envelope_add_prefix(room.data + ENVELOPE_HEADROOM, payload->len);
    CHECK(key_sign(&key, room.data + ENVELOPE_HEADROOM - prefix, prefix + payload->len, signature));
    buf_add_text(&text, "{\"payloadType\":\"" ENVELOPE_PAYLOAD_TYPE "\",\"payload\":\"");
    base64_add(&text, payload->data, payload->len);
    buf_add_text(&text, "\",\"signatures\":[{\"sig\":\"");
    base64_add(&text, signature, sizeof signature);
    buf_add_text(&text, "\"}]}");
    CHECK(opens(&text, payload));
    buf_free(&room);
    buf_free(&text);
}

/* Frees the note. */
static enum rule read_checkpoint(struct buf note)
{
    static const char opening[] =
        "{\"agents\":[\"a\",\"b\"],\"claims\":{\"channelsClosed\":true},\"contractId\":"
        "\"" JOURNAL_CONTRACT_ID "\",\"enforcement\":\"enforced\",\"messageFields\":[\"body\"],"
        "\"runId\":\"r\"}";
    struct checkpoint checkpoint = {0};
    struct finding finding;
    enum rule rule = checkpoint_read(&checkpoint, &note, keys, &finding);
    struct header header;

    if (rule == RULE_NONE) {
        CHECK(header_read(opening, sizeof opening - 1, &header, &finding) == RULE_NONE);
        CHECK(checkpoint_check(&checkpoint, &header, 5, &checkpoint.root, &finding) != RULE_NONE ||
              (checkpoint.size <= 5 && strstr(checkpoint.origin.data, "channelsClosed") != NULL));
        header_free(&header);
    }
    checkpoint_free(&checkpoint);
    buf_free(&note);
    return rule;
}

static void check_checkpoint(const struct buf *text)
{
    const char *gap = strstr(text->data, "\n\n");
    uint8_t named[3 + KEY_BYTES] = "n\n\x01", signature[4 + SIGNATURE_BYTES];
    enum rule rule = read_checkpoint(tight_copy(text->data, text->len));
    struct digest hint;
    struct buf note;

    CHECK(rule != RULE_NONE);
    /* The reader drops a CR, a byte order mark and blanks that end a line before it checks. */
    if (rule == RULE_CHECKPOINT_MALFORMED || gap == NULL || strpbrk(text->data, "\r\xEF") != NULL ||
        strstr(text->data, " \n") != NULL || strstr(text->data, "\t\n") != NULL)
        return;
    memcpy(named + 3, key.public, KEY_BYTES);
    hint = digest_of(named, sizeof named);
    memcpy(signature, hint.bytes, 4);
    CHECK(key_sign(&key, text->data, (size_t)(gap + 1 - text->data), signature + 4));
    note = tight_copy(text->data, text->len);
    buf_add_text(&note, "\n\xE2\x80\x94 n ");
    base64_add(&note, signature, sizeof signature);
    CHECK(read_checkpoint(note) == RULE_NONE);
}

static void check_layer(const struct buf *text)
{
    struct layer_check check = {0};
    struct source source, secret;
    struct hmac mac;

    source_of_memory(&source, text->data, text->len);
    if (layer_contract_is(&source)) {
        __real_source_open(&secret, as_file(&(struct buf){.data = "key", .len = 3}));
        CHECK(layer_mac_open(&mac, &secret) == NULL);
        CHECK(layer_check_run(&check, &source, &mac, "k") || source.error[0] != '\0');
        hmac_free(&mac);
        source_close(&secret);
    }
    layer_check_free(&check);
    source_close(&source);
}

static void check_codes(void)
{
    struct codes codes = {0};
    bool read = codes_read(&codes, "codes");
    uint32_t index;

    CHECK(read == (codes.error[0] == '\0'));
    for (size_t i = 0; read && i < codes.names.count; i++) {
        const char *code = codes.names.items[i];

        CHECK(refusal_code_is_well_formed(code, strlen(code)));
        CHECK(names_find(&codes.names, code, &index));
    }
    codes_free(&codes);
}

static void check_options(struct buf *parts, size_t count)
{
    char *arguments[MOST_PARTS + 1] = {"cordon-verify"};
    struct options options = {0};
    enum status status;

    for (size_t i = 1; i < count; i++)
        arguments[i] = parts[i].data;
    optind = 0;
    CHECK(!options_read(&options, (int)count, arguments, &status) || options.audit.path != NULL);
    options_free(&options);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    if (key.pkey == NULL)
        CHECK(key_make(&key));
    input = &parts[0];
    check_base64(input);
    CHECK(!opens(input, input));
    check_signed(input);
    check_checkpoint(input);
    check_layer(input);
    check_codes();
    if (count > 1)
        check_options(parts, count);
}
