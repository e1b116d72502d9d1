/* No value of a variable is logged, since a URL or a header may hold a password. */
#include "proxy/telemetry/environment.h"

#include "proxy/base/input.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/http/headers.h"
#include "proxy/http/path.h"
#include "proxy/telemetry/otlp.h"
#include "proxy/transport/fetch.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define PARENT_BASED "parentbased_"
/* The variable for traces wins over the one for all signals. */
#define EXPORTER_VARIABLE(suffix)                                                                  \
    (is_set("OTEL_EXPORTER_OTLP_TRACES_" suffix) ? "OTEL_EXPORTER_OTLP_TRACES_" suffix             \
                                                 : "OTEL_EXPORTER_OTLP_" suffix)

enum {
    DEFAULT_DELAY_MS = 1000,
    DEFAULT_TIMEOUT_MS = 10 * 1000,
    MOST_MS = 3600 * 1000,
};

struct otel_settings otel_settings;

static struct buf scratch;

static const char *trim(struct buf *out, const char *text, size_t len)
{
    for (; len > 0 && isspace((unsigned char)*text); len--)
        text++;
    while (len > 0 && isspace((unsigned char)text[len - 1]))
        len--;
    buf_clear(out);
    buf_add(out, text, len);
    return buf_text(out);
}

/* Without the space around it, and empty if it is not set. It lasts until the next call. */
static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);

    return value != NULL ? trim(&scratch, value, strlen(value)) : "";
}

static bool is_set(const char *variable)
{
    return *value_of(variable) != '\0';
}

static bool refuse(const char *variable, const char *why)
{
    log_line(LOG_WARNING, "no OpenTelemetry spans are sent: %s %s", variable, why);
    return false;
}

static void ignore(const char *variable, const char *why)
{
    log_line(LOG_WARNING, "%s is ignored: it %s", variable, why);
}

/* Adds the pairs of a list such as "a=1,b=x%20y", as headers. False if it is no such list. */
static bool read_pairs(const char *variable, struct buf *out)
{
    struct buf key = {0}, encoded = {0}, value = {0};
    const char *at = value_of(variable);
    bool ok = true;

    while (ok && *(at += strspn(at, ", \t")) != '\0') {
        const size_t len = strcspn(at, ","), key_len = strcspn(at, "=,");

        if ((ok = key_len > 0 && key_len < len)) {
            buf_clear(&value);
            path_decode(&value, trim(&encoded, at + key_len + 1, len - key_len - 1));
            headers_add(out, trim(&key, at, key_len), buf_text(&value));
        }
        at += len;
    }
    ok &= !key.failed && !encoded.failed && !value.failed && !out->failed;
    buf_free(&key);
    buf_free(&encoded);
    buf_free(&value);
    return ok;
}

static bool read_headers(void)
{
    const char *variable = EXPORTER_VARIABLE("HEADERS");
    bool ok = read_pairs(variable, &otel_settings.headers);

    for (struct header_field field = {0}; ok && headers_next(&otel_settings.headers, &field);)
        ok = field.name[strspn(field.name, NAME_CHARACTERS)] == '\0' &&
             text_is_printable(field.value, 0, SIZE_MAX) &&
             !headers_listed(WORDS("Content-*", "Transfer-Encoding", "Connection"), field.name);
    return ok || refuse(variable, "must be a list such as name=value,other=value, in printable "
                                  "ASCII, with no header that describes the body");
}

static bool read_url(void)
{
    const char *variable = EXPORTER_VARIABLE("ENDPOINT");
    const char *url = value_of(variable);

    if (!fetch_accepts_url(url))
        return refuse(variable, "must be an http or https URL, such as http://localhost:4318");
    if (strstr(variable, "_TRACES_") != NULL)
        buf_add_text(&otel_settings.url, url);
    else
        path_join(&otel_settings.url, url, "/v1/traces", NULL);
    return true;
}

