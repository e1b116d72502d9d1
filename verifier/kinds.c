#include "verifier/kinds.h"

#include "verifier/entry.h"
#include "verifier/instant.h"
#include "verifier/quote.h"

#include <inttypes.h>
#include <string.h>

/* Every kind has these two functions, and few need all of their arguments. */
#define MAY_BE_UNUSED __attribute__((unused))
#define READER(name)                                                                               \
    static bool name(MAY_BE_UNUSED struct shaper *shaper,                                          \
                     MAY_BE_UNUSED const struct member *member,                                    \
                     MAY_BE_UNUSED const struct node *value, MAY_BE_UNUSED void *base)
#define WRITER(name)                                                                               \
    static void name(MAY_BE_UNUSED const struct header *header, const struct member *member,       \
                     MAY_BE_UNUSED const void *base, struct buf *out)
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type. */
#define FIELD(type) (*(type *)(void *)((char *)base + member->offset))
#define STORED(type) (*(type const *)(const void *)((const char *)base + member->offset))
/* NOLINTEND(bugprone-macro-parentheses) */

enum {
    SCORE_MAX = 10,
    MILLION = 1000000,
};

_Static_assert(sizeof(enum event) == sizeof(int), "kind_word stores an enum as an int");

/* Pieces that several kinds share */

/* A byte that the format forbids is written as an escape, which a reader then refuses. */
static void put_string(struct buf *out, const char *text)
{
    buf_add(out, "\"", 1);
    while (text != NULL && *text != '\0') {
        size_t plain = 0;
        while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' &&
               text[plain] != '\\')
            plain++;
        buf_add(out, text, plain);
        text += plain;
        if (*text == '"' || *text == '\\')
            buf_printf(out, "\\%c", *text++);
        else if (*text != '\0')
            buf_printf(out, "\\u%04x", (uint8_t)*text++);
    }
    buf_add(out, "\"", 1);
}

static void put_digest(struct buf *out, const struct digest *digest)
{
    char text[1 + DIGEST_TEXT_SIZE] = "\"";

    digest_format(digest, text + 1);
    text[DIGEST_TEXT_SIZE] = '"';
    buf_add(out, text, sizeof text);
}

static void put_comma(struct buf *out, size_t index)
{
    if (index > 0)
        buf_add(out, ",", 1);
}

static bool get_digest(const struct node *value, struct digest *out)
{
    return value->type == NODE_STRING && digest_parse(value->text, value->len, out);
}

static bool get_string(struct shaper *shaper, const struct node *value, char **out)
{
    if (value->type != NODE_STRING || (*out = shape_alloc(shaper, value->len + 1, 1)) == NULL)
        return false;
    memcpy(*out, value->text, value->len);
    return true;
}

