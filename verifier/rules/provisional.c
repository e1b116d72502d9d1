#include "verifier/rules/provisional.h"

#include <string.h>

enum {
    FIELDS_MAX = 1024 /* Bytes. Past this, searching the list would cost more than a second pass. */
};

void provisional_init(struct provisional_header *provisional, const struct header *early)
{
    *provisional = (struct provisional_header){
        .header = *early,
        .fields_unknown = early->message_fields.items == NULL,
    };
}

static void assume_field(struct buf *fields, const char *name)
{
    for (size_t at = 0; at < fields->len; at += strlen(fields->data + at) + 1) {
        if (strcmp(fields->data + at, name) == 0)
            return;
    }
    fields->failed |= fields->len + strlen(name) >= FIELDS_MAX;
    buf_add(fields, name, strlen(name) + 1);
}

void provisional_fit(struct provisional_header *provisional, const struct entry *entry)
{
    struct header *header = &provisional->header;

    if (entry->event == EVENT_DECISION && provisional->fields_unknown) {
        header->message_fields = entry->detector_inputs;
        for (size_t i = 0; i < entry->detector_inputs.count && !provisional->fields.failed; i++)
            assume_field(&provisional->fields, entry->detector_inputs.items[i]);
    }
    if (entry->event == EVENT_RETRIEVAL && entry->admitted && !header->has_snapshot_root) {
        header->snapshot_root = merkle_follow(&entry->document, entry->proof, entry->proof_count);
        header->has_snapshot_root = provisional->root_assumed = true;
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

bool provisional_was_right(const struct provisional_header *provisional, const struct header *real,
                           enum rule outcome)
{
    return fields_held(&provisional->fields, real) &&
           (!provisional->root_assumed ||
            root_held(&provisional->header.snapshot_root, real, outcome));
}

void provisional_free(struct provisional_header *provisional)
{
    buf_free(&provisional->fields);
}
