#include "proxy/relay/a2a/card.h"

#include "journal/emit.h"
#include "proxy/http/address.h"
#include "proxy/http/headers.h"
#include "proxy/relay/a2a/endpoint.h"

#include <string.h>

#define JSON_RPC "JSONRPC"
#define REST "HTTP+JSON"

enum {
    MOST_HOSTS_BYTES = 2048
};

/* The members that are written anew or left out. */
enum {
    URL,
    PREFERRED,
    ADDITIONAL,
    SUPPORTED,
    CAPABILITIES,
    REPLACED_COUNT = CAPABILITIES + 5
};
static const char *const *const replaced =
    WORDS("url", "preferredTransport", "additionalInterfaces", "supportedInterfaces",
          "capabilities", "signatures", "securitySchemes", "security", "securityRequirements");

struct rewriting {
    const struct relayed *relayed;
    struct problem *problem;
    struct buf *out;
    struct buf hosts; /* The upstream's, as the names of a list of headers. */
    struct buf url;   /* Of the interface in hand. */
    const char *transport;
};

static void note_host(struct rewriting *card, const char *url)
{
    size_t len;
    const char *host = url_authority(url, &len);

    if (len > 0 && card->hosts.len + len < MOST_HOSTS_BYTES)
        headers_add_counted(&card->hosts, host, len, "", 0);
}

static bool names_a_host(const struct rewriting *card, struct span value)
{
    for (struct header_field host = {0}; headers_next(&card->hosts, &host);) {
        if (memmem(value.at, value.len, host.name, strlen(host.name)) != NULL)
            return true;
    }
    return card->hosts.failed;
}

/* Makes the interface in hand the base URL, without its final slash. */
static void point_at_proxy(struct rewriting *card)
{
    const struct call *call = card->relayed->call;
    size_t base_len;
    const char *base = address_url(&base_len);

    buf_clear(&card->url);
    buf_add(&card->url, base, base_len);
    buf_add(&card->url, call->request->path, (size_t)(call->path.rest - call->request->path));
}

/* Takes the interface in hand, unless the proxy does not carry it. */
static bool take_interface(struct rewriting *card, struct span url, struct span transport)
{
    struct buf text = {0};
    bool rest, carried;

    if (url.at == NULL)
        return false;
    span_text(transport, &text);
    rest = strcmp(buf_text(&text), REST) == 0;
    carried = rest || transport.at == NULL || strcmp(buf_text(&text), JSON_RPC) == 0;
    note_host(card, span_name(url, "url", &text, card->problem));
    point_at_proxy(card);
    if (!a2a_publish_endpoint(card->relayed->upstream.url, buf_text(&text), rest, &card->url)) {
        carried = carried && !rest;
        buf_add_text(&card->url, "/");
    }
    card->transport = rest ? REST : JSON_RPC;
    card->out->failed |= card->url.failed;
    buf_free(&text);
    return carried;
}

static bool take_listed(struct rewriting *card, struct span interface, struct span *url)
{
    struct span found[3];

    span_pick(interface, WORDS("url", "protocolBinding", "transport"), true, found, card->problem);
    *url = found[0];
    return take_interface(card, found[0], found[1].at != NULL ? found[1] : found[2]);
}

static void emit_interfaces(struct rewriting *card, const char *key, struct span list)
{
    struct span url;

    if (list.at == NULL)
        return;
    emit_open(card->out, key, '[');
    for (struct member item = {0}; span_next(list, &item);) {
        if (!take_listed(card, item.value, &url))
            continue;
        emit_open(card->out, NULL, '{');
        emit_string(card->out, "url", buf_text(&card->url));
        for (struct member member = {0}; span_next(item.value, &member);) {
            if (member.value.at != url.at)
                emit_member(card->out, &member);
        }
        emit_close(card->out, '}');
    }
    emit_close(card->out, ']');
}

