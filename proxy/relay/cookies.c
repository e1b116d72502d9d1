/* A session's note is the digest of its server's url, and then the value of its Cookie header. The
 * digest keeps the cookies from a server that takes the place of that one. */
#include "proxy/relay/cookies.h"

#include "proxy/base/text.h"
#include "proxy/http/headers.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_COOKIE_BYTES = 4096,
    MOST_SET = 16, /* By one reply. */
};

static struct handle session_used(const struct relayed *relayed)
{
    return (struct handle){BINDING_SESSION, relayed_peer_name(relayed),
                           headers_find(&relayed->headers, "Mcp-Session-Id"),
                           relayed->call->token->agent};
}

static const char *name_server(const struct relayed *relayed, char out[DIGEST_TEXT_SIZE])
{
    const struct digest digest = digest_of(relayed->upstream.url, strlen(relayed->upstream.url));

    return digest_format(&digest, out);
}

static const char *cookies_of(const struct relayed *relayed, struct handle session)
{
    const char *note = session.id != NULL ? bindings_note(relayed->call->run, session) : NULL;
    char server[DIGEST_TEXT_SIZE];

    if (note == NULL)
        return "";
    name_server(relayed, server);
    return strncmp(note, server, strlen(server)) == 0 ? note + strlen(server) : "";
}

void cookies_send(struct reply *reply)
{
    const char *cookies = cookies_of(&reply->relayed, session_used(&reply->relayed));

    if (*cookies != '\0')
        fetch_add_header(&reply->fetch, "Cookie", cookies);
}

static void add_pair(struct buf *cookies, const char *pair, size_t len)
{
    if (cookies->len + len > MOST_COOKIE_BYTES)
        return;
    buf_add_text(cookies, cookies->len > 0 ? "; " : "");
    buf_add(cookies, pair, len);
}

/* A session has one URL and is soon over, so only the attribute that deletes a cookie is read. */
static void set_cookie(struct buf *cookies, const char *set)
{
    const size_t len = strcspn(set, ";"), name_len = strcspn(set, "=;");
    const char *age = strcasestr(set + len, "Max-Age=");
    struct buf next = {.failed = cookies->failed};

    if (name_len == 0 || name_len == len || !text_is_printable(set, 1, SIZE_MAX))
        return;
    for (const char *pair = buf_text(cookies); *pair != '\0'; pair += strspn(pair, "; ")) {
        if (strncmp(pair, set, name_len + 1) != 0)
            add_pair(&next, pair, strcspn(pair, ";"));
        pair += strcspn(pair, ";");
    }
    if (len > name_len + 1 && (age == NULL || strtol(age + strlen("Max-Age="), NULL, 10) > 0))
        add_pair(&next, set, len);
    buf_free(cookies);
    *cookies = next;
}

/* The session that the reply opens, or else the one that its request used. */
static struct handle session_answered(const struct reply *reply)
{
    struct handle handle;
    enum id_use use;

    for (size_t cursor = 0; proposal_next_id(&reply->attempt.proposal, &cursor, &use, &handle);) {
        if (use == ID_GIVEN && handle.kind == BINDING_SESSION) {
            bindings_add(reply->relayed.call->run, handle);
            return handle;
        }
    }
    return session_used(&reply->relayed);
}

void cookies_keep(const struct reply *reply)
{
    const struct relayed *relayed = &reply->relayed;
    struct buf cookies = {0}, note = {0};
    char server[DIGEST_TEXT_SIZE];
    struct handle session;
    size_t count = 0;

    if (fetch_header(&reply->fetch, "Set-Cookie") == NULL ||
        (session = session_answered(reply)).id == NULL)
        return;
    buf_add_text(&cookies, cookies_of(relayed, session));
    for (struct header_field field = {0}; headers_next(&reply->fetch.reply_headers, &field);) {
        if (strcasecmp(field.name, "Set-Cookie") == 0 && count++ < MOST_SET)
            set_cookie(&cookies, field.value);
    }
    buf_printf(&note, "%s%s", name_server(relayed, server), buf_text(&cookies));
    if (!cookies.failed && !note.failed)
        bindings_set_note(relayed->call->run, session, note.data);
    buf_free(&cookies);
    buf_free(&note);
}
