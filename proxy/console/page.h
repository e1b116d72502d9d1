/* The report's HTML, from a verdict and a summary. */
#ifndef CORDON_PROXY_CONSOLE_PAGE_H
#define CORDON_PROXY_CONSOLE_PAGE_H

#include "proxy/console/markup.h"
#include "proxy/console/summary.h"
#include "verifier/rules/verdict.h"

struct page {
    struct verdict verdict;
    struct summary summary;
    const struct node *manifest; /* Optional. */
    const char *successor;       /* Optional. */
    const struct list *exposed;  /* Optional. */
    bool is_signed;
    struct buf failed_entry; /* These two are HTML, and empty when there is no such entry. */
    struct buf entry_before;
    struct buf html;
};

void page_write(struct page *page);

/* The sections that have a file of their own. The second needs a record that passed. */
void page_write_claims(struct page *page);
void page_write_reach(struct page *page);

#endif
