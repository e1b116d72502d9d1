#include "proxy/run/provenance.h"

#include "proxy/run/component.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_SEQS = 1024
};

struct provenance {
    struct buf bits;
    /* By agent: the int64_t seqs of its latest admitted tool calls and retrievals. */
    struct buf admitted[];
};

const struct buf *provenance_bits(const struct run *run)
{
    return &run->provenance->bits;
}

bool provenance_bit(const struct buf *bits, int64_t seq)
{
    return (size_t)seq / 8 < bits->len && ((uint8_t)bits->data[seq / 8] >> seq % 8 & 1) != 0;
}

bool provenance_is_data(const struct run *run, int64_t seq)
{
    return provenance_bit(&run->provenance->bits, seq);
}

static int order_seqs(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

bool provenance_is_evidence_of(const struct run *run, uint32_t agent, int64_t seq)
{
    const struct buf *seqs = &run->provenance->admitted[agent];

    return seqs->len > 0 &&
           bsearch(&seq, seqs->data, seqs->len / sizeof seq, sizeof seq, order_seqs) != NULL;
}

static void mark_as_data(struct buf *bits, size_t seq)
{
    while (bits->len <= seq / 8 && !bits->failed)
        buf_add(bits, "", 1);
    if (!bits->failed)
        ((uint8_t *)bits->data)[seq / 8] |= (uint8_t)(1U << seq % 8);
}

static bool remember_admitted(struct run *run, const struct entry *entry)
{
    struct buf *seqs = &run->provenance->admitted[entry->agent];
    const size_t kept = KEPT_SEQS * sizeof entry->seq;

    if (seqs->len == 2 * kept) {
        memcpy(seqs->data, seqs->data + kept, kept);
        seqs->len = kept;
    }
    buf_add(seqs, &entry->seq, sizeof entry->seq);
    return !seqs->failed;
}

static bool observe(struct run *run, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;

    if (entry->event != EVENT_TOOL_CALL && entry->event != EVENT_RETRIEVAL)
        return true;
    mark_as_data(&run->provenance->bits, (size_t)entry->seq);
    if (run->provenance->bits.failed)
        return false;
    return (entry->event == EVENT_TOOL_CALL ? entry->refused : !entry->admitted) ||
           remember_admitted(run, entry);
}

static void free_state(struct run *run)
{
    buf_free(&run->provenance->bits);
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        buf_free(&run->provenance->admitted[agent]);
}

const struct component provenance_component = {
    .size = sizeof(struct provenance),
    .agent_size = sizeof(struct buf),
    .observe = observe,
    .free = free_state,
};