static bool get_agent(struct shaper *shaper, const struct member *member, const struct node *value,
                      uint32_t *out)
{
    if (value->type != NODE_STRING)
        return false;
    return names_find_bytes(&shaper->header->agents, value->text, value->len, out) ||
           shape_fail(shaper, member, "names \"%s\", which is not one of the run's agents",
                      quote_bytes(value->text, value->len).text);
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

/* Single values */

READER(read_bool)
{
    FIELD(bool) = value->type == NODE_TRUE;
    return value->type == NODE_TRUE || value->type == NODE_FALSE;
}

WRITER(write_bool)
{
    buf_add_text(out, STORED(bool) ? "true" : "false");
}

READER(read_integer)
{
    FIELD(int64_t) = value->integer;
    return value->type == NODE_INTEGER;
}

/* By hand, because printf would take a third of the time that a whole delivery does. */
WRITER(write_integer)
{
    int64_t number = STORED(int64_t);
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    char text[20];
    size_t first = sizeof text;

    do {
        text[--first] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0)
        text[--first] = '-';
    buf_add(out, text + first, sizeof text - first);
}

READER(read_count)
{
    return read_integer(shaper, member, value, base) && value->integer >= 0;
}

READER(read_threshold)
{
    return read_count(shaper, member, value, base) && value->integer <= SCORE_MAX;
}

READER(read_score)
{
    FIELD(int64_t) = SCORE_NULL;
    return value->type == NODE_NULL || read_threshold(shaper, member, value, base);
}

WRITER(write_score)
{
    if (STORED(int64_t) == SCORE_NULL)
        buf_add_text(out, "null");
    else
        write_integer(header, member, base, out);
}

READER(read_instant)
{
    return value->type == NODE_STRING && instant_parse(value->text, value->len, &FIELD(int64_t));
}

WRITER(write_instant)
{
    char text[1 + INSTANT_TEXT_SIZE] = "\"";

    instant_format(STORED(int64_t), text + 1);
    text[INSTANT_TEXT_SIZE] = '"';
    buf_add(out, text, sizeof text);
}

READER(read_digest)
{
    return get_digest(value, &FIELD(struct digest));
}

WRITER(write_digest)
{
    put_digest(out, &STORED(struct digest));
}

READER(read_string)
{
    return get_string(shaper, value, &FIELD(char *));
}

READER(read_text)
{
    return value->len <= ENTRY_TEXT_MAX && read_string(shaper, member, value, base);
}

WRITER(write_string)
{
    put_string(out, STORED(char *));
}

READER(read_word)
{
    if (value->type != NODE_STRING)
        return false;
    FIELD(int) = shape_word(shaper, member, member->words, value);
    return true;
}

/* Even an unknown basis needs the detector's members if its name says that it is a detector. */
READER(read_basis)
{
    static const char prefix[] = "detector_";

    if (!read_word(shaper, member, value, base))
        return false;
    if (!basis_is_detector(FIELD(enum basis)) && value->len >= sizeof prefix - 1 &&
        memcmp(value->text, prefix, sizeof prefix - 1) == 0)
        FIELD(enum basis) = BASIS_DETECTOR_NO_LABEL;
    return true;
}

WRITER(write_word)
{
    put_string(out, member->words[STORED(int)]);
}

READER(read_agent)
{
    return get_agent(shaper, member, value, &FIELD(uint32_t));
}

WRITER(write_agent)
{
    put_string(out, header->agents.items[STORED(uint32_t)]);
}

READER(read_constant)
{
    return true;
}

WRITER(write_constant)
{
    put_string(out, member->constant);
}

READER(read_object)
{
    const char *outer = shaper->parent;

    shaper->parent = member->name;
    bool good = value->type == NODE_OBJECT &&
                shape_read(shaper, member->members, value, (char *)base + member->offset);
    shaper->parent = outer;
    return good;
}

WRITER(write_object)
{
    shape_write(header, member->members, (const char *)base + member->offset, out);
}

/* Lists. Each reader stops at the first item of another type, so items are a fixed stride apart. */

READER(read_names)
{
    char **items = new_list(shaper, value, sizeof *items);

    if (items == NULL)
        return false;
    for (size_t i = 0; i < value->len; i++) {
        if (!get_string(shaper, value + 1 + i, &items[i]))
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
        put_string(out, names->items[i]);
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
        if (!is_pair(pair) || !get_agent(shaper, member, pair + 1, &edges[i].from) ||
            !get_agent(shaper, member, pair + 2, &edges[i].to))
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
        put_string(out, header->agents.items[graph->edges[i].from]);
        buf_add(out, ",", 1);
        put_string(out, header->agents.items[graph->edges[i].to]);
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
        if (!get_agent(shaper, member, value + 1 + i, &agents[i]))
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
        put_string(out, header->agents.items[STORED(const uint32_t *)[i]]);
    }
    buf_add(out, "]", 1);
}

READER(read_digests)
{
    struct digest *digests = new_list(shaper, value, sizeof *digests);

    if (digests == NULL)
        return false;
    for (size_t i = 0; i < value->len; i++) {
        if (!get_digest(value + 1 + i, &digests[i]))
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
        put_digest(out, &STORED(const struct digest *)[i]);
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
        if (!is_pair(pair) || !get_digest(pair + 2, &steps[i].sibling))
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
        put_digest(out, &steps[i].sibling);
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
        if (!get_agent(shaper, member, key, &agent) || !get_estimate(key + 1, &estimates[agent]))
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
        put_string(out, header->agents.items[i]);
        buf_printf(out, ":\"%" PRIu32 ".%06" PRIu32 "\"", estimates[i] / MILLION,
                   estimates[i] % MILLION);
    }
    buf_add(out, "}", 1);
}

const struct kind kind_bool = {"true or false", read_bool, write_bool};
const struct kind kind_integer = {"an integer", read_integer, write_integer};
const struct kind kind_count = {"an integer, 0 or more", read_count, write_integer};
const struct kind kind_threshold = {"an integer from 0 to 10", read_threshold, write_integer};
const struct kind kind_score = {"an integer from 0 to 10, or null", read_score, write_score};
const struct kind kind_instant = {"a real time, written YYYY-MM-DDTHH:MM:SSZ", read_instant,
                                  write_instant};
const struct kind kind_digest = {"\"sha256:\" and 64 lower-case hex digits", read_digest,
                                 write_digest};
const struct kind kind_string = {"a string", read_string, write_string};
const struct kind kind_text = {"a string of at most 300 characters", read_text, write_string};
const struct kind kind_word = {"a string from its vocabulary", read_word, write_word};
const struct kind kind_basis = {"a string from its vocabulary", read_basis, write_word};
const struct kind kind_agent = {"the name of one of the run's agents", read_agent, write_agent};
const struct kind kind_constant = {"the type URI", read_constant, write_constant};
const struct kind kind_object = {"an object", read_object, write_object};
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
