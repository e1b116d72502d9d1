#include "verifier/rules/chain.h"

#include "verifier/base/instant.h"

#include <inttypes.h>

struct chain chain_empty(void)
{
    return (struct chain){.time = INT64_MIN};
}

static enum rule broken_link(const struct chain *chain, struct finding *finding)
{
    char head[DIGEST_TEXT_SIZE];

    if (chain->count == 0)
        return finding_set(finding, RULE_CHAIN_BROKEN, 0,
                           "the first entry's \"prev\" should be \"sha256:\" and 64 zeros");
    return finding_set(finding, RULE_CHAIN_BROKEN, chain->count,
                       "its \"prev\" is not the digest of entry %" PRId64
                       " (%s), so one of the two was changed",
                       chain->count - 1, digest_format(&chain->head, head));
}

enum rule chain_check(const struct chain *chain, const struct entry *entry, struct finding *finding)
{
    int64_t place = chain->count;
    char now[INSTANT_TEXT_SIZE];
    char before[INSTANT_TEXT_SIZE];

    if (entry->seq != place)
        return finding_set(finding, RULE_CHAIN_SEQ_GAP, place,
                           "its \"seq\" is %" PRId64 ", so an entry is missing, added or moved",
                           entry->seq);
    if (!digest_equal(&entry->prev, &chain->head))
        return broken_link(chain, finding);
    if (entry->at < chain->time)
        return finding_set(finding, RULE_CHAIN_TIME_REVERSED, place,
                           "its time, %s, is before the previous entry's, %s",
                           instant_format(entry->at, now), instant_format(chain->time, before));
    if (place == 0 && entry->event != EVENT_TOPOLOGY)
        return finding_set(finding, RULE_TOPOLOGY_MISSING, place,
                           "the first entry's event should be topology, not %s",
                           event_names[entry->event]);
    if (place > 0 && entry->event == EVENT_TOPOLOGY)
        return finding_set(finding, RULE_TOPOLOGY_MISSING, place,
                           "only the first entry may be a topology");
    return finding_clear(finding);
}

void chain_advance(struct chain *chain, const struct shaped_entry *shaped)
{
    chain->count++;
    chain->head = shaped->digest;
    chain->time = shaped->entry.at;
}
