#include "proxy/http/headers.h"

#include <string.h>
#include <strings.h>

/* Most names differ in their first letters, and the test for that costs less than a call. */
static bool start_alike(const char *a, const char *b)
{
    return ((*a ^ *b) & ~('a' ^ 'A')) == 0;
}

void headers_add(struct buf *headers, const char *name, const char *value)
{
    headers_add_counted(headers, name, strlen(name), value, strlen(value));
}

void headers_add_counted(struct buf *headers, const char *name, size_t name_len, const char *value,
                         size_t value_len)
{
    if (!buf_reserve(headers, name_len + value_len + 2))
        return;
    buf_add(headers, name, name_len);
    buf_add(headers, "", 1);
    buf_add(headers, value, value_len);
    buf_add(headers, "", 1);
}

bool headers_next(const struct buf *headers, struct header_field *field)
{
    if (headers->len == 0)
        return false;
    field->name = field->value != NULL ? field->value + strlen(field->value) + 1 : headers->data;
    if (field->name >= headers->data + headers->len)
        return false;
    field->value = field->name + strlen(field->name) + 1;
    return true;
}

const char *headers_find(const struct buf *headers, const char *name)
{
    for (struct header_field field = {0}; headers_next(headers, &field);) {
        if (start_alike(field.name, name) && strcasecmp(field.name, name) == 0)
            return field.value;
    }
    return NULL;
}

bool headers_listed(const char *const *names, const char *name)
{
    for (; names != NULL && *names != NULL; names++) {
        size_t len;

        if (**names != '*' && !start_alike(*names, name))
            continue;
        len = (size_t)(strchrnul(*names, '*') - *names);
        if (strncasecmp(*names, name, len) == 0 && ((*names)[len] == '*' || name[len] == '\0'))
            return true;
    }
    return false;
}
