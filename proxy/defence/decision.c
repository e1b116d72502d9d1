/* The two events that change the graph: decision and fallback. */
#include "proxy/base/text.h"
#include "proxy/defence/shift.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ESTIMATE_MAX 9.999999

/* Indexed by the kind of shift. */
static const char *const verbs[] = {"edges", "cut", "isolate", "restore"};

static void read_shift(struct draft *draft, const cJSON *body)
{
    const struct names *agents = run_names(draft->run);
    struct shift *shift = &draft->shift;
    const cJSON *value = NULL;
    size_t given = 0;

    for (size_t kind = 0; kind < COUNT_OF(verbs); kind++) {
        if (input_get(body, verbs[kind]) != NULL && given++ == 0) {
            value = input_get(body, verbs[kind]);
            shift->kind = (unsigned)kind;
        }
    }
    if (given != 1)
        problem_set(draft->in.problem, PROBLEM_MALFORMED,
                    "a decision takes exactly one of edges, cut, isolate and restore");
    if (shift->kind != SHIFT_ISOLATE &&
        (input_get(body, "pin") != NULL || input_get(body, "inbound") != NULL))
        problem_set(draft->in.problem, PROBLEM_MALFORMED, "pin and inbound go with isolate only");
    shift->pin = input_bool(draft->in, input_get(body, "pin"), false);
    shift->inbound = input_bool(draft->in, input_get(body, "inbound"), true);
    if (shift->kind == SHIFT_REPLACE)
        input_edges(draft->in, value, agents, &draft->entry.edges);
    else if (shift->kind == SHIFT_CUT)
        input_edges(draft->in, value, agents, &shift->listed);
    else
        shift->named = input_agent_set(draft->in, value, agents);
}

static uint32_t read_estimate(struct input in, const cJSON *value)
{
    const char *text = cJSON_GetStringValue(value);
    double number = cJSON_GetNumberValue(value);
    char *end;

    if (text != NULL && text[0] != '\0' && strspn(text, "0123456789.") == strlen(text)) {
        number = strtod(text, &end);
        number = *end == '\0' ? number : NAN;
    }
    if (number >= 0 && number <= ESTIMATE_MAX)
        return (uint32_t)lround(number * 1e6);
    input_reject(in, value, "an estimate from 0 to 9.999999");
    return 0;
}

static void read_estimates(struct draft *draft, const cJSON *value)
{
    const struct names *agents = run_names(draft->run);
    const cJSON *estimates = input_object(draft->in, value, NULL);
    const cJSON *estimate;
    uint32_t agent;

    draft->estimates = draft_allocate(draft, agents->count, sizeof *draft->estimates);
    if (!input_ok(draft->in))
        return;
    memset(draft->estimates, 0xFF, agents->count * sizeof *draft->estimates);
    cJSON_ArrayForEach (estimate, estimates) {
        if (names_find(agents, estimate->string, &agent))
            draft->estimates[agent] = read_estimate(draft->in, estimate);
        else
            problem_set(draft->in.problem, PROBLEM_MALFORMED,
                        "riskEstimates names \"%.200s\", which is not an agent of this run",
                        estimate->string);
    }
    for (agent = 0; agent < agents->count; agent++) {
        if (draft->estimates[agent] == UINT32_MAX)
            problem_set(draft->in.problem, PROBLEM_MALFORMED,
                        "riskEstimates needs every agent, and lacks \"%s\"", agents->items[agent]);
    }
    draft->entry.risk_estimates = draft->estimates;
}

static void read_inputs(struct draft *draft, const cJSON *value)
{
    const cJSON *list = input_strings(draft->in, value);
    struct names *inputs = &draft->entry.detector_inputs;
    const cJSON *name;
    size_t count = 0;

    inputs->items = draft_allocate(draft, (size_t)cJSON_GetArraySize(list), sizeof(char *));
    if (inputs->items == NULL)
        return;
    cJSON_ArrayForEach (name, list) {
        if (!text_is_printable(name->valuestring, 1, ENTRY_TEXT_MAX))
            input_reject(draft->in, list, "a list of names of message fields");
        inputs->items[count++] = name->valuestring;
    }
    qsort(inputs->items, count, sizeof(char *), text_compare);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(inputs->items[i], inputs->items[inputs->count - 1]) != 0)
            inputs->items[inputs->count++] = inputs->items[i];
    }
}

