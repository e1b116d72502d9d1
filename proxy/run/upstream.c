#include "proxy/run/upstream.h"

#include "journal/store/stored.h"
#include "proxy/base/edit.h"
#include "proxy/base/text.h"
#include "proxy/http/headers.h"
#include "proxy/transport/bridge_link.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_TIMEOUT_MS = 300000,
    TEXT_MAX = 16384,
    MOST_PASS_HEADERS = 64,
    PASS_NAME_MAX = 128,
};

const char *const protocol_names[] = {"http", "a2a", "mcp"};

static bool is_reserved(const char *name)
{
    static const char *const framing[] = {"Content-Length", "Transfer-Encoding", "Connection",
                                          "Upgrade", "Expect"};

    for (size_t i = 0; i < COUNT_OF(framing); i++) {
        if (strcasecmp(name, framing[i]) == 0)
            return true;
    }
    return strncasecmp(name, "Cordon-", 7) == 0;
}

static bool is_header_name(const char *name, size_t max)
{
    return text_is_printable(name, 1, max) && strpbrk(name, " \"(),/:;<=>?@[\\]{}") == NULL;
}

static void read_headers(struct input in, const cJSON *object, struct buf *out)
{
    const cJSON *header;

    cJSON_ArrayForEach (header, object) {
        const char *name = header->string;
        const char *value = input_string(in, header, "");

        if (!is_header_name(name, TEXT_MAX))
            problem_set(in.problem, in.invalid, "\"%.128s\" is not a valid header name", name);
        else if (is_reserved(name))
            problem_set(in.problem, in.invalid, "the header \"%.128s\" is the proxy's to set",
                        name);
        else if (!text_is_printable(value, 1, TEXT_MAX))
            input_reject(in, header, "one line of printable ASCII");
        headers_add(out, name, value);
    }
    if (out->failed)
        problem_no_memory(in.problem);
}

static const struct {
    const char *why;
    const char *const *names;
} never_passed[] = {
    {"it carries credentials: give the upstream's own in \"headers\"",
     WORDS("Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Cookie", "Cookie2",
           "Set-Cookie*")},
    {"it is the proxy's to set",
     WORDS("Cordon-*", "Access-Control-*", "X-Accel-*", "Date", "Host")},
    {"it belongs to one connection", WORDS("Connection", "Keep-Alive", "Proxy-*", "TE", "Trailer",
                                           "Upgrade", "Expect", "HTTP2-Settings")},
    {"it says how the body is sent",
     WORDS("Content-Length", "Transfer-Encoding", "Content-Encoding", "Accept-Encoding")},
    {"the gates go by the request's own method", WORDS("X-HTTP-Method*", "X-Method-Override")},
};

/* NULL for a header that may pass. */
static const char *why_never_passed(const struct upstream *upstream, const char *name)
{
    if (!is_header_name(name, PASS_NAME_MAX) || strchr(name, '*') != NULL)
        return "it is not the whole name of one header";
    for (size_t i = 0; i < COUNT_OF(never_passed); i++) {
        if (headers_listed(never_passed[i].names, name))
            return never_passed[i].why;
    }
    return headers_find(&upstream->headers, name) != NULL ? "it is among the upstream's \"headers\""
                                                          : NULL;
}

static void read_pass_headers(struct input in, const cJSON *value, struct upstream *out)
{
    const cJSON *names = input_strings(in, value), *name;

    if (cJSON_GetArraySize(names) > MOST_PASS_HEADERS)
        input_reject(in, value, "a list of at most 64 names");
    if (!input_ok(in))
        return;
    cJSON_ArrayForEach (name, names) {
        const char *why = why_never_passed(out, name->valuestring);

        if (why != NULL)
            problem_set(in.problem, in.invalid, "\"passHeaders\" cannot name \"%.128s\", since %s",
                        name->valuestring, why);
        headers_add(&out->pass_headers, name->valuestring, "");
    }
    if (out->pass_headers.failed)
        problem_no_memory(in.problem);
}

char *upstream_read_url(struct input in, const cJSON *value)
{
    const char *url = input_string(in, value, NULL);
    char *copy = NULL;

    if (url == NULL || !input_ok(in))
        return NULL;
    errno = 0; /* Only that tells a failed allocation from a bad URL. */
    if (text_is_printable(url, 1, TEXT_MAX) && fetch_accepts_url(url))
        copy = strdup(url);
    if (copy == NULL && errno == ENOMEM)
        problem_no_memory(in.problem);
    else if (copy == NULL)
        input_reject(in, value, "an http:// or https:// URL with no spaces and no fragment");
    return copy;
}

static void read_oauth(struct input in, const cJSON *value, struct upstream *out)
{
    if ((out->oauth = oauth_client_read(in, value)) == NULL)
        return;
    input_visit(in, value);
    if (out->url == NULL || bridge_link_takes(out->url))
        problem_set(in.problem, in.invalid, "\"oauth\" goes only with an upstream's \"url\"");
    else if (headers_find(&out->headers, "Authorization") != NULL)
        problem_set(in.problem, in.invalid,
                    "an upstream cannot have both \"oauth\" and an Authorization among its "
                    "\"headers\": remove one, or give {} for it");
}

void upstream_read(struct input in, const cJSON *settings, enum protocol_name other,
                   struct upstream *out)
{
    bool plain = input_word(in, input_get(settings, "protocol"),
                            WORDS("http", protocol_names[other]), 0) == 0;

