/* Reads what a manifest discloses: withdrawn claims, outages, changes and throttling. A manifest is
 * signed, but may be of any shape. */
#ifndef CORDON_VERIFIER_EVIDENCE_MANIFEST_H
#define CORDON_VERIFIER_EVIDENCE_MANIFEST_H

#include "verifier/base/list.h"
#include "verifier/base/scan.h"
#include "verifier/rules/record.h"

enum manifest_topic {
    TOPIC_WITHDRAWN,
    TOPIC_OUTAGES,
    TOPIC_POLICIES,
    TOPIC_TOKENS,
    TOPIC_UPSTREAMS,
    TOPIC_THROTTLED,
    TOPIC_COUNT
};

bool manifest_is_sealed(const struct node *manifest);
/* Adds a line for the journal that this one continues, if there is one. */
void manifest_list_predecessor(const struct node *manifest, struct list *list);
/* Whether a run follows directly on all of an earlier one. */
MUST_USE enum rule manifest_check_link(const struct node *manifest,
                                       const struct record_outcome *record,
                                       const struct node *earlier_manifest,
                                       const struct record_outcome *earlier,
                                       struct finding *finding);
/* Fills an empty list. False, with a line that says so, when the manifest is silent on the topic:
 * silence must not read as if nothing had happened. */
bool manifest_list_topic(const struct node *manifest, enum manifest_topic topic, struct list *list);

#endif
