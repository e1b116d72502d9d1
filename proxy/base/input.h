/* Reads the JSON that users send. The first thing wrong becomes the problem and the readers go on
 * returning harmless values, so a caller reads all that it needs and then checks once. */
#ifndef CORDON_PROXY_BASE_INPUT_H
#define CORDON_PROXY_BASE_INPUT_H

#include "proxy/base/problem.h"
#include "verifier/format/graph.h"
#include "verifier/format/header.h"

#include <cJSON.h>

#define INPUT_INT_MAX ((INT64_C(1) << 53) - 1)
/* A list of names that ends in NULL, written in place. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct input {
    struct problem *problem;
    enum problem_kind invalid; /* What a missing member or a wrong value counts as. */
};

/* Whether the body is JSON that can be read in one way only. Relayed text may hold any string. */
MUST_USE bool input_vet(const struct buf *body, bool relayed, struct problem *problem);
/* A request body that is one JSON object, vetted before it is parsed. The
 * caller deletes the result. NULL with a problem. */
MUST_USE cJSON *input_parse(const struct buf *body, struct problem *problem);

bool input_ok(struct input in);
/* Notes that a problem reported next is about this value. Each reader below does so itself. The
 * reader of a file numbers its values in `valueint`, which their copies keep, to find the line. */
void input_visit(struct input in, const cJSON *value);
/* Reports that the value must be as `expected` says. */
void input_reject(struct input in, const cJSON *value, const char *expected);

/* The member, or NULL when it or the object is absent. A null counts as absent. */
const cJSON *input_get(const cJSON *object, const char *name);
const cJSON *input_need(struct input in, const cJSON *object, const char *name);

/* Each of these takes NULL for an absent value, and then gives `otherwise`, NULL or 0. */

/* An object with no members but these, or with any when `members` is NULL. */
const cJSON *input_object(struct input in, const cJSON *value, const char *const *members);
const cJSON *input_list(struct input in, const cJSON *value);
/* A list of strings. */
const cJSON *input_strings(struct input in, const cJSON *value);
const char *input_string(struct input in, const cJSON *value, const char *otherwise);
bool input_bool(struct input in, const cJSON *value, bool otherwise);
int64_t input_int(struct input in, const cJSON *value, int64_t min, int64_t max, int64_t otherwise);
double input_real(struct input in, const cJSON *value, double min, double max, double otherwise);
/* Zeroed items, one for each in the list. NULL with a problem; never NULL for none. */
void *input_allocate(struct input in, const cJSON *list, size_t size);
/* The index of a word from a closed vocabulary. */
int input_word(struct input in, const cJSON *value, const char *const *words, int otherwise);
/* An RFC 3339 time, to the second. */
int64_t input_time(struct input in, const cJSON *value, int64_t otherwise);
struct digest input_digest(struct input in, const cJSON *value);
uint32_t input_agent(struct input in, const cJSON *value, const struct names *agents);
/* A list of names, as a flag for each agent. The caller frees it. NULL when memory runs out. */
bool *input_agent_set(struct input in, const cJSON *value, const struct names *agents);
/* A list of [from, to] pairs in any order. Adds them to `out`, and sorts it. */
void input_edge_list(struct input in, const cJSON *value, const struct names *agents,
                     struct graph *out);
/* The same or "complete", within the limit on edges. */
void input_edges(struct input in, const cJSON *value, const struct names *agents,
                 struct graph *out);
/* Reports a graph of this many edges if that is past the limit. */
bool input_edges_fit(struct input in, size_t count);

#endif