    *out = (struct upstream){
        .url = upstream_read_url(in, input_get(settings, "url")),
        .card_url = upstream_read_url(in, input_get(settings, "cardUrl")),
        .timeout_ms =
            input_int(in, input_get(settings, "timeoutMs"), 1, INT32_MAX, DEFAULT_TIMEOUT_MS),
        .protocol = plain ? PROTOCOL_HTTP : other,
    };
    read_headers(in, input_object(in, input_get(settings, "headers"), NULL), &out->headers);
    read_pass_headers(in, input_get(settings, "passHeaders"), out);
    read_oauth(in, input_get(settings, "oauth"), out);
    if (!plain)
        input_need(in, settings, "url");
    input_visit(in, input_get(settings, "cardUrl"));
    if (out->card_url != NULL && plain)
        problem_set(in.problem, in.invalid, "\"cardUrl\" goes with the protocol a2a only");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

/* Copies a value, with an object's members in order of name, as they will be once stored. */
static cJSON *sorted_copy(const cJSON *value)
{
    const size_t count = (size_t)cJSON_GetArraySize(value);
    cJSON *copy = cJSON_Duplicate(value, true);
    cJSON **members;

    if (!cJSON_IsObject(copy))
        return copy;
    if ((members = calloc(count + 1, sizeof(cJSON *))) == NULL) {
        cJSON_Delete(copy);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        members[i] = cJSON_DetachItemViaPointer(copy, copy->child);
    qsort(members, count, sizeof(cJSON *), compare_names);
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(copy, members[i]); /* This keeps the member's name. */
    free(members);
    return copy;
}

static bool add_headers(cJSON *settings, const struct buf *headers)
{
    cJSON *object = cJSON_AddObjectToObject(settings, "headers");
    bool ok = object != NULL;

    for (struct header_field field = {0}; ok && headers_next(headers, &field);)
        ok = cJSON_AddStringToObject(object, field.name, field.value) != NULL;
    return ok;
}

static bool add_pass_headers(cJSON *settings, const struct buf *names)
{
    cJSON *list = cJSON_AddArrayToObject(settings, "passHeaders");
    bool ok = list != NULL;

    for (struct header_field field = {0}; ok && headers_next(names, &field);)
        ok = cJSON_AddItemToArray(list, cJSON_CreateString(field.name));
    return ok;
}

/* The settings that an upstream keeps under the changes, and some that the changes override. */
static cJSON *kept_settings(const struct upstream *upstream, const cJSON *changes)
{
    const char *url = stored_string(changes, "url");
    const char *protocol = stored_string(changes, "protocol");
    const char *own_protocol = protocol_names[upstream->protocol];
    const bool same_url = url == NULL || (upstream->url != NULL && strcmp(url, upstream->url) == 0);
    cJSON *settings = cJSON_CreateObject();
    bool ok = (upstream->url != NULL ? cJSON_AddStringToObject(settings, "url", upstream->url)
                                     : cJSON_AddNullToObject(settings, "url")) != NULL &&
              cJSON_AddStringToObject(settings, "protocol", own_protocol) != NULL;

    if (ok && upstream->timeout_ms > 0)
        ok = cJSON_AddNumberToObject(settings, "timeoutMs", (double)upstream->timeout_ms) != NULL;
    if (ok && upstream->pass_headers.len > 0)
        ok = add_pass_headers(settings, &upstream->pass_headers);
    if (ok && same_url && upstream->card_url != NULL &&
        (protocol == NULL || strcmp(protocol, own_protocol) == 0))
        ok = cJSON_AddStringToObject(settings, "cardUrl", upstream->card_url) != NULL;
    if (ok && same_url && upstream->oauth != NULL)
        ok = edit_add(settings, "oauth", cJSON_Duplicate(upstream->oauth->settings, true),
                      &(struct problem){0}) != NULL;
    if (ok && (!same_url || add_headers(settings, &upstream->headers)))
        return settings;
    cJSON_Delete(settings);
    return NULL;
}

cJSON *upstream_settings(const struct upstream *upstream, const cJSON *changes)
{
    static const char *const names[] = {UPSTREAM_MEMBERS, "cardUrl"};
    cJSON *settings = kept_settings(upstream, changes);

    for (size_t i = 0; settings != NULL && i < COUNT_OF(names); i++) {
        const cJSON *change = input_get(changes, names[i]);

        if (change == NULL)
            continue;
        cJSON_DeleteItemFromObjectCaseSensitive(settings, names[i]);
        if (!cJSON_AddItemToArray(settings, sorted_copy(change))) { /* The copy has its name. */
            cJSON_Delete(settings);
            return NULL;
        }
    }
    return settings;
}

bool upstream_copy(const struct upstream *upstream, struct upstream *out)
{
    *out = *upstream;
    oauth_client_hold(out->oauth);
    out->url = strdup(upstream->url);
    out->card_url = upstream->card_url != NULL ? strdup(upstream->card_url) : NULL;
    out->headers = out->pass_headers = (struct buf){0};
    if (upstream->headers.len > 0)
        buf_add(&out->headers, upstream->headers.data, upstream->headers.len);
    if (upstream->pass_headers.len > 0)
        buf_add(&out->pass_headers, upstream->pass_headers.data, upstream->pass_headers.len);
    return out->url != NULL && (out->card_url != NULL) == (upstream->card_url != NULL) &&
           !out->headers.failed && !out->pass_headers.failed;
}

void upstream_free(struct upstream *upstream)
{
    free(upstream->url);
    free(upstream->card_url);
    oauth_client_release(upstream->oauth);
    buf_free(&upstream->headers);
    buf_free(&upstream->pass_headers);
}

void upstream_authorize(const struct upstream *upstream, struct fetch *fetch)
{
    for (struct header_field field = {0}; headers_next(&upstream->headers, &field);)
        fetch_add_header(fetch, field.name, field.value);
}
