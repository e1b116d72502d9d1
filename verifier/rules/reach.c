#include "verifier/rules/reach.h"

#include "verifier/base/hashmap.h"

#include <stdlib.h>
#include <string.h>

/* Each agent and each slot of a store has a set of bits: the subjects that have reached it. A reach
 * of one subject uses only bit 0. A reach of all gives each agent the bit of its index. */
struct slot {
    struct digest id;
    uint32_t writer;
    int64_t seq;
    uint64_t subjects[];
};

struct reach {
    const struct header *header;
    uint32_t subject;
    int64_t from_seq;
    int64_t deliveries;
    int64_t tool_calls;
    size_t words; /* The length of a set. */
    struct hashmap slots;
    struct slot *written; /* Room for the slot that a write puts in the map. */
    struct hop *hops;     /* By agent. */
    uint32_t *listed;     /* Room for a receipt's list of agents. */
    uint64_t subjects[];  /* A set for each agent. */
};

struct reach *reach_new(const struct header *header, uint32_t subject, int64_t from_seq)
{
    const size_t agents = header->agents.count;
    const size_t words = subject == REACH_OF_ALL ? (agents + 63) / 64 : 1;
    const size_t set_size = words * sizeof(uint64_t);
    struct reach *reach = calloc(1, sizeof *reach + agents * set_size);

    if (reach == NULL)
        return NULL;
    reach->header = header;
    reach->subject = subject;
    reach->from_seq = from_seq;
    reach->words = words;
    reach->slots.key_size = sizeof(struct digest);
    reach->slots.item_size = sizeof(struct slot) + set_size;
    reach->written = calloc(1, reach->slots.item_size);
    reach->hops = calloc(agents, sizeof *reach->hops);
    reach->listed = calloc(agents, sizeof *reach->listed);
    if (reach->written == NULL || reach->hops == NULL || reach->listed == NULL) {
        reach_free(reach);
        return NULL;
    }
    if (subject < agents)
        reach_start_from(reach, subject);
    for (size_t agent = 0; subject == REACH_OF_ALL && agent < agents; agent++)
        reach->subjects[agent * words + agent / 64] = UINT64_C(1) << (agent % 64);
    return reach;
}

void reach_start_from(struct reach *reach, uint32_t agent)
{
    reach->subjects[agent] = 1;
    reach->hops[agent].origin = agent;
}

void reach_free(struct reach *reach)
{
    if (reach == NULL)
        return;
    hashmap_free(&reach->slots);
    free(reach->written);
    free(reach->hops);
    free(reach->listed);
    free(reach);
}

static const uint64_t *subjects_of(const struct reach *reach, uint32_t agent)
{
    return &reach->subjects[agent * reach->words];
}

/* In a reach of all, every agent is a subject and so counts as reached. */
static bool is_reached(const struct reach *reach, uint32_t agent)
{
    return reach->subject == REACH_OF_ALL || reach->subjects[agent] != 0;
}

static void pass_on(struct reach *reach, const uint64_t *subjects, struct hop hop)
{
    if (!is_reached(reach, hop.to) && subjects[0] != 0) {
        hop.depth = reach->hops[hop.from].depth + 1;
        hop.origin = reach->hops[hop.from].origin;
        reach->hops[hop.to] = hop;
    }
    for (size_t i = 0; i < reach->words; i++)
        reach->subjects[hop.to * reach->words + i] |= subjects[i];
}

/* Takes a write or a read that was not refused. A write replaces what its slot held. */
static bool feed_store(struct reach *reach, const struct entry *entry)
{
    const struct slot *slot = hashmap_find(&reach->slots, &entry->slot);

    if (entry->event == EVENT_STORE_READ) {
        if (slot != NULL)
            pass_on(reach, slot->subjects,
                    (struct hop){slot->writer, entry->agent, entry->seq, .write_seq = slot->seq});
    } else if (slot != NULL || is_reached(reach, entry->agent)) {
        if (!hashmap_reserve(&reach->slots, 1))
            return false;
        *reach->written = (struct slot){entry->slot, entry->agent, entry->seq};
        memcpy(reach->written->subjects, subjects_of(reach, entry->agent),
               reach->words * sizeof(uint64_t));
        hashmap_put(&reach->slots, reach->written);
    }
    return true;
}

bool reach_feed(struct reach *reach, const struct entry *entry)
{
    if (entry->seq < reach->from_seq)
        return true;
    if (entry->event == EVENT_WRITE || entry->event == EVENT_STORE_READ)
        return entry->refused || feed_store(reach, entry);
    if (entry->event == EVENT_DELIVERY && !entry->dropped && is_reached(reach, entry->sender)) {
        pass_on(reach, subjects_of(reach, entry->sender),
                (struct hop){entry->sender, entry->receiver, .seq = entry->seq});
        reach->deliveries++;
    }
    if (entry->event == EVENT_TOOL_CALL && is_reached(reach, entry->agent) &&
        !(entry->refused && revisions[reach->header->edition.revision].refused_uncounted))
        reach->tool_calls++;
    return true;
}

bool reach_got_to(const struct reach *reach, uint32_t subject, uint32_t agent)
{
    return subjects_of(reach, agent)[subject / 64] >> (subject % 64) & 1;
}

uint32_t reach_widest(const struct reach *reach)
{
    const size_t agents = reach->header->agents.count;
    uint32_t widest = 0;
    size_t most = 0;

    for (uint32_t subject = 0; subject < agents; subject++) {
        size_t reached = 0;

        for (uint32_t agent = 0; agent < agents; agent++)
            reached += reach_got_to(reach, subject, agent);
        if (reached > most) {
            most = reached;
            widest = subject;
        }
    }
    return widest;
}

bool reach_has(const void *reach, const char *agent)
{
    uint32_t index;

    return names_find(&((const struct reach *)reach)->header->agents, agent, &index) &&
           is_reached(reach, index);
}

struct hop reach_hop(const struct reach *reach, uint32_t agent)
{
    return reach->hops[agent];
}

size_t reach_path(const struct reach *reach, uint32_t agent, struct hop *path, size_t most)
{
    const size_t count = reach->hops[agent].depth < most ? reach->hops[agent].depth : most;

    for (size_t i = count; i-- > 0; agent = path[i].from)
        path[i] = reach->hops[agent];
    return count;
}

struct blast_receipt reach_receipt(const struct reach *reach, const struct digest *head,
                                   int64_t entries)
{
    struct blast_receipt receipt = {
        .run_id = reach->header->run_id,
        .head = *head,
        .entries = entries,
        .subject = reach->subject,
        .from_seq = reach->from_seq,
        .agents = reach->listed,
        .deliveries = reach->deliveries,
        .tool_calls = reach->tool_calls,
    };

    for (uint32_t agent = 0; agent < reach->header->agents.count; agent++) {
        if (is_reached(reach, agent) && agent != reach->subject)
            reach->listed[receipt.agent_count++] = agent;
    }
    return receipt;
}

void reach_write_receipt(const struct reach *reach, const struct digest *head, int64_t entries,
                         struct buf *out)
{
    struct blast_receipt receipt = reach_receipt(reach, head, entries);

    blast_receipt_write(&receipt, reach->header, out);
}