static bool is_wanted(void)
{
    const char *protocol = EXPORTER_VARIABLE("PROTOCOL");

    if (!is_set(EXPORTER_VARIABLE("ENDPOINT")) ||
        strcasecmp(value_of("OTEL_SDK_DISABLED"), "true") == 0 ||
        strcasecmp(value_of("OTEL_TRACES_EXPORTER"), "none") == 0)
        return false;
    if (is_set("OTEL_TRACES_EXPORTER") &&
        strcasestr(value_of("OTEL_TRACES_EXPORTER"), "otlp") == NULL)
        return refuse("OTEL_TRACES_EXPORTER", "must name otlp");
    return !is_set(protocol) || strcasecmp(value_of(protocol), "http/protobuf") == 0 ||
           refuse(protocol, "must be http/protobuf, which a collector usually takes on port 4318");
}

static void read_resource(void)
{
    struct buf given = {0}, all = {0};

    if (!read_pairs("OTEL_RESOURCE_ATTRIBUTES", &given)) {
        ignore("OTEL_RESOURCE_ATTRIBUTES", "must be a list such as key=value,other=value");
        buf_clear(&given);
    }
    if (is_set("OTEL_SERVICE_NAME"))
        headers_add(&all, "service.name", value_of("OTEL_SERVICE_NAME"));
    buf_add(&all, given.data, given.len);
    headers_add(&all, "service.name", "cordon");
    headers_add(&all, "service.version", CORDON_VERSION);
    for (struct header_field field = {0}; headers_next(&all, &field);) {
        if (headers_find(&all, field.name) == field.value)
            otlp_add_attribute(&otel_settings.resource, OTLP_RESOURCE_ATTRIBUTE, field.name,
                               field.value, 0);
    }
    buf_free(&given);
    buf_free(&all);
}

static double read_ratio(void)
{
    char *end;
    const char *text = value_of("OTEL_TRACES_SAMPLER_ARG");
    const double ratio = strtod(text, &end);

    if (*text == '\0')
        return 1;
    if (*end == '\0' && ratio >= 0 && ratio <= 1)
        return ratio;
    ignore("OTEL_TRACES_SAMPLER_ARG", "must be a number from 0 to 1");
    return 1;
}

static void read_sampler(void)
{
    const char *name =
        is_set("OTEL_TRACES_SAMPLER") ? value_of("OTEL_TRACES_SAMPLER") : PARENT_BASED "always_on";

    otel_settings.ratio = 1;
    otel_settings.follows_parent = strncasecmp(name, PARENT_BASED, strlen(PARENT_BASED)) == 0;
    if (otel_settings.follows_parent)
        name += strlen(PARENT_BASED);
    if (strcasecmp(name, "always_off") == 0) {
        otel_settings.ratio = 0;
    } else if (strcasecmp(name, "traceidratio") == 0) {
        otel_settings.ratio = read_ratio();
    } else if (strcasecmp(name, "always_on") != 0) {
        ignore("OTEL_TRACES_SAMPLER",
               "must be always_on, always_off or traceidratio, with or without " PARENT_BASED);
        otel_settings.follows_parent = true;
    }
}

static int64_t read_milliseconds(const char *variable, int64_t otherwise)
{
    int64_t value;

    if (text_to_count(value_of(variable), &value) && value > 0 && value <= MOST_MS)
        return value;
    if (is_set(variable))
        ignore(variable, "must be a number of milliseconds, from 1 to 3600000");
    return otherwise;
}

void otel_settings_read(void)
{
    otel_settings.on = is_wanted() && read_url() && read_headers();
    if (otel_settings.on) {
        read_resource();
        read_sampler();
        otel_settings.delay_ms = read_milliseconds("OTEL_BSP_SCHEDULE_DELAY", DEFAULT_DELAY_MS);
        otel_settings.timeout_ms =
            read_milliseconds(EXPORTER_VARIABLE("TIMEOUT"), DEFAULT_TIMEOUT_MS);
        log_line(LOG_INFO, "OpenTelemetry spans go to %s", EXPORTER_VARIABLE("ENDPOINT"));
    }
    buf_free(&scratch);
}

void otel_settings_free(void)
{
    buf_free(&otel_settings.url);
    buf_free(&otel_settings.headers);
    buf_free(&otel_settings.resource);
    otel_settings.on = false;
}
