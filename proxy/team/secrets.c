#include "proxy/team/secrets.h"

#include "proxy/base/input.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD DIGITS LOWER UPPER "_-"

enum {
    RANDOM_LEN = 20,
    HARMLESS_WORD_LEN = 12,
    HARMLESS_DIGITS = 5,
};

bool secret_is_named(const char *name, size_t len)
{
    char text[256];

    snprintf(text, sizeof text, "_%.*s_", (int)(len < 250 ? len : 250), name);
    for (char *at = text; (at = strchr(at, '-')) != NULL;)
        *at = '_';
    for (const char *const *word =
             WORDS("key", "token", "secret", "pass", "pwd", "auth", "cred", "cookie", "session",
                   "private", "sign", "hook", "bearer", "salt", "_dsn_", "_pat_", "_pin_", "_pw_");
         *word != NULL; word++) {
        if (strcasestr(text, *word) != NULL)
            return true;
    }
    return false;
}

size_t secret_scheme_length(const char *text)
{
    for (const char *const *word = WORDS("Bearer ", "Basic ", "Token "); *word != NULL; word++) {
        if (strncasecmp(text, *word, strlen(*word)) == 0)
            return strlen(*word);
    }
    return 0;
}

static bool is_path(const char *text)
{
    return text[0] == '/' || strncmp(text, "./", 2) == 0 || strncmp(text, "../", 3) == 0 ||
           strncmp(text, "~/", 2) == 0;
}

/* A package's name is long too, but has few digits and capitals. */
static bool looks_random(const char *word, size_t len)
{
    size_t odd = 0;

    for (size_t i = 0; i < len; i++)
        odd += isdigit((unsigned char)word[i]) ||
               (i > 0 && isupper((unsigned char)word[i]) && islower((unsigned char)word[i - 1]));
    return len >= RANDOM_LEN && odd >= 4;
}

static bool has_url_user(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://")) != NULL;) {
        const char *end;

        at += 3;
        end = memrchr(at, '@', strcspn(at, " "));
        /* A password may have a '/', and a path may have a '@'. */
        if (end != NULL && end > at && end[-1] != ':' && end[-1] != '/')
            return true;
    }
    return false;
}

/* Whether "=value" or ": value" comes next, also in JSON. */
static bool is_assigned(const char *at)
{
    at += strspn(at, "\"'");
    if (*at != '=' && *at != ':' && *at != ' ')
        return false;
    at += 1 + strspn(at + 1, " \"'");
    at += secret_scheme_length(at);
    return *at != '\0' && strchr("&\"'", *at) == NULL;
}

bool secret_is_in(const char *text)
{
    for (const char *at = text; *at != '\0' && !is_path(text);) {
        const size_t len = strspn(at, WORD);

        if (looks_random(at, len) || (secret_is_named(at, len) && is_assigned(at + len)))
            return true;
        at += len > 0 ? len : 1;
    }
    return has_url_user(text);
}

bool secret_is_ruled_out(const char *name, const char *text)
{
    const size_t len = strlen(text);

    if (text[secret_scheme_length(text)] == '\0' || strcmp(name, "PATH") == 0 ||
        strcmp(name, "HOME") == 0)
        return true;
    if (secret_is_named(name, strlen(name)) || secret_is_in(text))
        return false;
    if (strspn(text, LOWER "./_-") == len && strpbrk(text, "./") != NULL)
        return true;
    if (is_path(text + (text[0] == ':')) || strstr(text, "://") != NULL)
        return strpbrk(text, "?=+") == NULL;
    if (strspn(text, DIGITS ".") == len)
        return len <= HARMLESS_DIGITS || strchr(text, '.') != NULL;
    return len <= HARMLESS_WORD_LEN && (strspn(text, LOWER) == len || strspn(text, UPPER) == len);
}
