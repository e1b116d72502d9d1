/* Reading the JSON of an answer. */
#include "proxy/remote/remote.h"

const cJSON *remote_member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

const char *remote_text(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(remote_member(object, name));

    return text != NULL ? text : "";
}

int64_t remote_number(const cJSON *object, const char *name)
{
    const double number = cJSON_GetNumberValue(remote_member(object, name));

    return number >= 0 && number < 0x1p53 ? (int64_t)number : -1;
}

bool remote_lists(const cJSON *object, const char *name, const char *text)
{
    const cJSON *list = remote_member(object, name);
    const cJSON *item;

    cJSON_ArrayForEach (item, list) {
        if (cJSON_IsString(item) && strcmp(item->valuestring, text) == 0)
            return true;
    }
    return false;
}
