#include "proxy/identity/key_set.h"

#include "proxy/base/edit.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_KEYS = 256
};

static bool is_text(const cJSON *value, const char *expected)
{
    const char *text = cJSON_GetStringValue(value);

    return text != NULL && strcmp(text, expected) == 0;
}

static bool is_for_signatures(const cJSON *key)
{
    const cJSON *use = input_get(key, "use"), *operations = input_get(key, "key_ops"), *each;
    bool verifies = operations == NULL;

    cJSON_ArrayForEach (each, operations)
        verifies |= is_text(each, "verify");
    return cJSON_IsObject(key) && verifies && (use == NULL || is_text(use, "sig"));
}

static bool read_key(const cJSON *given, struct issuer_key *out)
{
    const char *id = cJSON_GetStringValue(input_get(given, "kid"));
    struct problem problem = {0};

    out->members = cJSON_CreateObject();
    for (const char *const *name = WORDS("kty", "alg", "n", "e", "crv", "x", "y"); *name != NULL;
         name++)
        edit_copy(out->members, *name, input_get(given, *name), &problem);
    if (problem.kind != PROBLEM_NONE || (out->text = cJSON_PrintUnformatted(out->members)) == NULL)
        return false;
    out->digest = digest_of(out->text, strlen(out->text));
    if (id != NULL)
        out->id = digest_of(id, strlen(id));
    return true;
}

bool key_set_read(const cJSON *document, struct key_set *out)
{
    const cJSON *keys = input_get(document, "keys"), *each;
    const size_t count = (size_t)cJSON_GetArraySize(keys);

    if (!cJSON_IsArray(keys) || count > MOST_KEYS ||
        (out->keys = calloc(count + 1, sizeof *out->keys)) == NULL)
        return false;
    cJSON_ArrayForEach (each, keys) {
        if (is_for_signatures(each) && !read_key(each, &out->keys[out->count++]))
            return false;
    }
    return true;
}

static bool suits(const cJSON *key, const struct jwt_algorithm *algorithm)
{
    return is_text(input_get(key, "kty"), algorithm->key_type) &&
           (algorithm->curve == NULL || is_text(input_get(key, "crv"), algorithm->curve)) &&
           (input_get(key, "alg") == NULL || is_text(input_get(key, "alg"), algorithm->name));
}

const struct issuer_key *key_set_find(const struct key_set *set, const struct jwt *jwt)
{
    for (size_t i = 0; i < set->count; i++) {
        if ((!jwt->has_key_id || digest_equal(&set->keys[i].id, &jwt->key_id)) &&
            suits(set->keys[i].members, jwt->algorithm))
            return &set->keys[i];
    }
    return NULL;
}

bool key_set_has(const struct key_set *set, const struct digest *key)
{
    for (size_t i = 0; i < set->count; i++) {
        if (digest_equal(&set->keys[i].digest, key))
            return true;
    }
    return false;
}

void key_set_free(struct key_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        cJSON_Delete(set->keys[i].members);
        cJSON_free(set->keys[i].text);
    }
    free(set->keys);
    *set = (struct key_set){0};
}
