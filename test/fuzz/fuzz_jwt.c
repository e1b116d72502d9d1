/* A bearer token that looks like a JWT, and an issuer's keys. The parts are the token's header and
 * its claims as JSON, its signature, and the key set. A lone part is the whole token. */
#include "proxy/identity/key_set.h"
#include "test/fuzz/fuzz.h"

#include <jose/b64.h>

static void add_encoded(struct buf *text, const struct buf *part)
{
    const size_t room = 2 * part->len + 4;

    CHECK(buf_reserve(text, room));
    text->len += jose_b64_enc_buf(buf_text(part), part->len, text->data + text->len, room);
    buf_add_text(text, ".");
}

/* The seeds' keys have signed nothing, so no input may pass. */
static void check_signature(const struct buf *token, const struct jwt *jwt, const struct buf *json)
{
    cJSON *document = input_parse(json, &(struct problem){0});
    const struct issuer_key *key;
    struct key_set keys = {0};

    if (key_set_read(document, &keys) && (key = key_set_find(&keys, jwt)) != NULL) {
        CHECK(key_set_has(&keys, &key->digest));
        CHECK(!jwt_is_signed_by(token->data, token->len, key->text));
    }
    key_set_free(&keys);
    cJSON_Delete(document);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct buf text = {0}, token;
    struct jwt jwt;

    if (count > 2) {
        add_encoded(&text, &parts[0]);
        add_encoded(&text, &parts[1]);
    }
    buf_add(&text, parts[count > 2 ? 2 : 0].data, parts[count > 2 ? 2 : 0].len);
    token = tight_copy(buf_text(&text), text.len);
    if (jwt_is_meant(token.data, token.len) && jwt_read(token.data, token.len, &jwt) == NULL) {
        CHECK(jwt.algorithm != NULL && jwt.subject[0] != '\0' && jwt.name[0] != '\0');
        CHECK(jwt_check_time(&jwt, jwt.ends_at) != NULL);
        if (count > 3)
            check_signature(&token, &jwt, &parts[3]);
    }
    buf_free(&token);
    buf_free(&text);
}
