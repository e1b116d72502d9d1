/* The kinds that hold several values. Each reader stops at the first item of another type, so items
 * are a fixed stride apart. */
#include "verifier/format/kinds.h"

#include "verifier/base/quote.h"
#include "verifier/format/entry.h"
#include "verifier/format/kinds_shared.h"

#include <inttypes.h>
#include <string.h>

enum {
    MILLION = 1000000
};

static void put_comma(struct buf *out, size_t index)
{
    if (index > 0)
        buf_add(out, ",", 1);
}

static bool is_pair(const struct node *value)
{
    return value->type == NODE_ARRAY && value->len == 2 && value[1].type == NODE_STRING &&
           value[2].type == NODE_STRING;
}

static bool out_of_order(struct shaper *shaper, const struct member *member, size_t index)
{
    return shape_fail(shaper, member,
                      "should be sorted by byte value, with no repeats, but item %zu is not after "
                      "item %zu",
                      index, index - 1);
}

/* Room for an array's items, or NULL. */
static void *new_list(struct shaper *shaper, const struct node *value, size_t item_size)
{
    return value->type == NODE_ARRAY ? shape_alloc(shaper, value->len, item_size) : NULL;
}

static void set_count(const struct member *member, void *base, size_t count)
{
    memcpy((char *)base + member->count_offset, &count, sizeof count);
}

static size_t stored_count(const struct member *member, const void *base)
{
    return *(const size_t *)(const void *)((const char *)base + member->count_offset);
}

READER(read_names)
{
    char **items = new_list(shaper, value, sizeof *items);

    if (items == NULL)
        return false;
    for (size_t i = 0; i < value->len; i++) {
        if (!kind_get_string(shaper, value + 1 + i, &items[i]))
            return false;
        if (i > 0 && node_compare(value + i, value + 1 + i) >= 0)
            return out_of_order(shaper, member, i);
    }
    FIELD(struct names) = (struct names){items, value->len};
    return true;
}

WRITER(write_names)
{
    const struct names *names = &STORED(struct names);

    buf_add(out, "[", 1);
    for (size_t i = 0; i < names->count; i++) {
        put_comma(out, i);
        kind_put_string(out, names->items[i]);
    }
    buf_add(out, "]", 1);
}

READER(read_edges)
{
    struct edge *edges = new_list(shaper, value, sizeof *edges);

    if (edges == NULL)
        return false;
    for (size_t i = 0; i < value->len; i++) {
        const struct node *pair = value + 1 + 3 * i;
        if (!is_pair(pair) || !kind_get_agent(shaper, member, pair + 1, &edges[i].from) ||
            !kind_get_agent(shaper, member, pair + 2, &edges[i].to))
            return false;
        if (edges[i].from == edges[i].to)
            return shape_fail(shaper, member, "has an edge from \"%s\" to itself",
                              quote_bytes(pair[1].text, pair[1].len).text);
        if (i > 0 && !edge_before(edges[i - 1], edges[i]))
            return out_of_order(shaper, member, i);
    }
    FIELD(struct graph) = (struct graph){.edges = edges, .count = value->len, .cap = value->len};
    return true;
}

WRITER(write_edges)
{
    const struct graph *graph = &STORED(struct graph);

    out->failed |= graph->failed;
    buf_add(out, "[", 1);
    for (size_t i = 0; i < graph->count; i++) {
        put_comma(out, i);
        buf_add(out, "[", 1);
        kind_put_string(out, header->agents.items[graph->edges[i].from]);
        buf_add(out, ",", 1);
        kind_put_string(out, header->agents.items[graph->edges[i].to]);
        buf_add(out, "]", 1);
    }
    buf_add(out, "]", 1);
}

READER(read_agents)
{
    uint32_t *agents = new_list(shaper, value, sizeof *agents);

    if (agents == NULL)
        return false;
    for (size_t i = 0; i < value->len; i++) {
        if (!kind_get_agent(shaper, member, value + 1 + i, &agents[i]))
            return false;
        if (i > 0 && agents[i - 1] >= agents[i])
            return out_of_order(shaper, member, i);
    }
    FIELD(const uint32_t *) = agents;
    set_count(member, base, value->len);
    return true;
}

WRITER(write_agents)
{
    buf_add(out, "[", 1);
    for (size_t i = 0; i < stored_count(member, base); i++) {
        put_comma(out, i);
        kind_put_string(out, header->agents.items[STORED(const uint32_t *)[i]]);
    }
    buf_add(out, "]", 1);
}

