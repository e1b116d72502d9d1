#include "proxy/console/report.h"

#include "proxy/console/page.h"
#include "verifier/evidence/audit.h"

#include <errno.h>
#include <string.h>

/* Goes to the start of the record's entries, in a text that is known to be JSON. */
static bool find_entries(struct source *record)
{
    if (!source_start(record) || !source_take(record, '{'))
        return false;
    while (source_value(record, 1)) {
        bool found = node_is(record->scanner.nodes, "entries");

        if (!source_take(record, ':'))
            return false;
        if (found)
            return source_take(record, '[');
        if (!source_value(record, 1) || !source_take(record, ','))
            return false;
    }
    return false;
}

/* The entry that failed may be of any shape, so it is quoted from the file. */
static void quote_entries(struct page *page, struct source *record)
{
    const int64_t failed = page->verdict.finding.entry;

    if (!page->has_record || page->verdict.finding.rule == RULE_NONE ||
        failed == FINDING_NO_ENTRY || !find_entries(record))
        return;
    for (int64_t place = 0; place <= failed && source_value(record, 2); place++) {
        const struct scanner *value = &record->scanner;

        if (place >= failed - 1)
            markup_bytes(place == failed ? &page->failed_entry : &page->entry_before, value->start,
                         (size_t)(value->at - value->start));
        source_take(record, ',');
    }
}

static const struct source *find_verdict(struct page *page)
{
    const struct report_request *request = page->request;

    verdict_free(&page->verdict);
    return verdict_find_as(request->edition, request->record, request->receipt,
                           figures_observer(&page->figures), &page->verdict);
}

/* The record is read as a file even when this process has just exported it: the page states the
 * verifier's verdict on those bytes, and `cordon report` needs the same path for any record. */
static bool judge(struct page *page, struct fault *fault)
{
    const struct report_request *request = page->request;
    const struct verdict *verdict = &page->verdict;
    const struct source *unread = find_verdict(page);

    /* With no receipt to name a subject, it takes one pass to choose and another to follow. */
    if (unread == NULL && verdict->finding.rule == RULE_NONE && !verdict->receipt_judged) {
        figures_follow_default(&page->figures);
        unread = find_verdict(page);
    }
    /* An audit's denial stands, even if there is then no record to tell of. */
    if (unread != NULL || verdict->finding.rule == RULE_NO_REGISTRY)
        return page->denial != NULL ||
               (unread != NULL ? FAULT(fault, FAULT_UNAVAILABLE, "%s", unread->error)
                               : FAULT(fault, FAULT_UNAVAILABLE, "%s: give it with --refusal-codes",
                                       verdict->finding.detail));
    page->has_record = true;
    if (page->denial == NULL && verdict->finding.rule != RULE_NONE)
        page->denial = &verdict->finding;
    if (verdict->finding.rule == RULE_NO_MEMORY)
        return FAULT_NO_MEMORY(fault);
    if (verdict->finding.rule != RULE_NONE)
        page->hint = verdict_hint(request->edition, verdict->finding.rule, request->record,
                                  request->receipt);
    return !page_has_account(page) || tool_users_end_run(&page->figures.users, request->manifest) ||
           FAULT_NO_MEMORY(fault);
}

static void find_reach(struct page *page)
{
    const struct record_outcome *record = &page->verdict.record;
    const struct default_subject *subject = &page->figures.subject;

    page->reached =
        reach_receipt(figures_reach(&page->figures), &record->chain.head, record->chain.count);
    page->has_cause_to_follow = subject->was_isolated || page->request->subject_is_chosen ||
                                page->reached.subject != default_subject_of(subject);
}

bool report_write(const struct report_request *request, FILE *out, struct fault *fault)
{
    struct page page = {request, .figures.verdict = &page.verdict};
    bool ok;

    if (request->audit != NULL && request->audit->verdict.finding.rule != RULE_NONE)
        page.denial = &request->audit->verdict.finding;
    if ((ok = request->record == NULL || judge(&page, fault))) {
        if (page_has_account(&page))
            find_reach(&page);
        figures_sort_tools(&page.figures);
        quote_entries(&page, request->record);
        page_write(&page);
        ok = !page.html.failed || FAULT_NO_MEMORY(fault);
    }
    if (ok && (fwrite(page.html.data, 1, page.html.len, out) < page.html.len || fflush(out) != 0))
        ok = FAULT(fault, FAULT_UNAVAILABLE, "cannot write the report: %s", strerror(errno));
    buf_free(&page.html);
    buf_free(&page.failed_entry);
    buf_free(&page.entry_before);
    figures_free(&page.figures);
    verdict_free(&page.verdict);
    return ok;
}
