#include "verifier/evidence/demands.h"

static bool begin(void *context, const struct header *header)
{
    struct demands *demands = context;

    (void)header;
    demands->log.size = 0;
    for (size_t i = 0; i < demands->entry_count; i++)
        demands->entries[i].seq = -1;
    return true;
}

static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    struct demands *demands = context;

    (void)walk;
    for (size_t i = 0; i < demands->entry_count; i++) {
        if (digest_equal(&demands->entries[i].digest, &shaped->digest))
            demands->entries[i].seq = shaped->entry.seq;
    }
    if (demands->checkpoint_count > 0)
        merkle_log_add(&demands->log, shaped->canonical, shaped->canonical_len);
    for (size_t i = 0; i < demands->checkpoint_count; i++) {
        if (demands->checkpoints[i].checkpoint.size == demands->log.size)
            demands->checkpoints[i].root = merkle_log_root(&demands->log);
    }
    return true;
}

struct record_observer demands_observer(struct demands *demands, const struct record_observer *next)
{
    return (struct record_observer){begin, take, demands, next};
}

static bool differs(const struct digest *expected, bool stated, const struct digest *found,
                    enum rule rule, const char *member, struct finding *finding)
{
    char text[DIGEST_TEXT_SIZE];

    if (stated && digest_equal(expected, found))
        return false;
    finding_set(finding, rule, FINDING_NO_ENTRY, "the record's %s is %s", member,
                stated ? digest_format(found, text) : "absent");
    return true;
}

enum rule demands_check(const struct demands *demands, const struct record_outcome *record,
                        const char **path, struct finding *finding)
{
    const struct header *header = &record->header;
    char text[DIGEST_TEXT_SIZE];

    for (size_t i = 0; i < demands->checkpoint_count; i++) {
        const struct demanded_checkpoint *pin = &demands->checkpoints[i];

        if (checkpoint_check(&pin->checkpoint, header, (uint64_t)record->chain.count, &pin->root,
                             finding) != RULE_NONE) {
            *path = pin->path;
            return finding->rule;
        }
    }
    for (size_t i = 0; i < demands->entry_count; i++) {
        if (demands->entries[i].seq < 0)
            return finding_set(finding, RULE_EXPECTED_ENTRY_MISSING, FINDING_NO_ENTRY,
                               "no entry has the digest %s",
                               digest_format(&demands->entries[i].digest, text));
    }
    for (int claim = 0; claim < CLAIM_ANY_COUNT; claim++) {
        if (demands->claims[claim] && !header->claims.made[claim])
            return finding_set(finding, RULE_REQUIRED_CLAIM_MISSING, FINDING_NO_ENTRY,
                               "the record does not claim %s", claim_name(claim));
    }
    if ((demands->has_snapshot &&
         differs(&demands->snapshot, header->has_snapshot_root, &header->snapshot_root,
                 RULE_SNAPSHOT_MISMATCH, "snapshotRoot", finding)) ||
        (demands->has_profile &&
         differs(&demands->profile, header->has_component_profile, &header->component_profile,
                 RULE_PROFILE_MISMATCH, "componentProfileDigest", finding)))
        return finding->rule;
    return finding_clear(finding);
}

void demands_free(struct demands *demands)
{
    for (size_t i = 0; i < demands->checkpoint_count; i++)
        checkpoint_free(&demands->checkpoints[i].checkpoint);
}
