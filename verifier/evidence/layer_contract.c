#include "verifier/evidence/layer_contract.h"

#include "verifier/base/decimal.h"
#include "verifier/base/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct node layer_text(const char *text)
{
    return (struct node){.type = NODE_STRING, .len = (uint32_t)strlen(text), .text = text};
}

/* Guarantees */

struct place {
    struct digest name;
    size_t index;
};

double guarantee_rate(const struct guarantee *guarantee)
{
    return (double)guarantee->allowed / (double)guarantee->sample_size;
}

static bool add_guard(struct layer_tally *tally, const struct node *name, const struct place *place)
{
    struct guarantee guarantee = {.name = *name};
    char *copy;

    if (!hashmap_reserve(&tally->places, 1) || !buf_reserve(&tally->memory, sizeof guarantee))
        return false;
    tally->items = (void *)tally->memory.data;
    if ((copy = malloc((size_t)name->len + 1)) == NULL)
        return false;
    guarantee.name.text = memcpy(copy, name->text, name->len);
    buf_add(&tally->memory, &guarantee, sizeof guarantee);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the room is reserved, so the buffer took it. */
    hashmap_put(&tally->places, place);
    tally->count++;
    return true;
}

bool layer_tally_add(struct layer_tally *tally, const struct layer_verdict *verdict)
{
    const struct place fresh = {digest_of(verdict->guard.text, verdict->guard.len), tally->count};
    const struct place *place;

    tally->places.key_size = sizeof fresh.name;
    tally->places.item_size = sizeof fresh;
    if ((place = hashmap_find(&tally->places, &fresh)) == NULL) {
        place = &fresh;
        if (!add_guard(tally, &verdict->guard, place))
            return false;
    }
    tally->items[place->index].allowed += node_is(&verdict->verdict, "allow");
    tally->items[place->index].sample_size++;
    tally->verdicts++;
    return true;
}

static int compare_guarantees(const void *a, const void *b)
{
    return node_compare(&((const struct guarantee *)a)->name, &((const struct guarantee *)b)->name);
}

void layer_tally_finish(struct layer_tally *tally)
{
    if (tally->count > 0)
        qsort(tally->items, tally->count, sizeof *tally->items, compare_guarantees);
}

void layer_tally_free(struct layer_tally *tally)
{
    for (size_t i = 0; i < tally->count; i++)
        free((char *)tally->items[i].name.text);
    buf_free(&tally->memory);
    hashmap_free(&tally->places);
    *tally = (struct layer_tally){0};
}

/* Signed bytes */

static void write_escape(uint32_t code, struct buf *out)
{
    static const char meanings[] = "\"\\\b\f\n\r\t";
    const char *known = code < 0x80 ? memchr(meanings, (int)code, sizeof meanings - 1) : NULL;

    if (known != NULL)
        buf_printf(out, "\\%c", "\"\\bfnrt"[known - meanings]);
    else if (code > 0xffff)
        buf_printf(out, "\\u%04x\\u%04x", 0xd800 | (code - 0x10000) >> 10, 0xdc00 | (code & 0x3ff));
    else
        buf_printf(out, "\\u%04x", code);
}

static void write_string(const char *before, const struct node *string, struct buf *out)
{
    size_t written = 0;

    buf_add_text(out, before);
    buf_add_text(out, "\"");
    for (size_t at = 0; at < string->len;) {
        uint32_t code;
        size_t len = utf8_decode(string->text + at, &code);

        if (code < ' ' || code > '~' || code == '"' || code == '\\') {
            buf_add(out, string->text + written, at - written);
            write_escape(code, out);
            written = at + len;
        }
        at += len;
    }
    buf_add(out, string->text + written, string->len - written);
    buf_add_text(out, "\"");
}

static void write_rate(double rate, struct buf *out)
{
    char digits[DECIMAL_DIGITS_SIZE];
    int point = decimal_shortest(rate, digits);

    if (point > 0)
        buf_printf(out, "%s.0", digits);
    else if (point > -4)
        buf_printf(out, "0.%.*s%s", -point, "000", digits);
    else
        buf_printf(out, "%c%s%se%+03d", digits[0], digits[1] != '\0' ? "." : "", digits + 1,
                   point - 1);
}

static void write_contract(const struct layer_head *head, struct buf *out)
{
    buf_add_text(out, "\"contract\":{\"assumes\":[");
    for (size_t i = 0; i < head->assumes_count; i++)
        write_string(i > 0 ? "," : "", &head->assumes[i], out);
    buf_add_text(out, "],\"guarantees\":[");
    for (size_t i = 0; i < head->tally->count; i++) {
        const struct guarantee *guarantee = &head->tally->items[i];

        write_string(i > 0 ? ",{\"name\":" : "{\"name\":", &guarantee->name, out);
        buf_add_text(out, ",\"pass_rate\":");
        write_rate(guarantee_rate(guarantee), out);
        buf_printf(out, ",\"sample_size\":%" PRId64 "}", guarantee->sample_size);
    }
    buf_add_text(out, "]},");
}

void layer_write_opening(const struct layer_head *head, struct buf *out)
{
    buf_add_text(out, "{");
    if (head->tally != NULL)
        write_contract(head, out);
    write_string("\"inputs_hash\":", &head->inputs_hash, out);
    write_string(",\"model_id\":", &head->model_id, out);
    write_string(",\"policy_bundle_hash\":", &head->policy_bundle_hash, out);
    write_string(",\"run_id\":", &head->run_id, out);
    write_string(",\"schema_version\":1,\"ts\":", &head->ts, out);
    buf_add_text(out, ",\"verdicts\":[");
}

void layer_write_verdict(const struct layer_verdict *verdict, bool first, struct buf *out)
{
    write_string(first ? "{\"detail\":" : ",{\"detail\":", &verdict->detail, out);
    write_string(",\"guard\":", &verdict->guard, out);
    write_string(",\"tool_name\":", &verdict->tool_name, out);
    write_string(",\"verdict\":", &verdict->verdict, out);
    buf_add_text(out, "}");
}

void layer_write_signature(const struct node *keyid, const char *sig, struct buf *out)
{
    write_string("],\"signature\":{\"keyid\":", keyid, out);
    buf_printf(out, ",\"sig\":\"%s\"}}\n", sig);
}

/* HMAC-SHA256 */

const char *layer_mac_open(struct hmac *mac, struct source *key_file)
{
    struct buf key = {0};
    const char *error = NULL;

    *mac = (struct hmac){0};
    if (!source_read_all(key_file, &key))
        error = key_file->error;
    else if (key.len == 0)
        error = "the key file is empty";
    else if (!hmac_start(mac, key.data, key.len))
        error = "HMAC-SHA256 is not available";
    secret_wipe(key.data, key.len);
    buf_free(&key);
    return error;
}

bool layer_mac_finish(struct hmac *mac, char sig[LAYER_SIG_SIZE])
{
    struct digest digest;

    hmac_add(mac, LAYER_CLOSING, sizeof LAYER_CLOSING - 1);
    if (!hmac_end(mac, &digest))
        return false;
    hex_format(digest.bytes, DIGEST_BYTES, sig);
    return true;
}
