/* What a search of the timeline means, and whether an entry is meant. docs/api.md has the rules. */
#ifndef CORDON_PROXY_CONSOLE_ENTRY_SEARCH_H
#define CORDON_PROXY_CONSOLE_ENTRY_SEARCH_H

#include "proxy/console/timeline_item.h"
#include "proxy/content/vault.h"

struct entry_search;

enum entry_match {
    MATCH_NONE,
    MATCH_IN_ENTRY,
    MATCH_IN_CONTENT, /* Some of the search was found only in what is kept. */
};

/* Whether the text asks for one entry: "#7", or "7" in a run that has such an entry. */
bool entry_search_is_seq(const char *text, int64_t entries, int64_t *seq);

/* Borrows the agents and the vault. NULL with a problem. */
struct entry_search *entry_search_new(const char *text, const struct names *agents,
                                      struct vault *vault, bool may_see_content,
                                      struct problem *problem);
void entry_search_free(struct entry_search *search); /* Accepts NULL. */
/* Adds to *cost the bytes of content that it has read. MATCH_NONE may come with a fault. */
enum entry_match entry_search_try(struct entry_search *search, struct timeline_item *item,
                                  int64_t *cost, struct fault *fault);

#endif
