#include "proxy/identity/jwt.h"

#include <jose/b64.h>
#include <jose/jws.h>
#include <stdio.h>
#include <string.h>

#define LATEST_SECONDS 1e12

enum {
    MOST_BYTES = 16 * 1024,
    PARTS = 3,
};

/* With none of these can the holder of a public key sign. */
static const struct jwt_algorithm algorithms[] = {
    {"RS256", "RSA", NULL},   {"RS384", "RSA", NULL},   {"RS512", "RSA", NULL},
    {"PS256", "RSA", NULL},   {"PS384", "RSA", NULL},   {"PS512", "RSA", NULL},
    {"ES256", "EC", "P-256"}, {"ES384", "EC", "P-384"}, {"ES512", "EC", "P-521"},
};

struct part {
    const char *text;
    size_t len;
};

size_t jwt_issuer_length(const char *issuer)
{
    const size_t len = strlen(issuer);

    return len - (len > 0 && issuer[len - 1] == '/');
}

struct digest jwt_issuer_digest(const char *issuer)
{
    return digest_of(issuer, jwt_issuer_length(issuer));
}

/* The first digest is all zeros, which no header can hold. */
struct digest jwt_holder_digest(const char *issuer, const char *subject)
{
    const struct digest all[3] = {
        [1] = jwt_issuer_digest(issuer), [2] = digest_of(subject, strlen(subject))};

    return digest_of(all, sizeof all);
}

/* Finds the header, the claims and the signature. */
static bool split(const char *text, size_t len, struct part parts[PARTS])
{
    const char *end = text + len;

    for (size_t i = 0; i < PARTS; i++) {
        const char *dot = memchr(text, '.', (size_t)(end - text));

        if ((dot == NULL) != (i == PARTS - 1))
            return false;
        parts[i] = (struct part){text, (size_t)((dot != NULL ? dot : end) - text)};
        text = dot != NULL ? dot + 1 : end;
    }
    return true;
}

/* The base64 of a JSON object starts with an 'e'. */
bool jwt_is_meant(const char *text, size_t len)
{
    struct part parts[PARTS];

    return len > 0 && text[0] == 'e' && split(text, len, parts);
}

/* NULL unless the part is a JSON object that can be read in one way only. */
static cJSON *parse(struct part part)
{
    struct buf json = {0};
    cJSON *object = NULL;

    if (buf_reserve(&json, part.len) &&
        (json.len = jose_b64_dec_buf(part.text, part.len, json.data, part.len)) <= part.len) {
        json.data[json.len] = '\0';
        object = input_parse(&json, &(struct problem){0});
    }
    buf_free(&json);
    return object;
}

/* NULL unless the member is a string of a length that can be kept. */
static const char *read_text(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(input_get(object, name));

    return text != NULL && text[0] != '\0' && strlen(text) <= JWT_TEXT_MAX ? text : NULL;
}

static const char *read_header(const cJSON *header, struct jwt *out)
{
    const char *name = read_text(header, "alg");
    const char *key_id = cJSON_GetStringValue(input_get(header, "kid"));

    for (size_t i = 0; name != NULL && i < COUNT_OF(algorithms); i++) {
        if (strcmp(name, algorithms[i].name) == 0)
            out->algorithm = &algorithms[i];
    }
    if ((out->has_key_id = key_id != NULL))
        out->key_id = digest_of(key_id, strlen(key_id));
    if (out->algorithm == NULL)
        return "its \"alg\" must be RS, PS or ES, with 256, 384 or 512";
    if (cJSON_GetObjectItemCaseSensitive(header, "crit") != NULL)
        return "its header has \"crit\", and no extension is supported";
    return NULL;
}

/* Gives 0 for a time that is absent. */
static bool read_time(const cJSON *claims, const char *name, int64_t *out_ms)
{
    const cJSON *value = input_get(claims, name);

    *out_ms = 0;
    if (!cJSON_IsNumber(value) || value->valuedouble < 0 || value->valuedouble > LATEST_SECONDS)
        return value == NULL;
    *out_ms = (int64_t)value->valuedouble * 1000;
    return true;
}

static bool add_audience(const cJSON *value, struct jwt *out)
{
    const char *text = cJSON_GetStringValue(value);

    if (text == NULL || out->audience_count == JWT_MOST_AUDIENCES)
        return false;
    out->audiences[out->audience_count++] = digest_of(text, strlen(text));
    return true;
}

