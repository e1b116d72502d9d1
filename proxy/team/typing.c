#include "proxy/team/typing.h"

#include "proxy/base/input.h"
#include "proxy/team/variables.h"
#include "verifier/base/vet.h"
#include "verifier/format/vocabulary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define NULL_WORDS WORDS("null", "Null", "NULL", "~")

/* The first of the schema's types is the one that the setting takes. "" stands for any. */
static const char *type_of(const cJSON *schema)
{
    const cJSON *type = input_get(schema, "type");
    const char *name = cJSON_GetStringValue(cJSON_IsArray(type) ? type->child : type);

    return name != NULL ? name : "";
}

static bool takes(const cJSON *schema, const char *type)
{
    return strcmp(type_of(schema), type) == 0;
}

static bool is_empty(const struct document *document, const cJSON *value)
{
    return cJSON_IsString(value) && value->valuestring[0] == '\0' &&
           document_place(document, value->valueint)->plain;
}

/* Of a setting with several forms, the one that the value has, or else the first. */
static const cJSON *choose_form(const cJSON *schema, const cJSON *value, bool empty)
{
    const cJSON *forms = takes(schema, "") ? input_get(schema, "anyOf") : NULL, *form;

    cJSON_ArrayForEach (form, forms) {
        if (!empty && takes(form, "object") == (bool)cJSON_IsObject(value) &&
            takes(form, "array") == (bool)cJSON_IsArray(value))
            return form;
    }
    return forms != NULL ? forms->child : schema;
}

/* Changes a string in place, so that it keeps its name and its place. */
static void become(cJSON *value, int type, double number)
{
    cJSON_free(value->valuestring);
    value->valuestring = NULL;
    value->type = type;
    value->valuedouble = number;
}

/* Only JSON's numbers count, since YAML's versions disagree about 010 and 1_000. */
static void read_number(cJSON *value)
{
    const char *text = value->valuestring;
    struct vet_error error;

    if (text[0] != '\0' && strchr("-0123456789", text[0]) != NULL &&
        json_vet(text, strlen(text), (struct vet_options){.max_depth = 1}, &error) &&
        isfinite(strtod(text, NULL)))
        become(value, cJSON_Number, strtod(text, NULL));
}

/* The words are for false and true by turns. */
static void read_truth(cJSON *value, const char *const *words)
{
    for (size_t i = 0; value->valuestring != NULL && words[i] != NULL; i++) {
        if (strcasecmp(value->valuestring, words[i]) == 0)
            become(value, i % 2 == 1 ? cJSON_True : cJSON_False, 0);
    }
}

/* A name with no value may be a name and a secret that lack the ": " between them. */
static void hide_rest_of_name(struct document *document, const char *name)
{
    const size_t len = strcspn(name, ":= ");
    char shown[80];

    snprintf(shown, sizeof shown, "%.*s...", (int)(len < 64 ? len + 1 : 64), name);
    if (name[len] != '\0')
        document_hide(document, name, shown);
}

/* Nothing after a colon is an empty list or mapping. It is never a setting left out: "tools:" in a
 * policy would then grant every tool. */
static void type_empty(struct document *document, cJSON *value, const cJSON *schema)
{
    if (takes(schema, "object") || takes(schema, "array")) {
        become(value, takes(schema, "object") ? cJSON_Object : cJSON_Array, 0);
        return;
    }
    if (value->string != NULL)
        hide_rest_of_name(document, value->string);
    if (takes(schema, ""))
        become(value, cJSON_NULL, 0);
    else
        document_error(
            document, value->valueint,
            "\"%.128s\" has no value: write one after \": \", in quotes if it is empty or "
            "starts with # or &",
            value->string != NULL ? value->string : "-");
}

/* In YAML, `null` is text in a list of strings and as a variable's or a header's value. */
static bool means_null(struct document *document, const cJSON *value, const cJSON *schema)
{
    const struct place *place = document_place(document, value->valueint);

    if (!place->plain || vocabulary_find(NULL_WORDS, value->valuestring) < 0)
        return false;
    if (document->is_json || !takes(schema, "string"))
        return true;
    if (value->string == NULL || place->siblings == NULL)
        return false;
    if (vocabulary_find(WORDS("alias", "principal", "agent"), value->string) >= 0)
        document_error(
            document, value->valueint,
            "null may mean a name here, or none: put it in quotes, or take the line out");
    return true;
}

static void type_scalar(struct document *document, cJSON *value, const cJSON *schema)
{
    const bool literal = document_place(document, value->valueint)->plain &&
                         strstr(value->valuestring, "${") == NULL;

    if (means_null(document, value, schema)) {
        become(value, cJSON_NULL, 0);
    } else if (!variables_fill(document, value)) {
        return;
    } else if (takes(schema, "integer") || takes(schema, "number")) {
        read_number(value);
    } else if (takes(schema, "boolean")) {
        read_truth(value, WORDS("false", "true", "no", "yes", "off", "on"));
    } else if (takes(schema, "") && literal) {
        read_number(value);
        read_truth(value, WORDS("false", "true"));
    }
}

bool typing_apply(struct document *document, cJSON *value, const cJSON *schema)
{
    const bool empty = is_empty(document, value);
    const cJSON *form = choose_form(schema, value, empty);
    const cJSON *properties = input_get(form, "properties");
    cJSON *item;

    if (empty)
        type_empty(document, value, form);
    else if (cJSON_IsString(value))
        type_scalar(document, value, form);
    cJSON_ArrayForEach (item, value) {
        const cJSON *own = input_get(form, "items");

        if (cJSON_IsObject(value)) {
            variables_check_name(document, item);
            if ((own = input_get(properties, item->string)) == NULL)
                own = input_get(form, "additionalProperties");
        }
        document_place(document, item->valueint)->siblings = properties;
        (void)!typing_apply(document, item, own);
    }
    return document->error_count == 0;
}

void typing_finish(cJSON *value)
{
    cJSON *item;

    value->valueint = 0;
    if (cJSON_IsNumber(value))
        cJSON_SetNumberHelper(value, value->valuedouble);
    cJSON_ArrayForEach (item, value)
        typing_finish(item);
}
