#include "proxy/intent/order.h"

#include <string.h>

enum {
    MOST_MEMBERS = 32 /* Of an object that the proxy makes. */
};

struct piece {
    char *at;
    size_t len;
};

static char *skip_string(char *at)
{
    while (*(at += 1 + strcspn(at + 1, "\"\\")) == '\\')
        at++;
    return at + 1;
}

/* The proxy's own keys are plain words, whose bytes sort as RFC 8785 has it. */
static bool is_plain(const char *key)
{
    for (key++; *key != '"'; key++) {
        if (*key < '-' || *key > 'z' || *key == '\\')
            return false;
    }
    return true;
}

/* Compares plain keys from their first letter. A closing quote sorts before any letter. */
static bool comes_before(const char *a, const char *b)
{
    for (; *a == *b && *a != '"'; a++)
        b++;
    return *a < *b;
}

static void rearrange(struct piece *members, size_t count, struct buf *scratch)
{
    char *first = members[0].at;

    for (size_t i = 1; i < count; i++) {
        const struct piece member = members[i];
        size_t place = i;

        for (; place > 0 && comes_before(member.at + 1, members[place - 1].at + 1); place--)
            members[place] = members[place - 1];
        members[place] = member;
    }
    scratch->len = 0;
    for (size_t i = 0; i < count; i++) {
        buf_add(scratch, members[i].at, members[i].len + 1);
        if (!scratch->failed)
            scratch->data[scratch->len - 1] = ',';
    }
    if (!scratch->failed)
        memcpy(first, scratch->data, scratch->len - 1);
}

/* Returns the end of the value, and sorts the objects in it unless `scratch` is NULL. An object
 * with many members or with an odd key is a user's, and so is in order already. */
static char *pass_value(char *at, struct buf *scratch)
{
    struct piece members[MOST_MEMBERS];
    const bool is_object = *at == '{';
    bool sorts = is_object && scratch != NULL;
    size_t count = 0;

    if (*at == '"')
        return skip_string(at);
    if (!is_object && *at != '[')
        return at + strcspn(at, ",]}");
    if (at[1] == (is_object ? '}' : ']'))
        return at + 2;
    do {
        char *start = ++at;

        at = pass_value(is_object ? skip_string(at) + 1 : at, scratch);
        if ((sorts = sorts && count < MOST_MEMBERS && is_plain(start)))
            members[count++] = (struct piece){start, (size_t)(at - start)};
    } while (*at == ',');
    if (sorts)
        rearrange(members, count, scratch);
    return at + 1;
}

void order_members(struct buf *text)
{
    struct buf scratch = {0};

    if (!text->failed && buf_reserve(&scratch, text->len))
        pass_value(text->data, &scratch);
    text->failed |= scratch.failed;
    buf_free(&scratch);
}

/* The brace or comma before the first member that does not sort before the name, or else the
 * closing brace. */
static char *find_place(char *at, const char *name)
{
    const size_t len = strlen(name);

    while (*at != '}' && strncmp(at + 2, name, len) < 0)
        at = pass_value(skip_string(at + 1) + 1, NULL);
    return at;
}

void order_insert(struct buf *text, const char *parent, const char *name, const char *value)
{
    const size_t len = strlen(name) + strlen(value) + strlen(",\"\":\"\"");
    char *at, mark;

    if (!buf_reserve(text, len))
        return;
    at = parent != NULL ? skip_string(find_place(text->data, parent) + 1) + 1 : text->data;
    at = find_place(at, name);
    mark = *at;
    memmove(at + len, at, text->len + 1 - (size_t)(at - text->data));
    text->len += len;
    *at++ = mark == '{' ? '{' : ',';
    at = stpcpy(stpcpy(stpcpy(stpcpy(at, "\""), name), "\":\""), value);
    *at++ = '"';
    *at = mark == '}' ? '}' : ',';
}
