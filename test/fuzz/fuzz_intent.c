/* What intents and assurance read. Parts: a scope's terms, a tool's "actions", a call's arguments,
 * and an assurance decision. */
#include "proxy/assure/decision.h"
#include "proxy/intent/mapping.h"
#include "proxy/intent/scope.h"
#include "test/fuzz/fuzz.h"

#include <string.h>

static void check_fit(const struct scope *scope, const struct action *action)
{
    const struct fit fit = scope_fit(scope, action, false);

    CHECK(strstr(action->resource, "/../") == NULL || strncmp(action->resource, "tool:", 5) == 0);
    CHECK(resource_matches(action->resource, action->resource, true));
    CHECK(fit.distance >= 0 && fit.distance <= 1);
    CHECK((fit.match == MATCH_OUTSIDE) == (fit.distance > 0.5));
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct problem problem = {0};
    const struct input in = {&problem, PROBLEM_INVALID_REQUEST};
    cJSON *values[4] = {0}, *actions;
    struct mapped *mapped = NULL;
    struct scope scope;

    for (size_t i = 0; i < count && i < COUNT_OF(values); i++)
        values[i] = input_parse(&parts[i], &(struct problem){0});
    scope_read(in, input_get(values[0], "scope"), input_get(values[0], "exclude"), &scope);
    actions = mapping_read(in, values[1]);
    if (count > 2 && input_ok(in))
        mapped =
            mapping_apply(actions, "files/read", "read", span_parse(&parts[2], &problem), &problem);
    if (mapped != NULL && mapped->action.resource[0] != '\0')
        check_fit(&scope, &mapped->action);
    CHECK(problem_cause(&problem) != CAUSE_PROXY);
    problem.kind = PROBLEM_NONE;
    CHECK(values[3] == NULL ||
          assure_validate(values[3], &problem) == (problem.kind == PROBLEM_NONE));
    mapped_free(mapped);
    cJSON_Delete(actions);
    scope_free(&scope);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        cJSON_Delete(values[i]);
}