/* 0.3 needs one, so another stands in for one that is not carried. */
static void emit_main_interface(struct rewriting *card, const struct span *found)
{
    bool taken = take_interface(card, found[URL], found[PREFERRED]);
    struct span url;

    for (struct member item = {0}; !taken && span_next(found[ADDITIONAL], &item);)
        taken = take_listed(card, item.value, &url);
    if (!taken) {
        point_at_proxy(card);
        buf_add_text(&card->url, "/");
        card->out->failed |= card->url.failed;
    }
    emit_string(card->out, "url", buf_text(&card->url));
    emit_string(card->out, "preferredTransport", taken ? card->transport : JSON_RPC);
}

static void emit_capabilities(struct buf *out, struct span capabilities)
{
    emit_open(out, "capabilities", '{');
    for (struct member member = {0};
         span_is(capabilities, '{') && span_next(capabilities, &member);) {
        if (!span_key_resembles(member.key, "pushNotifications"))
            emit_member(out, &member);
    }
    emit_bool(out, "pushNotifications", false);
    emit_close(out, '}');
}

static void emit_security(struct buf *out, bool old, bool current)
{
    emit_open(out, "securitySchemes", '{');
    emit_open(out, "bearer", '{');
    if (old)
        buf_add_text(out, "\"type\":\"http\",\"scheme\":\"bearer\"");
    if (current) {
        emit_key(out, "httpAuthSecurityScheme");
        buf_add_text(out, "{\"scheme\":\"Bearer\"}");
    }
    buf_add_text(out, "}}");
    if (old)
        buf_add_text(out, ",\"security\":[{\"bearer\":[]}]");
    if (current)
        buf_add_text(out, ",\"securityRequirements\":[{\"schemes\":{\"bearer\":{\"list\":[]}}}]");
}

/* A skill's own requirements name schemes that are gone. Without them, the card's hold for it. */
static void emit_skills(struct buf *out, struct span skills)
{
    emit_open(out, "skills", '[');
    for (struct member skill = {0}; span_next(skills, &skill);) {
        if (!span_is(skill.value, '{')) {
            emit_member(out, &skill);
            continue;
        }
        emit_open(out, NULL, '{');
        for (struct member member = {0}; span_next(skill.value, &member);) {
            if (!span_key_is_among(member.key, WORDS("security", "securityRequirements")))
                emit_member(out, &member);
        }
        emit_close(out, '}');
    }
    emit_close(out, ']');
}

void a2a_rewrite_card(const struct relayed *relayed, struct span original, struct buf *out,
                      const char *key, struct problem *problem)
{
    struct rewriting card = {.relayed = relayed, .problem = problem, .out = out};
    struct span found[REPLACED_COUNT];

    note_host(&card, relayed->upstream.url);
    note_host(&card, relayed->url);
    span_pick(original, replaced, true, found, problem);
    emit_open(out, key, '{');
    if (found[URL].at != NULL)
        emit_main_interface(&card, found);
    emit_interfaces(&card, "additionalInterfaces", found[ADDITIONAL]);
    emit_interfaces(&card, "supportedInterfaces", found[SUPPORTED]);
    emit_capabilities(out, found[CAPABILITIES]);
    emit_security(out, found[URL].at != NULL, found[SUPPORTED].at != NULL || found[URL].at == NULL);
    for (struct member member = {0}; span_is(original, '{') && span_next(original, &member);) {
        if (span_key_resembles(member.key, "skills") && span_is(member.value, '['))
            emit_skills(out, member.value);
        else if (!span_key_is_among(member.key, replaced) &&
                 (span_key_is_among(member.key,
                                    WORDS("name", "description", "version", "protocolVersion",
                                          "defaultInputModes", "defaultOutputModes")) ||
                  !names_a_host(&card, member.value)))
            emit_member(out, &member);
    }
    emit_close(out, '}');
    buf_free(&card.hosts);
    buf_free(&card.url);
}
