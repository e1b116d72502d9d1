#include "proxy/intent/scope.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const match_names[] = {"within", "boundary", "outside", NULL};

enum {
    MOST_ENTRIES = 1024,
    MOST_TESTED_ITEMS = 64, /* Of a parameter that is a list. Each is tested on the loop. */
};

static void check_constraint(struct input in, const cJSON *constraint)
{
    if (!cJSON_IsObject(constraint) || constraint->child == NULL)
        input_reject(
            in, constraint,
            "a constraint, such as {\"eq\": 1}, {\"in\": [1, 2]} or {\"min\": 0, \"max\": 9}");
    input_object(in, constraint, WORDS("eq", "in", "min", "max"));
    input_list(in, input_get(constraint, "in"));
    input_real(in, input_get(constraint, "max"),
               input_real(in, input_get(constraint, "min"), -DBL_MAX, DBL_MAX, -DBL_MAX), DBL_MAX,
               0);
}

static void read_entry(struct input in, const cJSON *value, struct scope_entry *out)
{
    const cJSON *constraint;

    if (input_get(value, "description") != NULL) {
        out->description = input_string(
            in, input_get(input_object(in, value, WORDS("description")), "description"), "");
        return;
    }
    input_object(in, value, WORDS("resource", "action_type", "constraints", "description"));
    out->pattern = resource_read(in, input_need(in, value, "resource"));
    out->type = input_word(in, input_need(in, value, "action_type"), action_type_names, 0);
    out->constraints = input_object(in, input_get(value, "constraints"), NULL);
    cJSON_ArrayForEach (constraint, out->constraints)
        check_constraint(in, constraint);
}

void scope_read(struct input in, const cJSON *entries, const cJSON *exclude, struct scope *out)
{
    const cJSON *item;

    entries = input_list(in, entries);
    exclude = input_strings(in, exclude);
    if (cJSON_GetArraySize(entries) + cJSON_GetArraySize(exclude) > MOST_ENTRIES)
        problem_set(in.problem, PROBLEM_LIMIT_EXCEEDED,
                    "a scope has at most %d entries and exclusions", MOST_ENTRIES);
    *out = (struct scope){.entries = input_allocate(in, entries, sizeof *out->entries),
                          .excluded = input_allocate(in, exclude, sizeof *out->excluded)};
    if (!input_ok(in))
        return;
    cJSON_ArrayForEach (item, entries) {
        read_entry(in, item, &out->entries[out->count]);
        out->has_descriptions |= out->entries[out->count++].description != NULL;
    }
    cJSON_ArrayForEach (item, exclude)
        out->excluded[out->excluded_count++] = resource_read(in, item);
}

void scope_free(struct scope *scope)
{
    for (size_t i = 0; i < scope->count; i++)
        free(scope->entries[i].pattern);
    for (size_t i = 0; i < scope->excluded_count; i++)
        free(scope->excluded[i]);
    free(scope->entries);
    free(scope->excluded);
}

bool scope_excludes(const struct scope *scope, const struct action *action)
{
    for (size_t i = 0; i < scope->excluded_count; i++) {
        if (resource_matches(scope->excluded[i], action->resource, true))
            return true;
    }
    return false;
}

/* cJSON's own comparison lets two numbers differ a little. */
static bool are_equal(const cJSON *a, const cJSON *b)
{
    return cJSON_Compare(a, b, true) && (!cJSON_IsNumber(a) || a->valuedouble == b->valuedouble);
}

static bool value_fits(const cJSON *constraint, const cJSON *value, bool *at_edge)
{
    const cJSON *equal = cJSON_GetObjectItemCaseSensitive(constraint, "eq"),
                *among = input_get(constraint, "in");
    const cJSON *min = input_get(constraint, "min"), *max = input_get(constraint, "max");
    double number = cJSON_GetNumberValue(value);
    bool listed = among == NULL;
    const cJSON *item;

    cJSON_ArrayForEach (item, among)
        listed = listed || are_equal(item, value);
    *at_edge = number == cJSON_GetNumberValue(min) || number == cJSON_GetNumberValue(max);
    return value != NULL && listed && (equal == NULL || are_equal(equal, value)) &&
           (min == NULL || number >= min->valuedouble) &&
           (max == NULL || number <= max->valuedouble);
}

/* A list fits as a whole or item by item. An empty one has no item that fits, and a tool may well
 * take it for "all". */
static bool constraint_holds(const cJSON *constraint, const cJSON *value, bool *at_edge)
{
    bool item_at_edge;
    const cJSON *item;
    int count = 0;

    if (value_fits(constraint, value, at_edge))
        return true;
    if (!cJSON_IsArray(value))
        return false;
    cJSON_ArrayForEach (item, value) {
        if (++count > MOST_TESTED_ITEMS || !value_fits(constraint, item, &item_at_edge))
            return false;
        *at_edge |= item_at_edge;
    }
    return count > 0;
}

static struct fit fit_constraints(const cJSON *constraints, const cJSON *parameters)
{
    double count = 0, failed = 0, edges = 0;
    const cJSON *constraint;
    bool at_edge;

    cJSON_ArrayForEach (constraint, constraints) {
        count++;
        failed += !constraint_holds(
            constraint, cJSON_GetObjectItemCaseSensitive(parameters, constraint->string), &at_edge);
        edges += at_edge;
    }
    if (failed > 0)
        return (struct fit){MATCH_OUTSIDE, 0.5 + 0.2 * failed / count};
    return edges > 0 ? (struct fit){MATCH_BOUNDARY, fmin(0.5, fmax(0.2, edges / count))}
                     : (struct fit){MATCH_WITHIN, 0};
}

static struct fit fit_entry(const struct scope_entry *entry, const struct action *action,
                            bool guarded)
{
    if (entry->type == action->type && resource_matches(entry->pattern, action->resource, false))
        return fit_constraints(entry->constraints, action->parameters);
    return (struct fit){
        MATCH_OUTSIDE, fmin(1, resource_distance(entry->pattern, action->resource) +
                                   (entry->type != action->type ? 0.10 : 0) +
                                   (guarded || strstr(action->resource, "/.") != NULL ? 0.30 : 0))};
}

struct fit scope_fit(const struct scope *scope, const struct action *action, bool guarded)
{
    struct fit nearest = {MATCH_OUTSIDE, INFINITY};

    if (scope_excludes(scope, action))
        return (struct fit){MATCH_OUTSIDE, 0.85};
    for (size_t i = 0; i < scope->count; i++) {
        struct fit fit = scope->entries[i].pattern != NULL
                             ? fit_entry(&scope->entries[i], action, guarded)
                             : nearest;

        if (fit.distance < nearest.distance)
            nearest = fit;
    }
    /* The distance is rounded as it is recorded: 0.55 + 0.15 must not lie above a veto_distance of
     * 0.7. */
    nearest.distance = round(nearest.distance * 1e6) / 1e6;
    return isinf(nearest.distance) ? (struct fit){MATCH_OUTSIDE, 0.9} : nearest;
}
