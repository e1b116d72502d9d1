#include "proxy/api/record_header.h"

#include "journal/emit.h"
#include "proxy/base/limits.h"
#include "proxy/base/text.h"
#include "proxy/run/members.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* HTTP drops the spaces around a header's value, and Cordon-Sender must still tell agents apart. */
static int compare_trimmed(const void *a, const void *b)
{
    const char *names[] = {*(const char *const *)a, *(const char *const *)b};
    size_t lens[2];

    for (size_t i = 0; i < 2; i++) {
        names[i] += strspn(names[i], " ");
        for (lens[i] = strlen(names[i]); lens[i] > 0 && names[i][lens[i] - 1] == ' ';)
            lens[i]--;
    }
    return lens[0] != lens[1] ? (lens[0] < lens[1] ? -1 : 1) : memcmp(names[0], names[1], lens[0]);
}

/* `before` is the name that sorts before this one, or NULL. */
static void check_name(struct input in, const cJSON *tools, const char *name, const char *before)
{
    if (!text_is_printable(name, 1, AGENT_NAME_MAX))
        problem_set(in.problem,
                    settings_are_shared(input_get(tools, name)) ? PROBLEM_INVALID_REQUEST
                                                                : in.invalid,
                    "the agent name \"%.140s\" is not 1 to 128 printable ASCII characters", name);
    if (before == NULL || compare_trimmed(&name, &before) != 0)
        return;
    if (settings_are_shared(input_get(tools, name)) ||
        settings_are_shared(input_get(tools, before)))
        problem_set(in.problem, PROBLEM_INVALID_REQUEST,
                    "the store \"%s\" is named like an agent or another store (spaces around a "
                    "name do not count): give it a name of its own, and leave it out of \"agents\"",
                    name);
    else
        problem_set(in.problem, in.invalid,
                    "the agent \"%s\" is listed twice (spaces around a name do not count)", name);
}

/* Sorting has parted the names from their values, so this finds the one that the problem is about.
 */
static void point_at_name(struct problem *problem, const cJSON *agents, const cJSON *tools,
                          const char *name)
{
    const cJSON *each;

    cJSON_ArrayForEach (each, agents) {
        if (each->string == name || each->valuestring == name)
            problem->place = each->valueint;
    }
    cJSON_ArrayForEach (each, tools) {
        if (each->string == name)
            problem->place = each->valueint;
    }
}

static void emit_agent_names(struct input in, const cJSON *agents, const cJSON *tools,
                             struct buf *out)
{
    size_t count = (size_t)cJSON_GetArraySize(agents), at = 0;
    const char **names;
    const cJSON *agent;

    cJSON_ArrayForEach (agent, tools)
        count += settings_are_shared(agent);
    input_visit(in, agents);
    if (!cJSON_IsObject(agents))
        input_strings(in, agents);
    if (count > limits.agents)
        problem_set(in.problem, PROBLEM_LIMIT_EXCEEDED,
                    "the run has %zu agents, over the limit of %zu (--max-agents)", count,
                    limits.agents);
    if (!input_ok(in) || (names = calloc(count + 1, sizeof *names)) == NULL) {
        problem_no_memory(in.problem);
        return;
    }
    cJSON_ArrayForEach (agent, agents)
        names[at++] = cJSON_IsObject(agents) ? agent->string : agent->valuestring;
    cJSON_ArrayForEach (agent, tools) {
        if (settings_are_shared(agent))
            names[at++] = agent->string;
    }
    qsort(names, count, sizeof *names, compare_trimmed);
    for (at = 0; at < count && input_ok(in); at++)
        check_name(in, tools, names[at], at > 0 ? names[at - 1] : NULL);
    if (!input_ok(in))
        point_at_name(in.problem, agents, tools, names[at - 1]);
    qsort(names, count, sizeof *names, text_compare);
    emit_open(out, "agents", '[');
    for (at = 0; at < count; at++)
        emit_string(out, NULL, names[at]);
    emit_close(out, ']');
    free(names);
}

static void emit_claims(struct input in, const cJSON *value, struct buf *out)
{
    const char *names[CLAIM_COUNT + 1] = {0};
    const cJSON *claims;

    for (int claim = 0; claim < CLAIM_COUNT; claim++)
        names[claim] = claim_name(claim);
    claims = input_object(in, value, names);
    emit_open(out, "claims", '{');
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        if ((value = input_get(claims, names[claim])) == NULL)
            continue;
        if (claim == CLAIM_RESPONSE_BOUND_SECONDS)
            emit_int(out, names[claim], input_int(in, value, 0, INPUT_INT_MAX, 0));
        else
            emit_bool(out, names[claim], input_bool(in, value, false));
    }
    emit_close(out, '}');
}

/* A number from 2^53 up has been rounded on its way in, and a signed Statement may not hold it. */
static bool numbers_are_exact(const cJSON *value) /* NOLINT(misc-no-recursion): depth is vetted. */
{
    const cJSON *item;

    cJSON_ArrayForEach (item, value) {
        if (!numbers_are_exact(item))
            return false;
    }
    return !cJSON_IsNumber(value) || fabs(value->valuedouble) <= (double)INPUT_INT_MAX;
}

void record_header_write(struct buf *out, const cJSON *body, const char *run_id,
                         const struct digest *snapshot_root, struct problem *problem)
{
    static const char fields[] = "[\"body\",\"receiver\",\"sender\",\"seq\"]";
    const struct input in = {problem, PROBLEM_MALFORMED};
    const struct input request = {problem, PROBLEM_INVALID_REQUEST};
    const cJSON *agents = input_need(request, body, "agents");
    const char *const *enforcements = WORDS("enforced", "advisory");
    const cJSON *profile = input_get(body, "componentProfile");
    struct digest digest = {0};

    emit_open(out, NULL, '{');
    emit_agent_names(in, agents, input_object(request, input_get(body, "tools"), NULL), out);
    emit_claims(in, input_get(body, "claims"), out);
    if (profile != NULL) {
        if (!numbers_are_exact(profile))
            input_reject(in, profile, "free of numbers from 2^53 up: write those as strings");
        out->failed |= !canonical_digest(profile, &digest);
        emit_digest(out, "componentProfileDigest", &digest);
    }
    emit_string(out, "contractId", JOURNAL_CONTRACT_ID);
    emit_string(out, "enforcement",
                enforcements[input_word(in, input_get(body, "enforcement"), enforcements, 0)]);
    emit_raw(out, "messageFields", fields, sizeof fields - 1);
    emit_string(out, "runId", run_id);
    if (snapshot_root != NULL)
        emit_digest(out, "snapshotRoot", snapshot_root);
    emit_close(out, '}');
    if (out->failed)
        problem_no_memory(problem);
}