static void read_detector(struct draft *draft, const cJSON *body)
{
    if (basis_is_detector(draft->entry.basis)) {
        read_estimates(draft, input_need(draft->in, body, "riskEstimates"));
        read_inputs(draft, input_need(draft->in, body, "detectorInputs"));
    } else if (input_get(body, "riskEstimates") != NULL ||
               input_get(body, "detectorInputs") != NULL) {
        problem_set(draft->in.problem, PROBLEM_MALFORMED,
                    "riskEstimates and detectorInputs go with a detector_ basis only");
    }
}

/* The rules let an admission stand that later evidence has voided, and ask for none once the claim
 * is withdrawn. The proxy goes on gating. */
static void check_return(struct draft *draft, uint32_t agent)
{
    if (!shift_admits(draft->run, agent))
        problem_of_rule(&draft->objection, RULE_REENABLE_WITHOUT_RESTORATION,
                        "\"%s\" would leave isolation with no admission that still stands: post a "
                        "restart, an assessment and a restoration first",
                        run_agent_name(draft->run, agent));
}

static void derive_isolation(struct draft *draft, const cJSON *given)
{
    size_t agents = run_names(draft->run)->count;
    bool *stated = given != NULL ? input_agent_set(draft->in, given, run_names(draft->run)) : NULL;
    struct entry *entry = &draft->entry;

    entry->isolated = draft->isolated = draft_allocate(draft, agents, sizeof *draft->isolated);
    for (uint32_t agent = 0; draft->isolated != NULL && agent < agents; agent++) {
        bool isolated = graph_isolates(&entry->edges, agent);

        if (stated != NULL ? stated[agent] : isolated)
            draft->isolated[entry->isolated_count++] = agent;
        if (isolated && !run_isolates(draft->run, agent))
            entry->response_function = FUNCTION_ISOLATION;
        if (!isolated && run_isolates(draft->run, agent))
            check_return(draft, agent);
    }
    if (entry->added.count > 0)
        entry->response_function = FUNCTION_RESTORATION;
    free(stated);
}

void draft_derive_decision(struct draft *draft, const cJSON *isolated)
{
    shift_plan(draft);
    derive_isolation(draft, isolated);
}

static void take_given_edges(struct draft *draft, const cJSON *given, struct graph *derived)
{
    if (given == NULL)
        return;
    graph_free(derived);
    input_edge_list(draft->in, given, run_names(draft->run), derived);
}

void draft_decision(struct draft *draft, const cJSON *body)
{
    struct entry *entry = &draft->entry;
    enum response_function derived;

    entry->basis = input_word(draft->in, input_need(draft->in, body, "basis"), basis_names, 0);
    read_shift(draft, body);
    read_detector(draft, body);
    if (!input_ok(draft->in))
        return;
    draft_derive_decision(draft, input_get(body, "isolated"));
    take_given_edges(draft, input_get(body, "removed"), &entry->removed);
    take_given_edges(draft, input_get(body, "added"), &entry->added);
    derived = entry->response_function;
    entry->response_function = input_word(draft->in, input_get(body, "responseFunction"),
                                          response_function_names, (int)derived);
    draft_agree(draft, entry->response_function == derived, "responseFunction");

    draft->responds = input_get(body, "authority") != NULL || input_get(body, "reason") != NULL ||
                      input_get(body, "alertAt") != NULL;
    if (draft->responds) {
        input_need(draft->in, body, "authority");
        input_need(draft->in, body, "reason");
        draft_responder(draft, body, &draft->response);
    }
}

void draft_fall_back(struct draft *draft, enum posture posture, const char *error)
{
    struct graph *edges = &draft->entry.edges;
    size_t kept = 0;

    draft->entry.posture = posture;
    draft->entry.error = text_for_journal(error, draft->error);
    for (size_t i = 0; i < edges->count; i++) {
        if ((posture == POSTURE_FAIL_OPEN && draft->by != NULL) ||
            graph_has(run_graph(draft->run), edges->edges[i]))
            edges->edges[kept++] = edges->edges[i];
    }
    edges->count = kept;
    shift_plan(draft);
}

void draft_fallback(struct draft *draft, const cJSON *body)
{
    const struct input in = draft->in;
    enum posture posture = input_word(in, input_need(in, body, "failurePosture"), posture_names, 0);

    if (input_get(body, "edges") != NULL)
        input_edges(in, input_get(body, "edges"), run_names(draft->run), &draft->entry.edges);
    else
        graph_add_all(&draft->entry.edges, run_graph(draft->run));
    draft_fall_back(draft, posture, input_string(in, input_get(body, "error"), ""));
}
