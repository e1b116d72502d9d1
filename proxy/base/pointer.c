#include "proxy/base/pointer.h"

static const char *escape_of(char c)
{
    return c == '~' ? "~0" : c == '/' ? "~1" : NULL;
}

void pointer_add(struct buf *pointer, const char *name)
{
    buf_add_text(pointer, "/");
    for (; *name != '\0'; name++) {
        if (escape_of(*name) != NULL)
            buf_add_text(pointer, escape_of(*name));
        else
            buf_add(pointer, name, 1);
    }
}

/* What is left of the pointer after this name, or NULL if it does not start with it. */
static const char *skip_name(const char *pointer, const char *name)
{
    if (*pointer++ != '/')
        return NULL;
    for (; *name != '\0'; name++) {
        const char *escape = escape_of(*name);
        const size_t len = escape != NULL ? 2 : 1;

        if (strncmp(pointer, escape != NULL ? escape : name, len) != 0)
            return NULL;
        pointer += len;
    }
    return *pointer == '/' || *pointer == '\0' ? pointer : NULL;
}

cJSON *pointer_find(const cJSON *root, const char *pointer, cJSON **parent)
{
    cJSON *value = (cJSON *)root;

    do {
        const char *rest = NULL;

        *parent = value;
        value = cJSON_IsObject(value) ? value->child : NULL;
        while (value != NULL && (rest = skip_name(pointer, value->string)) == NULL)
            value = value->next;
        pointer = rest;
    } while (pointer != NULL && *pointer != '\0');
    return cJSON_IsNull(value) ? NULL : value;
}
