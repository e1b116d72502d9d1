#include "verifier/rules/reach.h"

#include "verifier/base/hashmap.h"

#include <stdlib.h>

struct slot_taint {
    struct digest slot;
    bool tainted;
    uint32_t writer;
    int64_t seq;
};

struct reach {
    const struct header *header;
    uint32_t subject;
    int64_t from_seq;
    int64_t deliveries;
    int64_t tool_calls;
    struct hashmap slots;
    struct hop *hops; /* One an agent. */
    uint32_t *listed; /* Room for a receipt's list of agents. */
    bool tainted[];   /* One an agent. */
};

struct reach *reach_new(const struct header *header, uint32_t subject, int64_t from_seq)
{
    struct reach *reach = calloc(1, sizeof *reach + header->agents.count * sizeof(bool));

    if (reach == NULL)
        return NULL;
    reach->header = header;
    reach->subject = subject;
    reach->from_seq = from_seq;
    reach->slots =
        (struct hashmap){.key_size = sizeof(struct digest), .item_size = sizeof(struct slot_taint)};
    reach->tainted[subject] = true;
    reach->hops = calloc(header->agents.count, sizeof *reach->hops);
    reach->listed = calloc(header->agents.count, sizeof *reach->listed);
    if (reach->hops == NULL || reach->listed == NULL) {
        reach_free(reach);
        return NULL;
    }
    return reach;
}

void reach_free(struct reach *reach)
{
    if (reach == NULL)
        return;
    hashmap_free(&reach->slots);
    free(reach->hops);
    free(reach->listed);
    free(reach);
}

static void taint(struct reach *reach, uint32_t agent, struct hop hop)
{
    if (!reach->tainted[agent])
        reach->hops[agent] = hop;
    reach->tainted[agent] = true;
}

struct hop reach_hop(const struct reach *reach, uint32_t agent)
{
    return reach->hops[agent];
}

/* Takes a write or a read that was not refused. */
static bool feed_store(struct reach *reach, const struct entry *entry)
{
    const struct slot_taint *slot = hashmap_find(&reach->slots, &entry->slot);
    bool tainted = slot != NULL && slot->tainted;

    if (entry->event == EVENT_STORE_READ) {
        if (tainted)
            taint(reach, entry->agent, (struct hop){slot->writer, entry->seq, slot->seq});
    } else if (tainted || reach->tainted[entry->agent]) {
        if (!hashmap_reserve(&reach->slots, 1))
            return false;
        hashmap_put(&reach->slots, &(struct slot_taint){entry->slot, reach->tainted[entry->agent],
                                                        entry->agent, entry->seq});
    }
    return true;
}

bool reach_feed(struct reach *reach, const struct entry *entry)
{
    if (entry->seq < reach->from_seq)
        return true;
    if (entry->event == EVENT_WRITE || entry->event == EVENT_STORE_READ)
        return entry->refused || feed_store(reach, entry);
    if (entry->event == EVENT_DELIVERY && !entry->dropped && reach->tainted[entry->sender]) {
        taint(reach, entry->receiver, (struct hop){entry->sender, entry->seq, 0});
        reach->deliveries++;
    }
    if (entry->event == EVENT_TOOL_CALL && reach->tainted[entry->agent] &&
        !(entry->refused && revisions[reach->header->edition.revision].refused_uncounted))
        reach->tool_calls++;
    return true;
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
        if (reach->tainted[agent] && agent != reach->subject)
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
