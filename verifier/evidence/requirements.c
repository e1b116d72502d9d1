#include "verifier/evidence/requirements.h"

static bool begin(void *context, const struct header *header)
{
    struct requirements *requirements = context;

    (void)header;
    requirements->log.size = 0;
    for (size_t i = 0; i < requirements->entry_count; i++)
        requirements->entries[i].seq = -1;
    return true;
}

static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    struct requirements *requirements = context;

    (void)walk;
    for (size_t i = 0; i < requirements->entry_count; i++) {
        if (digest_equal(&requirements->entries[i].digest, &shaped->digest))
            requirements->entries[i].seq = shaped->entry.seq;
    }
    if (requirements->checkpoint_count > 0)
        merkle_log_add(&requirements->log, shaped->canonical, shaped->canonical_len);
    for (size_t i = 0; i < requirements->checkpoint_count; i++) {
        if (requirements->checkpoints[i].checkpoint.size == requirements->log.size)
            requirements->checkpoints[i].root = merkle_log_root(&requirements->log);
    }
    return true;
}

struct record_observer requirements_observer(struct requirements *requirements,
                                             const struct record_observer *next)
{
    return (struct record_observer){begin, take, requirements, next};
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

enum rule requirements_check(const struct requirements *requirements,
                             const struct record_outcome *record, const char **path,
                             struct finding *finding)
{
    const struct header *header = &record->header;
    char text[DIGEST_TEXT_SIZE];

    for (size_t i = 0; i < requirements->checkpoint_count; i++) {
        const struct required_checkpoint *pin = &requirements->checkpoints[i];

        if (checkpoint_check(&pin->checkpoint, header, (uint64_t)record->chain.count, &pin->root,
                             finding) != RULE_NONE) {
            *path = pin->path;
            return finding->rule;
        }
    }
    for (size_t i = 0; i < requirements->entry_count; i++) {
        if (requirements->entries[i].seq < 0)
            return finding_set(finding, RULE_EXPECTED_ENTRY_MISSING, FINDING_NO_ENTRY,
                               "no entry has the digest %s",
                               digest_format(&requirements->entries[i].digest, text));
    }
    for (int claim = 0; claim < CLAIM_ANY_COUNT; claim++) {
        if (requirements->claims[claim] && !header->claims.made[claim])
            return finding_set(finding, RULE_REQUIRED_CLAIM_MISSING, FINDING_NO_ENTRY,
                               "the record does not claim %s", claim_name(claim));
    }
    if ((requirements->has_snapshot &&
         differs(&requirements->snapshot, header->has_snapshot_root, &header->snapshot_root,
                 RULE_SNAPSHOT_MISMATCH, "snapshotRoot", finding)) ||
        (requirements->has_profile &&
         differs(&requirements->profile, header->has_component_profile, &header->component_profile,
                 RULE_PROFILE_MISMATCH, "componentProfileDigest", finding)))
        return finding->rule;
    return finding_clear(finding);
}

void requirements_free(struct requirements *requirements)
{
    for (size_t i = 0; i < requirements->checkpoint_count; i++)
        checkpoint_free(&requirements->checkpoints[i].checkpoint);
}
