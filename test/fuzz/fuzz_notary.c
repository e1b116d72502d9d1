/* What a witness, a timestamp authority or an OAuth provider answers. The input is the body. */
#include "proxy/log/rfc3161.h"
#include "proxy/log/witness.h"
#include "proxy/run/oauth_client.h"
#include "test/fuzz/fuzz.h"

#include <stdlib.h>

/* The seeds cosign this note with this key, and timestamp the digest of nothing with nonce 1. */
#define NOTE "log\n1\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n\n— log AAAAAAAA\n"
#define VKEY "witness.example+b3352ee3+BL9Fpi4cKzelinHEmfg8oQt5nB1qysXtLVmzO0jl34Yp"

static void read_as_size(const struct buf *body)
{
    int64_t size;
    char *end;

    if (witness_read_size(body, &size))
        CHECK(size >= 0 && strtoll(body->data, &end, 10) == size && *end == '\n' &&
              end + 1 == body->data + body->len);
}

/* What would be stored is one line, which holds by itself. */
static void read_as_cosignatures(const struct buf *body)
{
    struct cosignature found, again;
    struct vkey witness = {0};
    struct buf line = {0};
    struct note note;

    CHECK(note_read(&note, NOTE, strlen(NOTE)) && vkey_read(&witness, VKEY) == NULL);
    if (cosignature_find(&note, body->data, &witness, &found) == COSIGNING_VALID) {
        CHECK(memchr(found.line, '\n', found.len) == NULL);
        buf_printf(&line, "%.*s\n", (int)found.len, found.line);
        CHECK(cosignature_find(&note, line.data, &witness, &again) == COSIGNING_VALID);
    }
    buf_free(&line);
    vkey_free(&witness);
}

static void read_as_token(const struct buf *body)
{
    const struct digest digest = digest_of("", 0), other = digest_of("x", 1);

    if (rfc3161_check_answer(body, &digest, 1) == NULL)
        CHECK(rfc3161_check_answer(body, &digest, 2) != NULL &&
              rfc3161_check_answer(body, &other, 1) != NULL);
}

static void read_as_access_token(const struct buf *body, unsigned status)
{
    struct oauth_answer answer = {0};
    struct problem problem = {0};

    if (oauth_answer_read(status, body, "hush", &answer, &problem))
        CHECK(status == 200 && answer.lifetime_ms >= 1000 &&
              strcspn(answer.authorization.data, "\r\n") == answer.authorization.len);
    CHECK(strstr(problem.detail, "hush") == NULL);
    buf_free(&answer.authorization);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct buf whole = {0}, body;

    for (size_t i = 0; i < count; i++) {
        buf_add(&whole, "\f", i > 0);
        buf_add(&whole, parts[i].data, parts[i].len);
    }
    body = tight_copy(buf_text(&whole), whole.len);
    read_as_size(&body);
    read_as_cosignatures(&body);
    read_as_token(&body);
    read_as_access_token(&body, 200);
    read_as_access_token(&body, 400);
    buf_free(&body);
    buf_free(&whole);
}
