#include "verifier/rules/line_reach.h"

#include <stdlib.h>

static int compare_with_name(const void *name, const void *arrival)
{
    return strcmp(name, (*(const struct arrival *const *)arrival)->agent);
}

static int compare_arrivals(const void *a, const void *b)
{
    return compare_with_name((*(const struct arrival *const *)a)->agent, b);
}

static const struct arrival *find(const struct line_reach *line, const char *agent)
{
    struct arrival *const *found = line->count > 0
                                       ? bsearch(agent, line->arrivals, line->count,
                                                 sizeof(struct arrival *), compare_with_name)
                                       : NULL;

    return found != NULL ? *found : NULL;
}

static bool has(const void *context, const char *agent)
{
    const struct line_reach *line = context;

    return strcmp(agent, line->subject) == 0 || find(line, agent) != NULL;
}

struct reached line_reach_reached(const struct line_reach *line)
{
    return (struct reached){has, line, line->subject, line->backward};
}

bool line_reach_begin_run(struct line_reach *line, const struct header *header)
{
    reach_free(line->reach);
    line->header = header;
    line->reach = reach_new(header, line->backward ? REACH_OF_ALL : REACH_OF_NONE,
                            line->runs == 0 ? line->from_seq : 0);
    if (line->reach == NULL)
        return false;
    for (uint32_t agent = 0; !line->backward && agent < header->agents.count; agent++) {
        if (has(line, header->agents.items[agent]))
            reach_start_from(line->reach, agent);
    }
    return tool_users_begin_run(&line->users, header);
}

bool line_reach_feed(struct line_reach *line, const struct entry *entry)
{
    return reach_feed(line->reach, entry) && tool_users_feed(&line->users, entry);
}

/* The run's id is kept behind the agent's name. */
static struct arrival *arrival_new(const struct header *header, uint32_t agent, struct hop hop)
{
    const size_t name_size = strlen(header->agents.items[agent]) + 1;
    const size_t id_size = strlen(header->run_id) + 1;
    struct arrival *arrival = calloc(1, sizeof *arrival + name_size + id_size);

    if (arrival == NULL)
        return NULL;
    memcpy(arrival->agent, header->agents.items[agent], name_size);
    arrival->run_id = memcpy(arrival->agent + name_size, header->run_id, id_size);
    arrival->seq = hop.seq;
    arrival->write_seq = hop.write_seq;
    return arrival;
}

/* An agent's hop may come from one that is later by name, so the links are made once all are in. */
static void link_arrivals(struct line_reach *line, struct blast_receipt receipt)
{
    char *const *names = line->header->agents.items;

    for (size_t i = 0; i < receipt.agent_count; i++) {
        const struct hop hop = reach_hop(line->reach, receipt.agents[i]);
        struct arrival *arrival = (struct arrival *)find(line, names[receipt.agents[i]]);

        if (hop.depth == 0)
            continue;
        arrival->from = find(line, names[hop.from]);
        arrival->depth = find(line, names[hop.origin])->depth + hop.depth;
    }
}

/* Gives each of these agents of the run an arrival, unless it has one. */
static bool add_arrivals(struct line_reach *line, const uint32_t *agents, size_t agent_count)
{
    struct arrival **arrivals =
        realloc(line->arrivals, (line->count + agent_count + 1) * sizeof(struct arrival *));
    size_t count = line->count;
    bool ok = true;

    if (arrivals == NULL)
        return false;
    line->arrivals = arrivals;
    for (size_t i = 0; ok && i < agent_count; i++) {
        if (find(line, line->header->agents.items[agents[i]]) != NULL)
            continue;
        arrivals[count] = arrival_new(line->header, agents[i], reach_hop(line->reach, agents[i]));
        ok = arrivals[count] != NULL;
        count += ok;
    }
    line->count = count;
    qsort(arrivals, count, sizeof(struct arrival *), compare_arrivals);
    return ok;
}

static bool end_forward(struct line_reach *line)
{
    const struct blast_receipt receipt = reach_receipt(line->reach, &(struct digest){0}, 0);

    if (!add_arrivals(line, receipt.agents, receipt.agent_count))
        return false;
    link_arrivals(line, receipt);
    line->deliveries += receipt.deliveries;
    line->tool_calls += receipt.tool_calls;
    return true;
}

/* Adds each agent that got to the subject in this run, or to one that could do so in a later run.
 */
static bool end_backward(struct line_reach *line)
{
    const struct names *names = &line->header->agents;
    uint32_t *known = calloc(2 * names->count + 1, sizeof *known), *found;
    size_t known_count = 0, found_count = 0;
    bool ok;

    if (known == NULL)
        return false;
    found = known + names->count;
    for (uint32_t agent = 0; agent < names->count; agent++) {
        if (has(line, names->items[agent]))
            known[known_count++] = agent;
    }
    for (uint32_t agent = 0; agent < names->count; agent++) {
        size_t i = 0;

        while (i < known_count && !reach_got_to(line->reach, agent, known[i]))
            i++;
        if (i < known_count)
            found[found_count++] = agent;
    }
    ok = add_arrivals(line, found, found_count);
    free(known);
    return ok;
}

bool line_reach_end_run(struct line_reach *line, const struct node *manifest)
{
    line->runs++;
    return (line->backward ? end_backward(line) : end_forward(line)) &&
           tool_users_end_run(&line->users, manifest);
}

static bool begin(void *line, const struct header *header)
{
    return line_reach_begin_run(line, header);
}

static bool take(void *line, const struct shaped_entry *shaped, const struct walk *walk)
{
    (void)walk;
    return line_reach_feed(line, &shaped->entry);
}

struct record_observer line_reach_observer(struct line_reach *line)
{
    return (struct record_observer){begin, take, line, NULL};
}

void line_reach_free(struct line_reach *line)
{
    for (size_t i = 0; i < line->count; i++)
        free(line->arrivals[i]);
    free(line->arrivals);
    reach_free(line->reach);
    tool_users_free(&line->users);
}

size_t arrival_path(const struct arrival *arrival, const struct arrival **path, size_t most)
{
    const size_t count = arrival->depth < most ? arrival->depth : most;

    for (size_t i = count; i-- > 0; arrival = arrival->from)
        path[i] = arrival;
    return count;
}
