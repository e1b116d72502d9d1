/* The report's HTML, from a verdict and its figures. */
#ifndef CORDON_PROXY_CONSOLE_PAGE_H
#define CORDON_PROXY_CONSOLE_PAGE_H

#include "proxy/console/markup.h"
#include "proxy/console/report.h"
#include "proxy/console/report_stored.h"

struct page {
    const struct report_request *request;
    const struct finding *denial; /* The audit's, or else the verdict's. NULL for an allow. */
    bool has_record;              /* Otherwise the verdict and the figures mean nothing. */
    struct verdict verdict;
    struct revision_hint hint;
    struct figures figures;
    struct blast_receipt reached; /* With an account. */
    bool has_cause_to_follow; /* The subject is more than the default of a run with no isolation. */
    struct buf failed_entry;  /* These two are HTML, and empty when there is no such entry. */
    struct buf entry_before;
    struct buf html;
};

void page_write(struct page *page);

static inline bool page_is_allowed(const struct page *page)
{
    return page->denial == NULL;
}

/* The record itself passed, so there is a whole run to tell of. */
static inline bool page_has_account(const struct page *page)
{
    return page->has_record && page->verdict.record.finding.rule == RULE_NONE;
}

/* The sections. These need nothing. */
void page_write_verdict(struct page *page);
void page_write_check(struct page *page);
/* These need a record that is well formed. */
void page_write_claims(struct page *page);
void page_write_timeline(struct page *page);
/* These need an account. */
void page_write_account(struct page *page);
void page_write_acts(struct page *page);
void page_write_reach(struct page *page);
void page_write_agents(struct page *page);
void page_write_tools(struct page *page);
void page_write_notes(struct page *page);

/* Adds the sentence that says how many the subject reached. */
void page_add_reach(struct buf *out, const struct page *page);

/* The rest read the manifest, which may be absent or of any shape. */
/* NULL unless `object`, which may be NULL, has the member with this type. */
const struct node *page_member(const struct node *object, const char *name, enum node_type type);
/* Adds `lead` and the member, if that is a string. */
void page_add_member(struct buf *out, const char *lead, const struct node *object,
                     const char *name);
/* "principal", "store", or NULL for an agent and whenever there is no manifest to tell. */
const char *page_role_of(const struct page *page, uint32_t agent);
int64_t page_count_members(const struct page *page, const char *role);
int64_t page_count_throttled(const struct page *page);
/* Whether the record or the manifest tells of a failure of the defence with this posture. */
bool page_has_failure(const struct page *page, enum posture posture);

#endif
