/* The kinds of value that a flag can take. */
#include "proxy/cli/flags.h"

#include "journal/store/store.h"
#include "proxy/base/text.h"
#include "proxy/http/address.h"
#include "proxy/log/witnesses.h"
#include "proxy/transport/fetch.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char size_units[] = "KMG";

static bool read_switch(const struct flag *flag, const char *text, struct buf *expected)
{
    (void)text;
    (void)expected;
    *(bool *)flag->target = true;
    return true;
}

static bool read_text(const struct flag *flag, const char *text, struct buf *expected)
{
    (void)expected;
    *(const char **)flag->target = text;
    return true;
}

static void show_text(const struct flag *flag, struct buf *out)
{
    const char *text = *(const char **)flag->target;

    if (text != NULL)
        buf_add_text(out, text);
}

static bool read_address(const struct flag *flag, const char *text, struct buf *expected)
{
    const char *colon = strrchr(text, ':');
    int64_t port;

    buf_add_text(expected, "HOST:PORT, with a port from 0 to 65535");
    return colon != NULL && colon != text && (text[0] == '[') == (colon[-1] == ']') &&
           text_to_count(colon + 1, &port) && port <= UINT16_MAX && read_text(flag, text, expected);
}

static bool is_url(const char *text)
{
    bool known = strncmp(text, "http://", 7) == 0 || strncmp(text, "https://", 8) == 0;

    return known && strcspn(strchr(text, '/') + 2, "/") > 0 &&
           text_is_printable(text, 1, SIZE_MAX) && strpbrk(text, " ?#") == NULL;
}

static bool read_url(const struct flag *flag, const char *text, struct buf *expected)
{
    buf_add_text(expected, "an http:// or https:// URL with no query");
    return is_url(text) && read_text(flag, text, expected);
}

/* Returns NULL, or else what is wrong. Changes the text. */
static const char *add_witness(char *text)
{
    char *vkey = strchr(text, '=');

    if (vkey == NULL)
        return "the witness's key is missing";
    *vkey++ = '\0';
    return is_url(text) && fetch_accepts_url(text)
               ? witnesses_add(text, vkey)
               : "the URL is http:// or https://, and has no query";
}

static bool read_witnesses(const struct flag *flag, const char *text, struct buf *expected)
{
    const char *wrong = NULL;
    struct buf item = {0};

    (void)flag;
    text += strspn(text, ", ");
    do {
        const size_t len = strcspn(text, ", ");

        buf_add(&item, text, len);
        wrong = item.failed ? "out of memory" : add_witness(item.data);
        buf_free(&item);
        text += len + strspn(text + len, ", ");
    } while (wrong == NULL && *text != '\0');
    if (wrong != NULL)
        buf_printf(expected, "URL=VKEY (%s)", wrong);
    return wrong == NULL;
}

static bool read_store(const struct flag *flag, const char *text, struct buf *expected)
{
    buf_add_text(expected, "a URL that starts with postgresql:// (SQLite's folder is --data)");
    return store_is_shared(text) && read_text(flag, text, expected);
}

static bool read_proxy(const struct flag *flag, const char *text, struct buf *expected)
{
    buf_add_text(expected, "http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with any special "
                           "character of the password percent-encoded");
    return strncmp(text, "http://", 7) == 0 && fetch_accepts_url(text) &&
           (*url_path(text) == '\0' || strcmp(url_path(text), "/") == 0) &&
           read_text(flag, text, expected);
}

/* Adds each item of a list, unless one does not fit. */
static bool add_items(struct buf *list, const char *text, bool (*fits)(const char *item))
{
    for (size_t len; *(text += strspn(text, ", ")) != '\0'; text += len) {
        const size_t start = list->len + (list->len > 0);

        len = strcspn(text, ", ");
        buf_printf(list, "%s%.*s", start > 0 ? "," : "", (int)len, text);
        if (list->failed || !text_is_printable(list->data + start, 1, MOST_ORIGIN_BYTES) ||
            !fits(list->data + start))
            return false;
    }
    return true;
}

static bool is_origin(const char *text)
{
    const char *host = strstr(text, "://");

    return host != NULL && host != text && host[3] != '\0' && strpbrk(host + 3, "/?#@*") == NULL;
}

static bool read_origins(const struct flag *flag, const char *text, struct buf *expected)
{
    buf_add_text(expected, "origins such as https://app.example.com, with no path, final / or *");
    return add_items(flag->target, text, is_origin);
}

