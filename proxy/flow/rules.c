#include "proxy/flow/rules.h"

#include "proxy/base/edit.h"
#include "proxy/base/text.h"
#include "proxy/flow/allow.h"
#include "proxy/intent/mapping.h"
#include "proxy/run/component.h"
#include "verifier/format/vocabulary.h"

enum {
    MOST_ROWS = 1024, /* Of each table, and of "allow". */
    MOST_NAMES = 32,
};

static const char *const trust_names[] = {"untrusted", "trusted", "neutral", NULL};
static const char *const violation_response_names[] = {"hold", "refuse", "observe", NULL};

struct flow_rules {
    cJSON *source; /* NULL without the setting. The three tables point into it. */
    const cJSON *results, *vouches, *sinks;
    struct buf allowed; /* As proxy/flow/allow.h keeps patterns. */
    enum violation_response on_violation;
};

const struct flow_rules *flow_rules_of(const struct run *run)
{
    return run->flow_rules->source != NULL ? run->flow_rules : NULL;
}

bool flow_rules_agree(const struct run *a, const struct run *b)
{
    return edit_equal(a->flow_rules->source, b->flow_rules->source);
}

bool flow_takes_over(const struct run *run)
{
    return run_takes_over(run) && flow_rules_of(run) != NULL && flow_rules_of(run->giver) != NULL;
}

enum result_trust flow_trust(const struct flow_rules *rules, const char *tool)
{
    const cJSON *row = mapping_row(rules->results, tool);

    return row != NULL ? vocabulary_find(trust_names, row->valuestring) : RESULTS_UNTRUSTED;
}

const cJSON *flow_vouching_members(const struct flow_rules *rules, const char *tool)
{
    return mapping_row(rules->vouches, tool);
}

const cJSON *flow_sink_arguments(const struct flow_rules *rules, const char *tool)
{
    const cJSON *row = mapping_row(rules->sinks, tool);

    return cJSON_IsFalse(row) ? NULL : row;
}

bool flow_allows(const struct flow_rules *rules, struct span value)
{
    return allow_matches(&rules->allowed, value);
}

size_t flow_allow_bytes(const struct flow_rules *rules)
{
    return rules->allowed.len;
}

enum violation_response flow_on_violation(const struct flow_rules *rules)
{
    return rules->on_violation;
}

static const cJSON *at_most(struct input in, const cJSON *value, int most, const char *expected)
{
    if (cJSON_GetArraySize(value) > most)
        input_reject(in, value, expected);
    return value;
}

static const cJSON *read_table(struct input in, const cJSON *flow, const char *name)
{
    const cJSON *table = at_most(in, input_object(in, input_get(flow, name), NULL), MOST_ROWS,
                                 "an object with at most 1024 patterns");
    const cJSON *row;

    cJSON_ArrayForEach (row, table) {
        if (row->string[0] == '\0')
            input_reject(in, table, "an object whose keys are patterns of tool names");
    }
    return table;
}

/* With `exempts`, a row may be false, which takes its tools out of a wider pattern. */
static const cJSON *read_name_lists(struct input in, const cJSON *flow, const char *name,
                                    bool exempts)
{
    const cJSON *table = read_table(in, flow, name), *row;

    cJSON_ArrayForEach (row, table) {
        if (!exempts || !cJSON_IsFalse(row))
            at_most(in, input_strings(in, row), MOST_NAMES, "a list of at most 32 names");
    }
    return table;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const cJSON *given = input_object(in, input_get(settings, "flow"),
                                      WORDS("results", "vouches", "sinks", "allow", "onViolation"));
    struct flow_rules *rules = run->flow_rules;
    const cJSON *allow, *item;

    if (given == NULL)
        return;
    if ((rules->source = cJSON_Duplicate(given, true)) == NULL)
        problem_no_memory(in.problem);
    rules->results = read_table(in, rules->source, "results");
    cJSON_ArrayForEach (item, rules->results)
        input_word(in, item, trust_names, 0);
    rules->vouches = read_name_lists(in, rules->source, "vouches", false);
    rules->sinks = read_name_lists(in, rules->source, "sinks", true);
    allow = at_most(in, input_strings(in, input_get(given, "allow")), MOST_ROWS,
                    "a list of at most 1024 patterns");
    cJSON_ArrayForEach (item, allow) {
        if (input_ok(in) && !allow_add(&rules->allowed, item->valuestring))
            input_reject(in, allow, "a list of patterns of 1 to 255 bytes");
    }
    if (rules->allowed.failed)
        problem_no_memory(in.problem);
    rules->on_violation =
        input_word(in, input_get(given, "onViolation"), violation_response_names, VIOLATION_HOLD);
}

static void free_state(struct run *run)
{
    cJSON_Delete(run->flow_rules->source);
    buf_free(&run->flow_rules->allowed);
}

/* A successor gets the rules through its settings. */
const struct component flow_rules_component = {
    .size = sizeof(struct flow_rules),
    .configure = configure,
    .free = free_state,
};
