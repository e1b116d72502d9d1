#include "proxy/run/oauth_client.h"

#include "proxy/base/edit.h"
#include "proxy/base/span.h"
#include "proxy/base/text.h"
#include "proxy/run/upstream.h"
#include "verifier/base/base64.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define OPTIONAL_MEMBERS "scope", "audience", "resource"
#define MEMBERS WORDS("tokenUrl", "clientId", "clientSecret", OPTIONAL_MEMBERS)

enum {
    TEXT_MAX = 16384,
    ASSUMED_LIFETIME_SECONDS = 300,
    LONGEST_LIFETIME_SECONDS = 24 * 3600,
};

/* Copies the members in a fixed order, and adds a line for each to the text of the key. */
static void copy_members(struct input in, const cJSON *value, cJSON *out, struct buf *key)
{
    for (const char *const *name = MEMBERS; *name != NULL; name++) {
        const cJSON *member = input_get(value, *name);
        const char *text;

        if (cJSON_IsArray(member) && strcmp(*name, "scope") == 0)
            input_reject(in, member, "one string, with spaces between the scopes");
        text = input_string(in, member, NULL);
        if (text != NULL && !text_is_printable(text, 1, TEXT_MAX))
            input_reject(in, member,
                         "printable ASCII, not empty, and with no line break, even at its end");
        edit_text(out, *name, text, in.problem);
        buf_printf(key, "%s\n", text != NULL ? text : "");
    }
}

static void destroy(struct oauth_client *client)
{
    if (client != NULL)
        cJSON_Delete(client->settings);
    free(client);
}

struct oauth_client *oauth_client_read(struct input in, const cJSON *value)
{
    struct oauth_client *client;
    struct buf key = {0};

    if (edit_unless_empty(input_object(in, value, MEMBERS)) == NULL)
        return NULL;
    free(upstream_read_url(in, input_need(in, value, "tokenUrl")));
    input_need(in, value, "clientId");
    input_need(in, value, "clientSecret");
    if ((client = calloc(1, sizeof *client)) != NULL &&
        (client->settings = cJSON_CreateObject()) != NULL)
        copy_members(in, value, client->settings, &key);
    if (client == NULL || client->settings == NULL || key.failed) {
        problem_no_memory(in.problem);
    } else {
        client->key = digest_of(key.data, key.len);
        client->token_url = cJSON_GetStringValue(input_get(client->settings, "tokenUrl"));
        client->id = cJSON_GetStringValue(input_get(client->settings, "clientId"));
        client->secret = cJSON_GetStringValue(input_get(client->settings, "clientSecret"));
    }
    buf_free(&key);
    if (input_ok(in))
        return oauth_client_hold(client);
    destroy(client);
    return NULL;
}

struct oauth_client *oauth_client_hold(struct oauth_client *client)
{
    if (client != NULL)
        client->holders++;
    return client;
}

void oauth_client_release(struct oauth_client *client)
{
    if (client != NULL && --client->holders == 0)
        destroy(client);
}

static void add_field(struct buf *form, const char *name, const char *value)
{
    if (value == NULL)
        return;
    buf_printf(form, "&%s=", name);
    text_add_encoded(form, value);
}

void oauth_client_ask(const struct oauth_client *client, struct buf *form,
                      struct buf *authorization)
{
    struct buf pair = {0};

    buf_add_text(form, "grant_type=client_credentials");
    for (const char *const *name = WORDS(OPTIONAL_MEMBERS); *name != NULL; name++)
        add_field(form, *name, cJSON_GetStringValue(input_get(client->settings, *name)));
    if (authorization == NULL) {
        add_field(form, "client_id", client->id);
        add_field(form, "client_secret", client->secret);
        return;
    }
    text_add_encoded(&pair, client->id);
    buf_add_text(&pair, ":");
    text_add_encoded(&pair, client->secret);
    buf_add_text(authorization, "Basic ");
    base64_add(authorization, pair.data, pair.len);
    form->failed |= pair.failed || authorization->failed;
    buf_free(&pair);
}

/* The text of a string or a number. It is empty for anything else, and for a string with a NUL. */
static const char *text_of(struct span object, const char *name, struct buf *scratch)
{
    for (struct member member = {0}; span_next(object, &member);) {
        struct span text = span_leaf_text(member.key, scratch);

        if (text.len != strlen(name) || memcmp(text.at, name, text.len) != 0)
            continue;
        if (!span_is(member.value, '"') && strchr("0123456789", member.value.at[0]) == NULL)
            break;
        text = span_leaf_text(member.value, scratch);
        return text.len == strlen(buf_text(scratch)) ? buf_text(scratch) : "";
    }
    return "";
}

static int64_t lifetime_ms(const char *expires_in)
{
    const double seconds = strtod(expires_in, NULL);

    if (seconds > LONGEST_LIFETIME_SECONDS)
        return LONGEST_LIFETIME_SECONDS * INT64_C(1000);
    return (seconds >= 1 ? (int64_t)seconds : ASSUMED_LIFETIME_SECONDS) * 1000;
}

static const char *read_token(struct span answer, struct buf *scratch, struct oauth_answer *out)
{
    const char *text = text_of(answer, "token_type", scratch);

    if (*text != '\0' && strcasecmp(text, "Bearer") != 0)
        return "a token_type other than Bearer";
    out->lifetime_ms = lifetime_ms(text_of(answer, "expires_in", scratch));
    text = text_of(answer, "access_token", scratch);
    if (!text_is_printable(text, 1, TEXT_MAX) || strchr(text, ' ') != NULL)
        return "no access_token that can go in a header";
    buf_printf(&out->authorization, "Bearer %s", text);
    return NULL;
}

bool oauth_answer_read(unsigned status, const struct buf *body, const char *secret,
                       struct oauth_answer *out, struct problem *problem)
{
    struct problem unread = {0};
    const struct span answer = span_parse(body, &unread);
    struct buf scratch = {0};
    const char *error = text_of(answer, "error", &scratch), *flaw = "no error code";
    const size_t len = strspn(error, "abcdefghijklmnopqrstuvwxyz_");

    if (error[len] == '\0' && len < sizeof out->error && strstr(error, secret) == NULL)
        memcpy(out->error, error, len + 1);
    if (out->error[0] != '\0')
        flaw = out->error;
    else if (status / 100 == 3)
        flaw = "a redirect, which Cordon does not follow";
    else if (status / 100 == 2)
        flaw = answer.at != NULL ? read_token(answer, &scratch, out) : "no JSON object";
    if (unread.kind == PROBLEM_NO_MEMORY || scratch.failed || out->authorization.failed)
        problem_no_memory(problem);
    else if (flaw != NULL)
        problem_set(problem, PROBLEM_UPSTREAM_FAILED, "it answered %u with %s", status, flaw);
    buf_free(&scratch);
    return problem->kind == PROBLEM_NONE;
}
