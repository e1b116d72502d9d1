/* The two events that change the graph: decision and fallback. */
#include "proxy/base/text.h"
#include "proxy/defence/graph_change.h"
#include "proxy/run/members.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ESTIMATE_MAX 9.999999

/* Indexed by the kind of change. */
static const char *const verbs[] = {"edges", "cut", "isolate", "restore"};

static void read_change(struct defence_event *event, const cJSON *body)
{
    const struct names *agents = run_names(event->run);
    struct graph_change *change = &event->change;
    const cJSON *value = NULL;
    size_t given = 0;

    for (size_t kind = 0; kind < COUNT_OF(verbs); kind++) {
        if (input_get(body, verbs[kind]) != NULL && given++ == 0) {
            value = input_get(body, verbs[kind]);
            change->kind = (unsigned)kind;
        }
    }
    if (given != 1)
        problem_set(event->in.problem, PROBLEM_MALFORMED,
                    "a decision takes exactly one of edges, cut, isolate and restore");
    if (change->kind != CHANGE_ISOLATE &&
        (input_get(body, "pin") != NULL || input_get(body, "inbound") != NULL))
        problem_set(event->in.problem, PROBLEM_MALFORMED, "pin and inbound go with isolate only");
    change->pin = input_bool(event->in, input_get(body, "pin"), false);
    change->inbound = input_bool(event->in, input_get(body, "inbound"), true);
    if (change->kind == CHANGE_REPLACE)
        input_edges(event->in, value, agents, &event->entry.edges);
    else if (change->kind == CHANGE_CUT)
        input_edges(event->in, value, agents, &change->listed);
    else
        change->named = input_agent_set(event->in, value, agents);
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

static void read_estimates(struct defence_event *event, const cJSON *value)
{
    const struct names *agents = run_names(event->run);
    const cJSON *estimates = input_object(event->in, value, NULL);
    const cJSON *estimate;
    uint32_t agent, lowest = UINT32_MAX;

    event->estimates = defence_event_allocate(event, agents->count, sizeof *event->estimates);
    if (!input_ok(event->in))
        return;
    memset(event->estimates, 0xFF, agents->count * sizeof *event->estimates);
    cJSON_ArrayForEach (estimate, estimates) {
        if (names_find(agents, estimate->string, &agent))
            event->estimates[agent] = read_estimate(event->in, estimate);
        else
            problem_set(event->in.problem, PROBLEM_MALFORMED,
                        "riskEstimates names \"%.200s\", which is not an agent of this run",
                        estimate->string);
    }
    for (agent = 0; agent < agents->count; agent++)
        lowest = event->estimates[agent] < lowest ? event->estimates[agent] : lowest;
    for (agent = 0; agent < agents->count; agent++) {
        if (event->estimates[agent] == UINT32_MAX &&
            (member_is_principal(event->run, agent) || member_is_store(event->run, agent)))
            event->estimates[agent] = lowest;
        if (event->estimates[agent] == UINT32_MAX)
            problem_set(event->in.problem, PROBLEM_MALFORMED,
                        "riskEstimates needs every agent, and lacks \"%s\"", agents->items[agent]);
    }
    event->entry.risk_estimates = event->estimates;
}

static void read_inputs(struct defence_event *event, const cJSON *value)
{
    const cJSON *list = input_strings(event->in, value);
    struct names *inputs = &event->entry.detector_inputs;
    const cJSON *name;
    size_t count = 0;

    inputs->items = defence_event_allocate(event, (size_t)cJSON_GetArraySize(list), sizeof(char *));
    if (inputs->items == NULL)
        return;
    cJSON_ArrayForEach (name, list) {
        if (!text_is_printable(name->valuestring, 1, ENTRY_TEXT_MAX))
            input_reject(event->in, list, "a list of names of message fields");
        inputs->items[count++] = name->valuestring;
    }
    qsort(inputs->items, count, sizeof(char *), text_compare);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(inputs->items[i], inputs->items[inputs->count - 1]) != 0)
            inputs->items[inputs->count++] = inputs->items[i];
    }
}

static void read_detector(struct defence_event *event, const cJSON *body)
{
    if (basis_is_detector(event->entry.basis)) {
        read_estimates(event, input_need(event->in, body, "riskEstimates"));
        read_inputs(event, input_need(event->in, body, "detectorInputs"));
    } else if (input_get(body, "riskEstimates") != NULL ||
               input_get(body, "detectorInputs") != NULL) {
        problem_set(event->in.problem, PROBLEM_MALFORMED,
                    "riskEstimates and detectorInputs go with a detector_ basis only");
    }
}

