#include "proxy/bridge/session_id.h"

#include "journal/emit.h"
#include "proxy/base/text.h"

enum {
    RANDOM_BYTES = 16,
    VERSION_AT = 2 * RANDOM_BYTES + 1,
    VERSION_LEN = sizeof HANDSHAKE_VERSION - 1,
    OFFERS_AT = VERSION_AT + VERSION_LEN + 1,
};

/* Each goes by its first letter. */
static const char *const offers[] = {"sampling", "elicitation"};

static bool is_version(const char *text)
{
    return strspn(text, "0123456789-") == VERSION_LEN;
}

bool session_id_make(struct span params, char id[SESSION_ID_SIZE])
{
    const struct span version = span_member(params, "protocolVersion");
    const struct span capabilities = span_member(params, "capabilities");

    if (!text_random(id, RANDOM_BYTES))
        return false;
    snprintf(id + VERSION_AT - 1, SESSION_ID_SIZE - VERSION_AT, ".%.*s.--", VERSION_LEN,
             span_is(version, '"') && is_version(version.at + 1) ? version.at + 1
                                                                 : HANDSHAKE_VERSION);
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        if (span_member(capabilities, offers[i]).at != NULL)
            id[OFFERS_AT + i] = offers[i][0];
    }
    return true;
}

bool session_id_read(const char *id, struct buf *params)
{
    struct buf capabilities = {0};
    char version[VERSION_LEN + 1];

    if (strlen(id) != OFFERS_AT + COUNT_OF(offers) || !is_version(id + VERSION_AT))
        return false;
    snprintf(version, sizeof version, "%.*s", VERSION_LEN, id + VERSION_AT);
    emit_open(&capabilities, NULL, '{');
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        if (id[OFFERS_AT + i] == offers[i][0])
            emit_raw(&capabilities, offers[i], "{}", 2);
    }
    emit_close(&capabilities, '}');
    emit_open(params, NULL, '{');
    message_emit_handshake(params, version, buf_text(&capabilities));
    emit_close(params, '}');
    params->failed |= capabilities.failed;
    buf_free(&capabilities);
    return !params->failed;
}