READER(read_digests)
{
    struct digest *digests = new_list(shaper, value, sizeof *digests);

    if (digests == NULL)
        return false;
    for (size_t i = 0; i < value->len; i++) {
        if (!kind_get_digest(value + 1 + i, &digests[i]))
            return false;
    }
    FIELD(const struct digest *) = digests;
    set_count(member, base, value->len);
    return true;
}

WRITER(write_digests)
{
    buf_add(out, "[", 1);
    for (size_t i = 0; i < stored_count(member, base); i++) {
        put_comma(out, i);
        kind_put_digest(out, &STORED(const struct digest *)[i]);
    }
    buf_add(out, "]", 1);
}

static const char *const sides[] = {"left", "right", NULL};

READER(read_proof)
{
    struct merkle_step *steps = new_list(shaper, value, sizeof *steps);

    if (steps == NULL || value->len > MERKLE_MAX_STEPS)
        return false;
    for (size_t i = 0; i < value->len; i++) {
        const struct node *pair = value + 1 + 3 * i;
        if (!is_pair(pair) || !kind_get_digest(pair + 2, &steps[i].sibling))
            return false;
        steps[i].left = shape_word(shaper, member, sides, pair + 1) == 0;
    }
    FIELD(const struct merkle_step *) = steps;
    set_count(member, base, value->len);
    return true;
}

WRITER(write_proof)
{
    const struct merkle_step *steps = STORED(const struct merkle_step *);

    buf_add(out, "[", 1);
    for (size_t i = 0; i < stored_count(member, base); i++) {
        put_comma(out, i);
        buf_add_text(out, steps[i].left ? "[\"left\"," : "[\"right\",");
        kind_put_digest(out, &steps[i].sibling);
        buf_add(out, "]", 1);
    }
    buf_add(out, "]", 1);
}

static bool get_estimate(const struct node *value, uint32_t *out)
{
    if (value->type != NODE_STRING || value->len != sizeof "0.000000" - 1 || value->text[1] != '.')
        return false;
    for (uint32_t i = 0; i < value->len; i++) {
        if (i == 1)
            continue;
        if (value->text[i] < '0' || value->text[i] > '9')
            return false;
        *out = *out * 10 + (uint32_t)(value->text[i] - '0');
    }
    return true;
}

READER(read_estimates)
{
    size_t agents = shaper->header->agents.count;

    if (value->type != NODE_OBJECT)
        return false;
    /* No key repeats, so as many known keys as agents is one for each. */
    if (value->len != agents)
        return shape_fail(shaper, member,
                          "should have one estimate for each of the %zu agents, but has %" PRIu32,
                          agents, value->len);
    uint32_t *estimates = shape_alloc(shaper, agents, sizeof *estimates);
    if (estimates == NULL)
        return false;
    for (size_t i = 0; i < agents; i++) {
        const struct node *key = value + 1 + 2 * i;
        uint32_t agent = 0;
        if (!kind_get_agent(shaper, member, key, &agent) ||
            !get_estimate(key + 1, &estimates[agent]))
            return false;
    }
    FIELD(const uint32_t *) = estimates;
    return true;
}

WRITER(write_estimates)
{
    const uint32_t *estimates = STORED(const uint32_t *);

    buf_add(out, "{", 1);
    for (size_t i = 0; estimates != NULL && i < header->agents.count; i++) {
        put_comma(out, i);
        kind_put_string(out, header->agents.items[i]);
        buf_printf(out, ":\"%" PRIu32 ".%06" PRIu32 "\"", estimates[i] / MILLION,
                   estimates[i] % MILLION);
    }
    buf_add(out, "}", 1);
}

const struct kind kind_names = {"a sorted list of strings", read_names, write_names};
const struct kind kind_edges = {"a sorted list of [from, to] pairs of agents", read_edges,
                                write_edges};
const struct kind kind_agents = {"a sorted list of agents' names", read_agents, write_agents};
const struct kind kind_digests = {
    "a list of digests, each \"sha256:\" and 64 lower-case hex digits", read_digests,
    write_digests};
const struct kind kind_proof = {"a list of at most 64 steps, each [\"left\" or \"right\", digest]",
                                read_proof, write_proof};
const struct kind kind_estimates = {"an object that gives each agent a string like \"0.930000\"",
                                    read_estimates, write_estimates};