static bool is_host(const char *text)
{
    return strpbrk(text, *text == '[' ? "/?#@*" : "/?#@*:") == NULL;
}

static bool read_hosts(const struct flag *flag, const char *text, struct buf *expected)
{
    buf_add_text(expected, "hosts or domains such as corp.example.com, with no port, range or *");
    return add_items(flag->target, text, is_host);
}

static bool store_number(const struct flag *flag, const char *digits, size_t unit)
{
    int64_t count;

    if (!text_to_count(digits, &count) || (uint64_t)count > flag->max / unit ||
        (size_t)count * unit < flag->min)
        return false;
    *(size_t *)flag->target = (size_t)count * unit;
    return true;
}

static bool read_count(const struct flag *flag, const char *text, struct buf *expected)
{
    buf_printf(expected, "a whole number from %zu to %zu", flag->min, flag->max);
    return store_number(flag, text, 1);
}

static void show_count(const struct flag *flag, struct buf *out)
{
    buf_printf(out, "%zu", *(size_t *)flag->target);
}

static void write_size(struct buf *out, size_t bytes)
{
    char unit[2] = "";

    for (const char *next = size_units; *next != '\0' && bytes > 0 && bytes % 1024 == 0; next++) {
        bytes /= 1024;
        unit[0] = *next;
    }
    buf_printf(out, "%zu%s", bytes, unit);
}

static bool read_size(const struct flag *flag, const char *text, struct buf *expected)
{
    size_t len = strlen(text);
    const char *unit = strchr(size_units, toupper((unsigned char)text[len - 1]));
    char digits[24];

    buf_add_text(expected, "bytes, or a number with K, M or G, from ");
    write_size(expected, flag->min);
    if (flag->max < SIZE_MAX) {
        buf_add_text(expected, " to ");
        write_size(expected, flag->max);
    }
    if (unit == NULL)
        return store_number(flag, text, 1);
    snprintf(digits, sizeof digits, "%.*s", (int)len - 1, text);
    return len <= sizeof digits &&
           store_number(flag, digits, (size_t)1024 << (10 * (unit - size_units)));
}

static void show_size(const struct flag *flag, struct buf *out)
{
    write_size(out, *(size_t *)flag->target);
}

static bool read_position(const struct flag *flag, const char *text, struct buf *expected)
{
    buf_add_text(expected, "a whole number from 0");
    return text_to_count(text, flag->target);
}

static bool read_label(const struct flag *flag, const char *text, struct buf *expected)
{
    buf_add_text(expected, "UTF-8 text");
    for (size_t left = strlen(text), at = 0, len; left > 0; at += len, left -= len) {
        if ((len = utf8_char_len(text + at, left)) == 0)
            return false;
    }
    return flag_text.read(flag, text, expected);
}

static bool read_choice(const struct flag *flag, const char *text, struct buf *expected)
{
    const struct choice *choice = flag->target;
    int index = vocabulary_find(choice->words, text);

    for (const char *const *word = choice->words; *word != NULL; word++)
        buf_printf(expected, "%s%s", word == choice->words ? "one of " : ", ", *word);
    if (index >= 0)
        *choice->chosen = (size_t)index;
    return index >= 0;
}

static void show_choice(const struct flag *flag, struct buf *out)
{
    const struct choice *choice = flag->target;

    buf_add_text(out, choice->words[*choice->chosen]);
}

const struct flag_type flag_choice = {read_choice, show_choice, false};
const struct flag_type flag_label = {read_label, NULL, false};
const struct flag_type flag_switch = {read_switch, NULL, false};
const struct flag_type flag_text = {read_text, show_text, false};
const struct flag_type flag_address = {read_address, show_text, false};
const struct flag_type flag_url = {read_url, show_text, false};
const struct flag_type flag_count = {read_count, show_count, false};
const struct flag_type flag_size = {read_size, show_size, false};
const struct flag_type flag_position = {read_position, NULL, false};
const struct flag_type flag_origins = {read_origins, NULL, false};
const struct flag_type flag_hosts = {read_hosts, NULL, false};
const struct flag_type flag_witness = {read_witnesses, NULL, false};
const struct flag_type flag_proxy = {read_proxy, NULL, true};
const struct flag_type flag_store = {read_store, NULL, true};
