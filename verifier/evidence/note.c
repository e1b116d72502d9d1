#include "verifier/evidence/note.h"

#include "verifier/base/base64.h"
#include "verifier/base/decimal.h"
#include "verifier/base/digest.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <inttypes.h>

#define SIGNATURE_MARK "\xE2\x80\x94 "

enum {
    KEY_HINT_BYTES = 4,
    TIME_BYTES = 8,
    TYPE_SIGNATURE = 1,
    TYPE_COSIGNATURE = 4,
};

/* A signature starts with the first bytes of this, which tell a reader which key to try. */
static struct digest hint_of(const char *name, size_t len, uint8_t type, const struct key *key)
{
    struct hasher hasher;

    hasher_start(&hasher);
    hasher_add(&hasher, name, len);
    hasher_add(&hasher, "\n", 1);
    hasher_add(&hasher, &type, 1);
    hasher_add(&hasher, key->public, KEY_BYTES);
    return hasher_end(&hasher);
}

bool note_write(struct buf *out, const char *origin, uint64_t size, const struct digest *root,
                const struct key *key)
{
    const struct digest hint = hint_of(origin, strlen(origin), TYPE_SIGNATURE, key);
    uint8_t signature[KEY_HINT_BYTES + SIGNATURE_BYTES];
    const size_t start = out->len;

    buf_printf(out, "%s\n%" PRIu64 "\n", origin, size);
    base64_add(out, root->bytes, DIGEST_BYTES);
    buf_add_text(out, "\n");
    if (out->failed ||
        !key_sign(key, out->data + start, out->len - start, signature + KEY_HINT_BYTES))
        return false;
    memcpy(signature, hint.bytes, KEY_HINT_BYTES);
    buf_printf(out, "\n" SIGNATURE_MARK "%s ", origin);
    base64_add(out, signature, sizeof signature);
    buf_add_text(out, "\n");
    return !out->failed;
}

