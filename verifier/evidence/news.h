/* The bad news in a manifest. It is signed, but may be of any shape. */
#ifndef CORDON_VERIFIER_EVIDENCE_NEWS_H
#define CORDON_VERIFIER_EVIDENCE_NEWS_H

#include "verifier/base/list.h"
#include "verifier/base/scan.h"

enum news_topic {
    NEWS_WITHDRAWN,
    NEWS_OUTAGES,
    NEWS_POLICIES,
    NEWS_TOKENS,
    NEWS_UPSTREAMS,
    NEWS_THROTTLED,
    NEWS_COUNT
};

bool news_sealed(const struct node *manifest);
/* Adds a line for the journal that this one continues, if there is one. */
void news_list_predecessor(const struct node *manifest, struct list *list);
/* Fills an empty list. False, with a line that says so, when the manifest is silent on the topic:
 * that must not pass for good news. */
bool news_list(const struct node *manifest, enum news_topic topic, struct list *list);

#endif
