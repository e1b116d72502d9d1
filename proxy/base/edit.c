#include "proxy/base/edit.h"

#include <string.h>

cJSON *edit_get(const cJSON *object, const char *name)
{
    return (cJSON *)input_get(object, name);
}

void edit_remove(cJSON *object, const char *name)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
}

cJSON *edit_add(cJSON *to, const char *name, cJSON *value, struct problem *problem)
{
    if (name != NULL ? cJSON_AddItemToObject(to, name, value) : cJSON_AddItemToArray(to, value))
        return value;
    cJSON_Delete(value);
    problem_no_memory(problem);
    return NULL;
}

cJSON *edit_set(cJSON *object, const char *name, cJSON *value, struct problem *problem)
{
    edit_remove(object, name);
    return edit_add(object, name, value, problem);
}

void edit_copy(cJSON *object, const char *name, const cJSON *value, struct problem *problem)
{
    if (value != NULL)
        edit_set(object, name, cJSON_Duplicate(value, true), problem);
    else
        edit_remove(object, name);
}

void edit_text(cJSON *object, const char *name, const char *text, struct problem *problem)
{
    if (text != NULL)
        edit_set(object, name, cJSON_CreateString(text), problem);
    else
        edit_remove(object, name);
}

/* cJSON_Compare takes twice as long for each level of nesting, and lets close numbers be equal. */
bool edit_equal(const cJSON *a, const cJSON *b) /* NOLINT(misc-no-recursion): depth is vetted. */
{
    const cJSON *item, *twin;

    if (a == NULL || b == NULL)
        return a == b;
    if (cJSON_IsNumber(a))
        return cJSON_IsNumber(b) && a->valuedouble == b->valuedouble;
    if (!cJSON_IsObject(a) && !cJSON_IsArray(a))
        return cJSON_Compare(a, b, true);
    if ((a->type & 0xFF) != (b->type & 0xFF) || cJSON_GetArraySize(a) != cJSON_GetArraySize(b))
        return false;
    for (item = a->child, twin = b->child; item != NULL; item = item->next, twin = twin->next) {
        const bool in_step = cJSON_IsArray(a) || strcmp(item->string, twin->string) == 0;

        if (!edit_equal(item, in_step ? twin : cJSON_GetObjectItemCaseSensitive(b, item->string)))
            return false;
    }
    return true;
}

const cJSON *edit_unless_empty(const cJSON *value)
{
    return cJSON_IsObject(value) && value->child == NULL ? NULL : value;
}