void note_tidy(struct buf *text)
{
    size_t len = 0;

    for (size_t at = utf8_mark_len(text->data, text->len); at < text->len; at++) {
        while (text->data[at] == '\n' && len > 0 && isblank((unsigned char)text->data[len - 1]))
            len--;
        if (text->data[at] != '\r')
            text->data[len++] = text->data[at];
    }
    text->len = len;
    buf_add_text(text, "\n");
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

bool note_read(struct note *out, const char *text, size_t len)
{
    const char *gap = strstr(text, "\n\n"), *size = next_line(text), *root = next_line(size);

    if (len > MOST_NOTE_BYTES || strlen(text) != len || gap == NULL)
        return false;
    *out = (struct note){.body = text,
                         .body_len = (size_t)(gap + 1 - text),
                         .origin_len = strcspn(text, "\n"),
                         .signatures = gap + 2};
    return out->origin_len > 0 && decimal_read(size, strcspn(size, "\n"), &out->size) &&
           base64_decode_exactly(root, strcspn(root, "\n"), out->root.bytes, DIGEST_BYTES);
}

struct signature_line {
    const char *name;
    size_t name_len;
    const char *encoded;
    size_t encoded_len;
};

static bool split_line(const char *line, struct signature_line *out)
{
    if (strncmp(line, SIGNATURE_MARK, sizeof SIGNATURE_MARK - 1) != 0)
        return false;
    out->name = line + sizeof SIGNATURE_MARK - 1;
    out->name_len = strcspn(out->name, " \n");
    if (out->name[out->name_len] != ' ')
        return false;
    out->encoded = out->name + out->name_len + 1;
    out->encoded_len = strcspn(out->encoded, " \n");
    return true;
}

static bool line_signs(const char *text, const struct note *note, struct keys keys)
{
    uint8_t signature[KEY_HINT_BYTES + SIGNATURE_BYTES];
    struct signature_line line;

    if (!split_line(text, &line) ||
        !base64_decode_exactly(line.encoded, line.encoded_len, signature, sizeof signature))
        return false;
    for (size_t i = 0; i < keys.count; i++) {
        const struct digest hint =
            hint_of(line.name, line.name_len, TYPE_SIGNATURE, &keys.items[i]);

        if (memcmp(hint.bytes, signature, KEY_HINT_BYTES) == 0 &&
            key_verifies(&keys.items[i], note->body, note->body_len, signature + KEY_HINT_BYTES))
            return true;
    }
    return keys.waived;
}

bool note_is_signed(const struct note *note, struct keys keys)
{
    for (const char *line = note->signatures; *line != '\0'; line = next_line(line)) {
        if (line_signs(line, note, keys))
            return true;
    }
    return false;
}

static bool is_key_name(const char *name, size_t len)
{
    for (size_t at = 0, step; at < len; at += step) {
        if ((step = utf8_char_len(name + at, len - at)) == 0 || (uint8_t)name[at] <= ' ' ||
            name[at] == '\x7f')
            return false;
    }
    return len > 0 && len < VKEY_NAME_SIZE;
}

const char *vkey_read(struct vkey *out, const char *text)
{
    const size_t name_len = strcspn(text, "+");
    const char *id = text + name_len + 1, *encoded;
    char hex[2 * KEY_HINT_BYTES + 1];
    uint8_t material[1 + KEY_BYTES];
    struct digest hint;

    if (text[name_len] != '+' || strcspn(id, "+") != sizeof hex - 1 || id[sizeof hex - 1] != '+')
        return "a witness's key is written NAME+ID+KEY, where ID is 8 hex digits";
    if (!is_key_name(text, name_len))
        return "the name of a witness's key is 1 to 255 bytes of UTF-8 with no spaces";
    encoded = id + sizeof hex;
    if (!base64_decode_exactly(encoded, strlen(encoded), material, sizeof material))
        return "the last part of a witness's key should be an Ed25519 key in 44 digits of base64";
    if (material[0] != TYPE_COSIGNATURE)
        return material[0] == TYPE_SIGNATURE
                   ? "this is a log's key (type 1), and a witness's is of type 4"
                   : "a witness's key is of type 4, an Ed25519 cosignature";
    if (!key_of_public(&out->key, material + 1))
        return "this is no Ed25519 key";
    hint = hint_of(text, name_len, TYPE_COSIGNATURE, &out->key);
    hex_format(hint.bytes, KEY_HINT_BYTES, hex);
    if (memcmp(hex, id, sizeof hex - 1) != 0) {
        vkey_free(out);
        return "the ID of this witness's key does not fit its name and key: was it mistyped?";
    }
    memcpy(out->name, text, name_len);
    out->name[name_len] = '\0';
    return NULL;
}

void vkey_free(struct vkey *vkey)
{
    key_free(&vkey->key);
}

void vkey_write(struct buf *out, const char *origin, const struct key *key)
{
    const struct digest hint = hint_of(origin, strlen(origin), TYPE_SIGNATURE, key);
    uint8_t material[1 + KEY_BYTES] = {TYPE_SIGNATURE};
    char hex[2 * KEY_HINT_BYTES + 1];

    hex_format(hint.bytes, KEY_HINT_BYTES, hex);
    memcpy(material + 1, key->public, KEY_BYTES);
    buf_printf(out, "%s+%s+", origin, hex);
    base64_add(out, material, sizeof material);
}

/* Eight digits of base64 hold the hint, so it can be read even if the rest is damaged. */
static bool is_by(const struct signature_line *line, const struct vkey *witness)
{
    const struct digest hint = hint_of(line->name, line->name_len, TYPE_COSIGNATURE, &witness->key);
    uint8_t start[6];

    return line->name_len == strlen(witness->name) &&
           memcmp(line->name, witness->name, line->name_len) == 0 && line->encoded_len >= 8 &&
           base64_decode_exactly(line->encoded, 8, start, sizeof start) &&
           memcmp(start, hint.bytes, KEY_HINT_BYTES) == 0;
}

static enum cosigning check_cosignature(const struct note *note, const struct signature_line *line,
                                        const struct vkey *witness, int64_t *time)
{
    uint8_t bytes[KEY_HINT_BYTES + TIME_BYTES + SIGNATURE_BYTES];
    enum cosigning result = COSIGNING_INVALID;
    struct buf message = {0};

    if (!base64_decode_exactly(line->encoded, line->encoded_len, bytes, sizeof bytes) ||
        bytes[KEY_HINT_BYTES] > INT8_MAX)
        return COSIGNING_INVALID;
    *time = 0;
    for (size_t i = 0; i < TIME_BYTES; i++)
        *time = *time << 8 | bytes[KEY_HINT_BYTES + i];
    buf_printf(&message, "cosignature/v1\ntime %" PRId64 "\n", *time);
    buf_add(&message, note->body, note->body_len);
    if (message.failed)
        result = COSIGNING_NO_MEMORY;
    else if (key_verifies(&witness->key, message.data, message.len,
                          bytes + KEY_HINT_BYTES + TIME_BYTES))
        result = COSIGNING_VALID;
    buf_free(&message);
    return result;
}

enum cosigning cosignature_find(const struct note *note, const char *lines,
                                const struct vkey *witness, struct cosignature *out)
{
    enum cosigning found = COSIGNING_ABSENT;

    for (const char *text = lines; *text != '\0'; text = next_line(text)) {
        struct signature_line line;
        enum cosigning result;
        int64_t time;

        if (!split_line(text, &line) || !is_by(&line, witness))
            continue;
        if ((result = check_cosignature(note, &line, witness, &time)) != COSIGNING_VALID)
            return result;
        if (found == COSIGNING_ABSENT || time < out->time)
            *out =
                (struct cosignature){time, text, (size_t)(line.encoded + line.encoded_len - text)};
        found = COSIGNING_VALID;
    }
    return found;
}
