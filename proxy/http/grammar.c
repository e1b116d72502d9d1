#include "proxy/http/grammar.h"

#include "proxy/base/input.h"
#include "proxy/base/text.h"
#include "proxy/http/headers.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define HEX DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    MOST_VALUE_BYTES = 128,
    MOST_ID_BYTES = 64,
};

static bool has_only(const char *text, const char *characters)
{
    return *text != '\0' && text[strspn(text, characters)] == '\0';
}

static bool is_time(const char *value, const char *format)
{
    const char *end = strptime(value, format, &(struct tm){0});

    return end != NULL && *end == '\0';
}

static bool is_date(const char *value)
{
    return is_time(value, "%a, %d %b %Y %H:%M:%S GMT");
}

static bool is_day(const char *value)
{
    return is_time(value, "%Y-%m-%d");
}

static bool is_count(const char *value)
{
    return text_to_count(value, &(int64_t){0});
}

static bool is_delay(const char *value)
{
    return is_count(value) || is_date(value);
}

/* A UUID or a number, bare or in quotes. */
static bool is_id(const char *value)
{
    return strlen(value) <= MOST_ID_BYTES && has_only(value, HEX "-\"");
}

/* A list of entity tags, each made of the characters of a hash. */
static bool is_tags(const char *value)
{
    if (strcmp(value, "*") == 0)
        return true;
    for (;; value += 1 + strspn(value + 1, " ")) {
        size_t len;

        value += strncmp(value, "W/", 2) == 0 ? 2 : 0;
        if (*value++ != '"' || (len = strspn(value, DIGITS LETTERS "+/=-_.")) > MOST_ID_BYTES ||
            value[len] != '"')
            return false;
        if (*(value += len + 1) != ',')
            return *value == '\0';
    }
}

static bool is_tag_or_date(const char *value)
{
    return is_tags(value) || is_date(value);
}

static bool is_range(const char *value)
{
    return strncmp(value, "bytes", 5) == 0 &&
           (value[5] == '\0' || has_only(value + 5, DIGITS "=-,/* "));
}

static bool is_methods(const char *value)
{
    const char *const *methods = WORDS("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS");

    for (size_t len; *value != '\0'; value += len + strspn(value + len, ", ")) {
        const char *const *method = methods;

        len = strcspn(value, ", ");
        while (*method != NULL && (strlen(*method) != len || memcmp(*method, value, len) != 0))
            method++;
        if (*method == NULL)
            return false;
    }
    return true;
}

static const struct {
    bool (*fits)(const char *value);
    const char *const *names;
} grammars[] = {
    {is_delay, WORDS("Retry-After")},
    {is_count, WORDS("Content-Length")},
    {is_date, WORDS("Last-Modified", "If-Modified-Since", "If-Unmodified-Since")},
    {is_day, WORDS("anthropic-version")},
    {is_id, WORDS("Idempotency-Key", "X-Request-Id")},
    {is_tags, WORDS("ETag", "If-Match", "If-None-Match")},
    {is_tag_or_date, WORDS("If-Range")},
    {is_range, WORDS("Range", "Content-Range", "Accept-Ranges")},
    {is_methods, WORDS("Allow")},
};

bool header_is_well_formed(const char *name, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(grammars); i++) {
        if (headers_listed(grammars[i].names, name))
            return text_is_printable(value, 1, MOST_VALUE_BYTES) && grammars[i].fits(value);
    }
    return false;
}