static bool read_audiences(const cJSON *value, struct jwt *out)
{
    const cJSON *each;

    if (!cJSON_IsArray(value))
        return add_audience(value, out);
    cJSON_ArrayForEach (each, value) {
        if (!add_audience(each, out))
            return false;
    }
    return true;
}

static const char *choose_name(const cJSON *claims)
{
    const cJSON *verified = input_get(claims, "email_verified");
    const char *name =
        verified == NULL || cJSON_IsTrue(verified) ? read_text(claims, "email") : NULL;

    for (const char *const *claim = WORDS("preferred_username", "name", "sub");
         name == NULL && *claim != NULL; claim++)
        name = read_text(claims, *claim);
    return name;
}

static const char *read_claims(const cJSON *claims, struct jwt *out)
{
    const char *issuer = read_text(claims, "iss"), *subject = read_text(claims, "sub");
    int64_t expires_at, not_before;

    if (issuer == NULL || subject == NULL)
        return "it needs \"iss\" and \"sub\", each of 1 to 255 bytes";
    if (!read_audiences(input_get(claims, "aud"), out))
        return "it needs \"aud\": a string, or a list of up to 16";
    if (input_get(claims, "exp") == NULL)
        return "it has no \"exp\", and so would never expire";
    if (!read_time(claims, "exp", &expires_at) || !read_time(claims, "nbf", &not_before) ||
        !read_time(claims, "iat", &out->issued_at))
        return "its \"exp\", \"nbf\" and \"iat\" must be in seconds since 1970";
    out->starts_at = (not_before > out->issued_at ? not_before : out->issued_at) -
                     JWT_LEEWAY_SECONDS * INT64_C(1000);
    out->ends_at = expires_at + JWT_LEEWAY_SECONDS * INT64_C(1000);
    out->issuer = jwt_issuer_digest(issuer);
    out->holder = jwt_holder_digest(issuer, subject);
    snprintf(out->subject, sizeof out->subject, "%s", subject);
    snprintf(out->name, sizeof out->name, "%s", choose_name(claims));
    return NULL;
}

const char *jwt_read(const char *text, size_t len, struct jwt *out)
{
    const char *wrong = "its header and its claims must be JSON objects in base64url";
    struct part parts[PARTS];
    cJSON *header, *claims;

    *out = (struct jwt){0};
    if (len > MOST_BYTES || !split(text, len, parts))
        return "it must have three parts, and at most 16 KiB";
    header = parse(parts[0]);
    claims = parse(parts[1]);
    if (header != NULL && claims != NULL && (wrong = read_header(header, out)) == NULL)
        wrong = read_claims(claims, out);
    cJSON_Delete(header);
    cJSON_Delete(claims);
    return wrong;
}

const char *jwt_check_time(const struct jwt *jwt, int64_t now_ms)
{
    if (now_ms >= jwt->ends_at)
        return "it has expired";
    return now_ms < jwt->starts_at ? "its \"nbf\" or \"iat\" is in the future: check the clocks"
                                   : NULL;
}

bool jwt_has_audience(const struct jwt *jwt, const struct digest *audience)
{
    for (size_t i = 0; i < jwt->audience_count; i++) {
        if (digest_equal(&jwt->audiences[i], audience))
            return true;
    }
    return false;
}

/* The library would otherwise write to standard error. */
static void ignore_error(void *context, const char *file, int line, uint64_t error,
                         const char *format, va_list arguments)
{
    (void)context, (void)file, (void)line, (void)error, (void)format, (void)arguments;
}

bool jwt_is_signed_by(const char *text, size_t len, const char *key)
{
    jose_cfg_t *config = jose_cfg();
    json_t *public_key = json_loads(key, 0, NULL), *token = NULL;
    struct part parts[PARTS];
    bool is_signed = false;

    if (split(text, len, parts))
        token = json_pack("{s:s%,s:s%,s:s%}", "protected", parts[0].text, parts[0].len, "payload",
                          parts[1].text, parts[1].len, "signature", parts[2].text, parts[2].len);
    if (config != NULL && public_key != NULL && token != NULL) {
        jose_cfg_set_err_func(config, ignore_error, NULL);
        is_signed = jose_jws_ver(config, token, NULL, public_key, false);
    }
    json_decref(token);
    json_decref(public_key);
    if (config != NULL)
        jose_cfg_decref(config);
    return is_signed;
}
