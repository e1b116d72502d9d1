#include "proxy/console/report.h"

#include "journal/export/links.h"
#include "journal/export/manifest.h"
#include "journal/replay.h"
#include "journal/store/stored.h"
#include "proxy/console/page.h"

#include <errno.h>
#include <inttypes.h>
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

    if (failed == FINDING_NO_ENTRY || !find_entries(record))
        return;
    for (int64_t place = 0; place <= failed && source_value(record, 2); place++) {
        const struct scanner *value = &record->scanner;

        if (place >= failed - 1)
            markup_bytes(place == failed ? &page->failed_entry : &page->entry_before, value->start,
                         (size_t)(value->at - value->start));
        source_take(record, ',');
    }
}

/* The record is read as a file even when this process has just exported it: the page states the
 * verifier's verdict on those bytes, and `cordon report` needs the same path for any record. */
static bool judge(struct page *page, const struct report_request *request, struct fault *fault)
{
    const struct record_observer *observer = summary_observer(&page->summary);
    struct verdict *verdict = &page->verdict;
    const struct source *unread =
        verdict_find(request->record, request->receipt, observer, verdict);

    /* With no receipt to name a subject, it takes one pass to choose and another to follow. */
    if (unread == NULL && verdict->finding.rule == RULE_NONE && !verdict->receipt_judged) {
        summary_choose_subject(&page->summary);
        verdict_free(verdict);
        unread = verdict_find(request->record, NULL, observer, verdict);
    }
    if (unread != NULL)
        return FAULT(fault, FAULT_UNAVAILABLE, "%s", unread->error);
    return (verdict->finding.rule != RULE_NO_MEMORY &&
            (verdict->record.finding.rule != RULE_NONE ||
             tool_users_end_run(&page->summary.users, page->manifest))) ||
           FAULT_NO_MEMORY(fault);
}

bool report_write(const struct report_request *request, FILE *out, struct fault *fault)
{
    struct page page = {.manifest = request->manifest,
                        .successor = request->successor,
                        .exposed = request->exposed,
                        .is_signed = request->is_signed};
    bool ok = judge(&page, request, fault);

    if (ok) {
        quote_entries(&page, request->record);
        page_write(&page);
        ok = !page.html.failed || FAULT_NO_MEMORY(fault);
    }
    if (ok && (fwrite(page.html.data, 1, page.html.len, out) < page.html.len || fflush(out) != 0))
        ok = FAULT(fault, FAULT_UNAVAILABLE, "cannot write the report: %s", strerror(errno));
    buf_free(&page.html);
    buf_free(&page.failed_entry);
    buf_free(&page.entry_before);
    summary_free(&page.summary);
    verdict_free(&page.verdict);
    return ok;
}

struct exposures {
    const struct header *header;
    int64_t entries;
    struct list list;
};

/* The store has the present, so what began after the report's last entry is left out. */
static bool add_exposure(void *context, const struct fact_key *key, const cJSON *value)
{
    const cJSON *path = cJSON_GetObjectItemCaseSensitive(value, "path");
    const cJSON *step = cJSON_GetArrayItem(path, cJSON_GetArraySize(path) - 1);
    const char *via = stored_string(step, "via"), *run = stored_string(step, "runId");
    const int64_t seq = stored_int(step, "seq", 0);
    struct exposures *exposures = context;
    uint32_t agent;

    if (via != NULL && run != NULL && names_find(&exposures->header->agents, key->name, &agent) &&
        (seq < exposures->entries || strcmp(run, exposures->header->run_id) != 0))
        list_add(&exposures->list, "%s by %s at entry %" PRId64 " of %s", key->name, via, seq, run);
    return true;
}

bool report_write_run(struct store *store, const struct run_row *row, int64_t entries,
                      struct report_request request, FILE *out, struct fault *fault)
{
    const struct scan_options any_json = {.max_depth = SCAN_MAX_DEPTH};
    struct journal journal = {0};
    struct scanner manifest = {0};
    struct run_row successor = {0};
    struct buf text = {0};
    bool ok = links_read_successor(store, row, &successor, fault) &&
              replay_begin(&journal, store, row, entries, fault);
    const struct export_outline outline = {.declared = journal.declared,
                                           .log.size = (uint64_t)entries};
    struct exposures exposures = {.header = &journal.header, .entries = entries};

    ok = ok && stored_objects(store, row->key, (struct fact_key){.kind = FACT_EXPOSURE},
                              add_exposure, &exposures, fault);
    journal_free(&journal);
    ok = ok && manifest_write(store, row, &outline, &(struct buf){0}, &text, fault) &&
         ((!text.failed && scan_document(&manifest, text.data, text.len, any_json)) ||
          FAULT_NO_MEMORY(fault));
    request.manifest = manifest.nodes;
    request.exposed = &exposures.list;
    request.successor = successor.run_id[0] != '\0' ? successor.run_id : NULL;
    ok = ok && report_write(&request, out, fault);
    scanner_free(&manifest);
    buf_free(&text);
    return ok;
}

bool report_export(struct store *store, const struct export_request *request, FILE *out,
                   struct fault *fault)
{
    const struct run_row *row = request->row;
    struct export_request spooled = *request;
    struct source record, receipt;

    source_of_file(&record, spooled.record = tmpfile());
    source_of_file(&receipt, spooled.receipt = tmpfile());
    bool ok = ((spooled.record != NULL && spooled.receipt != NULL) ||
               FAULT(fault, FAULT_UNAVAILABLE, "cannot spool the export: %s", strerror(errno))) &&
              export_run(store, &spooled, fault) &&
              report_write_run(
                  store, row, request->entries == EXPORT_DEFAULT ? row->entries : request->entries,
                  (struct report_request){&record, &receipt, .is_signed = true}, out, fault);

    source_close(&record);
    source_close(&receipt);
    return ok;
}
