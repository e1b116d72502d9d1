#include "proxy/base/input.h"

#include "proxy/base/limits.h"
#include "verifier/base/instant.h"
#include "verifier/base/utf8.h"
#include "verifier/base/vet.h"
#include "verifier/format/vocabulary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

bool input_vet(const struct buf *body, bool relayed, struct problem *problem)
{
    struct vet_error error;

    if (json_vet(buf_text(body), body->len,
                 (struct vet_options){(unsigned)limits.json_depth, relayed, relayed}, &error))
        return true;
    if (error.kind == VET_NO_MEMORY)
        problem_no_memory(problem);
    if (error.kind == VET_TOO_DEEP)
        problem_set(problem, PROBLEM_LIMIT_EXCEEDED,
                    "the body nests deeper than the limit of %zu levels (--max-json-depth)",
                    limits.json_depth);
    return PROBLEM(problem, PROBLEM_INVALID_JSON, "the body is not valid JSON: %s", error.detail);
}

cJSON *input_parse(const struct buf *body, struct problem *problem)
{
    /* cJSON overlooks a byte order mark only before a longer text. */
    size_t mark = utf8_mark_len(body->data, body->len);
    cJSON *value;

    if (!input_vet(body, false, problem))
        return NULL;
    if ((value = cJSON_ParseWithLength(body->data + mark, body->len - mark)) == NULL)
        problem_no_memory(problem);
    if (cJSON_IsObject(value))
        return value;
    problem_set(problem, PROBLEM_INVALID_REQUEST, "the body must be a JSON object");
    cJSON_Delete(value);
    return NULL;
}

bool input_ok(struct input in)
{
    return in.problem->kind == PROBLEM_NONE;
}

void input_visit(struct input in, const cJSON *value)
{
    if (value != NULL && input_ok(in))
        in.problem->place = value->valueint;
}

void input_reject(struct input in, const cJSON *value, const char *expected)
{
    input_visit(in, value);
    if (value->string != NULL)
        problem_set(in.problem, in.invalid, "\"%.200s\" must be %s", value->string, expected);
    else
        problem_set(in.problem, in.invalid, "each item of the list must be %s", expected);
}

/* The value if it is there and `valid`; otherwise NULL. */
static const cJSON *expect(struct input in, const cJSON *value, bool valid, const char *expected)
{
    input_visit(in, value);
    if (value != NULL && !valid)
        input_reject(in, value, expected);
    return valid ? value : NULL;
}

static char *join(const char *const *words, char *out, size_t size)
{
    size_t len = 0;

    out[0] = '\0';
    for (size_t i = 0; words[i] != NULL && len < size; i++)
        len += (size_t)snprintf(out + len, size - len, "%s%s", i > 0 ? ", " : "", words[i]);
    return out;
}

const cJSON *input_get(const cJSON *object, const char *name)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, name);

    return cJSON_IsNull(value) ? NULL : value;
}

const cJSON *input_need(struct input in, const cJSON *object, const char *name)
{
    const cJSON *value = input_get(object, name);

    input_visit(in, object);
    if (value == NULL)
        problem_set(in.problem, in.invalid, "the member \"%s\" is missing", name);
    return value;
}

const cJSON *input_object(struct input in, const cJSON *value, const char *const *members)
{
    const cJSON *object = expect(in, value, cJSON_IsObject(value), "an object");
    const cJSON *member;
    char known[360];

    cJSON_ArrayForEach (member, object) {
        if (members != NULL && vocabulary_find(members, member->string) < 0) {
            input_visit(in, member);
            problem_set(in.problem, PROBLEM_UNKNOWN_MEMBER,
                        "unknown member \"%.128s\": the members here are %s", member->string,
                        join(members, known, sizeof known));
            break;
        }
    }
    return object;
}

const cJSON *input_list(struct input in, const cJSON *value)
{
    return expect(in, value, cJSON_IsArray(value), "a list");
}

const cJSON *input_strings(struct input in, const cJSON *value)
{
    bool valid = cJSON_IsArray(value);
    const cJSON *item;

    cJSON_ArrayForEach (item, value)
        valid = valid && cJSON_IsString(item);
    return expect(in, value, valid, "a list of strings");
}

const char *input_string(struct input in, const cJSON *value, const char *otherwise)
{
    value = expect(in, value, cJSON_IsString(value), "a string");
    return value != NULL ? value->valuestring : otherwise;
}

bool input_bool(struct input in, const cJSON *value, bool otherwise)
{
    value = expect(in, value, cJSON_IsBool(value), "true or false");
    return value != NULL ? cJSON_IsTrue(value) : otherwise;
}

int64_t input_int(struct input in, const cJSON *value, int64_t min, int64_t max, int64_t otherwise)
{
    double number = cJSON_GetNumberValue(value);
    char expected[96];

    if (value == NULL)
        return otherwise;
    if (number >= (double)min && number <= (double)max && number == floor(number))
        return (int64_t)number;
    snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, min, max);
    input_reject(in, value, expected);
    return otherwise;
}

