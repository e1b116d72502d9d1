#include "verifier/rules/presume.h"

#include <string.h>

enum {
    FIELDS_MAX = 1024 /* Bytes. Past this, searching the list would cost more than a second pass. */
};

void presumption_init(struct presumption *presumption, const struct header *early)
{
    *presumption = (struct presumption){
        .header = *early,
        .fields_unknown = early->message_fields.items == NULL,
    };
}

static void presume_field(struct buf *fields, const char *name)
{
    for (size_t at = 0; at < fields->len; at += strlen(fields->data + at) + 1) {
        if (strcmp(fields->data + at, name) == 0)
            return;
    }
    fields->failed |= fields->len + strlen(name) >= FIELDS_MAX;
    buf_add(fields, name, strlen(name) + 1);
}

void presumption_meet(struct presumption *presumption, const struct entry *entry)
{
    struct header *header = &presumption->header;

    if (entry->event == EVENT_DECISION && presumption->fields_unknown) {
        header->message_fields = entry->detector_inputs;
        for (size_t i = 0; i < entry->detector_inputs.count && !presumption->fields.failed; i++)
            presume_field(&presumption->fields, entry->detector_inputs.items[i]);
    }
    if (entry->event == EVENT_RETRIEVAL && entry->admitted && !header->has_snapshot_root) {
        header->snapshot_root = merkle_follow(&entry->document, entry->proof, entry->proof_count);
        header->has_snapshot_root = presumption->root_presumed = true;
    }
}

static bool fields_held(const struct buf *fields, const struct header *real)
{
    uint32_t index;

    for (size_t at = 0; at < fields->len; at += strlen(fields->data + at) + 1) {
        if (!names_find(&real->message_fields, fields->data + at, &index))
            return false;
    }
    return !fields->failed;
}

static bool root_held(const struct digest *root, const struct header *real, enum rule outcome)
{
    if (real->has_snapshot_root)
        return digest_equal(root, &real->snapshot_root);
    return !real->claims.made[CLAIM_RETRIEVAL_ATTESTED] &&
           outcome != RULE_RETRIEVAL_ADMITTED_OUTSIDE_SNAPSHOT;
}

bool presumption_held(const struct presumption *presumption, const struct header *real,
                      enum rule outcome)
{
    return fields_held(&presumption->fields, real) &&
           (!presumption->root_presumed ||
            root_held(&presumption->header.snapshot_root, real, outcome));
}

void presumption_free(struct presumption *presumption)
{
    buf_free(&presumption->fields);
}