/* The journal's rules accept an admission that later evidence has voided, and ask for none once
 * restorationGated is withdrawn. The proxy is stricter, and asks for a valid one in both cases. */
static void check_return(struct defence_event *event, uint32_t agent)
{
    if (!agent_is_admitted(event->run, agent))
        problem_of_rule(&event->objection, RULE_REENABLE_WITHOUT_RESTORATION,
                        "\"%s\" would leave isolation with no admission that still stands: post a "
                        "restart, an assessment and a restoration first",
                        run_agent_name(event->run, agent));
}

static void derive_isolation(struct defence_event *event, const cJSON *given)
{
    size_t agents = run_names(event->run)->count;
    bool *stated = given != NULL ? input_agent_set(event->in, given, run_names(event->run)) : NULL;
    struct entry *entry = &event->entry;

    entry->isolated = event->isolated =
        defence_event_allocate(event, agents, sizeof *event->isolated);
    for (uint32_t agent = 0; event->isolated != NULL && agent < agents; agent++) {
        bool isolated = graph_isolates(&entry->edges, agent);

        if (stated != NULL ? stated[agent] : isolated)
            event->isolated[entry->isolated_count++] = agent;
        if (isolated && !run_isolates(event->run, agent))
            entry->response_function = FUNCTION_ISOLATION;
        if (!isolated && run_isolates(event->run, agent))
            check_return(event, agent);
    }
    if (entry->added.count > 0)
        entry->response_function = FUNCTION_RESTORATION;
    free(stated);
}

void defence_event_derive_decision(struct defence_event *event, const cJSON *isolated)
{
    graph_change_plan(event);
    derive_isolation(event, isolated);
}

static void take_given_edges(struct defence_event *event, const cJSON *given, struct graph *derived)
{
    if (given == NULL)
        return;
    graph_free(derived);
    input_edge_list(event->in, given, run_names(event->run), derived);
}

void defence_read_decision(struct defence_event *event, const cJSON *body)
{
    struct entry *entry = &event->entry;
    enum response_function derived;

    entry->basis = input_word(event->in, input_need(event->in, body, "basis"), basis_names, 0);
    read_change(event, body);
    read_detector(event, body);
    if (!input_ok(event->in))
        return;
    defence_event_derive_decision(event, input_get(body, "isolated"));
    take_given_edges(event, input_get(body, "removed"), &entry->removed);
    take_given_edges(event, input_get(body, "added"), &entry->added);
    derived = entry->response_function;
    entry->response_function = input_word(event->in, input_get(body, "responseFunction"),
                                          response_function_names, (int)derived);
    defence_event_agree(event, entry->response_function == derived, "responseFunction");

    event->responds = input_get(body, "authority") != NULL || input_get(body, "reason") != NULL ||
                      input_get(body, "alertAt") != NULL;
    if (event->responds) {
        if (event->by == NULL || event->by->jwt == NULL)
            input_need(event->in, body, "authority");
        input_need(event->in, body, "reason");
        defence_read_responder(event, body, &event->response);
    }
}

void defence_event_fall_back(struct defence_event *event, enum posture posture, const char *error)
{
    struct graph *edges = &event->entry.edges;
    size_t kept = 0;

    event->entry.posture = posture;
    event->entry.error = text_for_journal(error, event->error);
    for (size_t i = 0; i < edges->count; i++) {
        if ((posture == POSTURE_FAIL_OPEN && event->by != NULL) ||
            graph_has(run_graph(event->run), edges->edges[i]))
            edges->edges[kept++] = edges->edges[i];
    }
    edges->count = kept;
    graph_change_plan(event);
}

void defence_read_fallback(struct defence_event *event, const cJSON *body)
{
    const struct input in = event->in;
    enum posture posture = input_word(in, input_need(in, body, "failurePosture"), posture_names, 0);

    if (input_get(body, "edges") != NULL)
        input_edges(in, input_get(body, "edges"), run_names(event->run), &event->entry.edges);
    else
        graph_add_all(&event->entry.edges, run_graph(event->run));
    defence_event_fall_back(event, posture, input_string(in, input_get(body, "error"), ""));
}