double input_real(struct input in, const cJSON *value, double min, double max, double otherwise)
{
    double number = cJSON_GetNumberValue(value);
    char expected[96];

    if (value == NULL || (number >= min && number <= max))
        return value != NULL ? number : otherwise;
    snprintf(expected, sizeof expected, "a number from %g to %g", min, max);
    input_reject(in, value, expected);
    return otherwise;
}

void *input_allocate(struct input in, const cJSON *list, size_t size)
{
    void *items = calloc((size_t)cJSON_GetArraySize(list) + 1, size);

    if (items == NULL)
        problem_no_memory(in.problem);
    return items;
}

int input_word(struct input in, const cJSON *value, const char *const *words, int otherwise)
{
    const char *word = input_string(in, value, NULL);
    int index = word != NULL ? vocabulary_find(words, word) : otherwise;
    char known[300], name[132] = "an item of the list";

    if (word == NULL || index >= 0)
        return index;
    if (value->string != NULL)
        snprintf(name, sizeof name, "\"%.128s\"", value->string);
    problem_set(in.problem, in.invalid == PROBLEM_MALFORMED ? PROBLEM_VOCABULARY : in.invalid,
                "%s is \"%.64s\", but must be one of %s", name, word,
                join(words, known, sizeof known));
    return otherwise;
}

static bool parse_time(const char *text, int64_t *out)
{
    char plain[INSTANT_TEXT_SIZE];
    struct tm zone = {0};

    if (strlen(text) < INSTANT_TEXT_SIZE - 1)
        return false;
    snprintf(plain, sizeof plain, "%.19sZ", text);
    text += 19;
    if (*text == '.')
        text += 1 + strspn(text + 1, "0123456789");
    text = strptime(text, "%z", &zone);
    if (text == NULL || *text != '\0' || !instant_parse(plain, sizeof plain - 1, out))
        return false;
    *out -= zone.tm_gmtoff;
    return true;
}

int64_t input_time(struct input in, const cJSON *value, int64_t otherwise)
{
    int64_t instant = 0;
    bool valid = value != NULL && parse_time(input_string(in, value, ""), &instant);

    expect(in, value, valid, "a time with its zone, such as 2026-01-31T09:30:00Z");
    return valid ? instant : otherwise;
}

struct digest input_digest(struct input in, const cJSON *value)
{
    const char *text = input_string(in, value, "");
    struct digest digest = {0};

    expect(in, value, digest_parse(text, strlen(text), &digest),
           "a digest: \"sha256:\" and 64 lower-case hex digits");
    return digest;
}

uint32_t input_agent(struct input in, const cJSON *value, const struct names *agents)
{
    const char *name = input_string(in, value, NULL);
    uint32_t agent;

    if (name != NULL && names_find(agents, name, &agent))
        return agent;
    if (name != NULL)
        problem_set(in.problem, in.invalid, "\"%.200s\" is not an agent of this run", name);
    return 0;
}

bool *input_agent_set(struct input in, const cJSON *value, const struct names *agents)
{
    bool *set = calloc(agents->count, sizeof *set);
    const cJSON *names = input_strings(in, value);
    const cJSON *name;

    if (set == NULL) {
        problem_no_memory(in.problem);
        return NULL;
    }
    cJSON_ArrayForEach (name, names)
        set[input_agent(in, name, agents)] = true;
    return set;
}

bool input_edges_fit(struct input in, size_t count)
{
    return count <= limits.edges ||
           PROBLEM(in.problem, PROBLEM_LIMIT_EXCEEDED,
                   "the graph would have %zu edges, over the limit of %zu (--max-edges)", count,
                   limits.edges);
}

static void add_complete(struct input in, size_t agents, struct graph *out)
{
    if (!input_edges_fit(in, agents * (agents - 1)))
        return;
    for (uint32_t from = 0; from < agents; from++) {
        for (uint32_t to = 0; to < agents; to++) {
            if (from != to)
                graph_add(out, (struct edge){from, to});
        }
    }
}

void input_edge_list(struct input in, const cJSON *value, const struct names *agents,
                     struct graph *out)
{
    const cJSON *list = input_list(in, value);
    const cJSON *pair;

    cJSON_ArrayForEach (pair, list) {
        struct edge edge;

        if (!cJSON_IsArray(pair) || cJSON_GetArraySize(pair) != 2)
            input_reject(in, list, "a list of [from, to] pairs");
        if (!input_ok(in))
            break;
        edge.from = input_agent(in, pair->child, agents);
        edge.to = input_agent(in, pair->child->next, agents);
        if (edge.from == edge.to)
            problem_set(in.problem, in.invalid, "an edge cannot join \"%s\" to itself",
                        agents->items[edge.from]);
        graph_add(out, edge);
    }
    graph_sort(out);
    if (out->failed)
        problem_no_memory(in.problem);
}

void input_edges(struct input in, const cJSON *value, const struct names *agents, struct graph *out)
{
    if (cJSON_IsString(value) && strcmp(value->valuestring, "complete") == 0)
        add_complete(in, agents->count, out);
    else if (expect(in, value, cJSON_IsArray(value), "a list of [from, to] pairs, or \"complete\""))
        input_edge_list(in, value, agents, out);
    input_edges_fit(in, out->count);
    if (out->failed)
        problem_no_memory(in.problem);
}
