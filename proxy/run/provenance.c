#include "proxy/run/provenance.h"

#include "proxy/run/component.h"

#include <stdlib.h>

enum {
    KEPT_SEQS = 1024
};

struct provenance {
    struct kept_list bits;
    /* By agent: the int64_t seqs of its latest admitted tool calls and retrievals. */
    struct kept_list admitted[];
};

const struct buf *provenance_bits(const struct run *run)
{
    return &run->provenance->bits.bytes;
}

bool provenance_bit(const struct buf *bits, int64_t seq)
{
    return (size_t)seq / 8 < bits->len && ((uint8_t)bits->data[seq / 8] >> seq % 8 & 1) != 0;
}

bool provenance_is_data(const struct run *run, int64_t seq)
{
    return provenance_bit(&run->provenance->bits.bytes, seq);
}

static int order_seqs(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

bool provenance_is_evidence_of(const struct run *run, uint32_t agent, int64_t seq)
{
    const struct buf *seqs = &run->provenance->admitted[agent].bytes;

    return seqs->len > 0 &&
           bsearch(&seq, seqs->data, seqs->len / sizeof seq, sizeof seq, order_seqs) != NULL;
}

static void mark_as_data(struct buf *bits, size_t seq)
{
    static const char zeros[KEPT_PAGE_BYTES];

    while (bits->len <= seq / 8 && !bits->failed)
        buf_add(bits, zeros, seq / 8 - bits->len >= sizeof zeros ? sizeof zeros : 1);
    if (!bits->failed)
        ((uint8_t *)bits->data)[seq / 8] |= (uint8_t)(1U << seq % 8);
}

static bool remember_admitted(struct run *run, const struct entry *entry)
{
    struct kept_list *seqs = &run->provenance->admitted[entry->agent];
    const size_t kept = KEPT_SEQS * sizeof entry->seq;

    if (seqs->bytes.len == 2 * kept)
        kept_list_drop(seqs, kept);
    buf_add(&seqs->bytes, &entry->seq, sizeof entry->seq);
    return !seqs->bytes.failed;
}

static bool observe(struct run *run, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;

    if (entry->event != EVENT_TOOL_CALL && entry->event != EVENT_RETRIEVAL)
        return true;
    mark_as_data(&run->provenance->bits.bytes, (size_t)entry->seq);
    if (run->provenance->bits.bytes.failed)
        return false;
    return (entry->event == EVENT_TOOL_CALL ? entry->refused : !entry->admitted) ||
           remember_admitted(run, entry);
}

static void keep(struct run *run, struct keeper *keeper)
{
    keep_list(keeper, &run->provenance->bits);
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        keep_list(keeper, &run->provenance->admitted[agent]);
}

static void free_state(struct run *run)
{
    buf_free(&run->provenance->bits.bytes);
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        buf_free(&run->provenance->admitted[agent].bytes);
}

const struct component provenance_component = {
    .size = sizeof(struct provenance),
    .agent_size = sizeof(struct kept_list),
    .observe = observe,
    .keep = keep,
    .free = free_state,
};
