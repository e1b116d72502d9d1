#include "journal/export/export.h"

#include "journal/emit.h"
#include "journal/export/output.h"
#include "journal/export/trace.h"
#include "journal/replay.h"
#include "journal/store/stored.h"
#include "verifier/rules/reach.h"

#include <inttypes.h>
#include <string.h>

/* One pass over the journal. A receipt takes two when its subject has to be found first. */
struct pass {
    struct export_request request; /* With its defaults filled in. */
    struct buf subject;            /* Empty while it is not known. */
    struct reach *reach;
};

static bool read_seal(void *context, const struct fact_key *key, const cJSON *seal)
{
    struct pass *pass = context;
    const char *subject = stored_string(seal, "subject");

    (void)key;
    if (pass->subject.len == 0 && subject != NULL)
        buf_add_text(&pass->subject, subject);
    if (pass->request.from_seq == EXPORT_DEFAULT)
        pass->request.from_seq = stored_int(seal, "fromSeq", 0);
    return true;
}

static bool read_first_isolated(void *context, const struct fact *fact, struct fault *fault)
{
    struct pass *pass = context;

    (void)fault;
    if (pass->subject.len == 0 && fact->key.number < pass->request.entries)
        buf_add(&pass->subject, fact->value, fact->len);
    return false;
}

static bool fill_in_receipt_defaults(struct pass *pass, struct store *store, struct fault *fault)
{
    struct export_request *request = &pass->request;
    int64_t run = request->row->key;

    if (request->subject != NULL && request->subject[0] == '\0')
        return FAULT(fault, FAULT_BAD_RECEIPT, "the subject is empty: name an agent of the run");
    if (request->subject != NULL)
        buf_add_text(&pass->subject, request->subject);
    if (!stored_objects(store, run, (struct fact_key){.kind = FACT_SEAL}, read_seal, pass, fault) ||
        !store_read_facts(store, run, (struct fact_key){.kind = FACT_SUBJECT}, read_first_isolated,
                          pass, fault))
        return false;
    if (request->from_seq == EXPORT_DEFAULT)
        request->from_seq = 0;
    if (request->from_seq < 0 || request->from_seq >= request->entries)
        return FAULT(fault, FAULT_BAD_RECEIPT,
                     "fromSeq is %" PRId64 ", but this journal has entries 0 to %" PRId64,
                     request->from_seq, request->entries - 1);
    return true;
}

static bool start_receipt(struct pass *pass, const struct header *header, struct fault *fault)
{
    uint32_t subject = REACH_OF_ALL;

    if (pass->subject.failed)
        return FAULT_NO_MEMORY(fault);
    if (pass->subject.len > 0 && !names_find(&header->agents, pass->subject.data, &subject))
        return FAULT(fault, FAULT_BAD_RECEIPT, "the subject \"%s\" is not an agent of this run",
                     pass->subject.data);
    pass->reach = reach_new(header, subject, pass->request.from_seq);
    return pass->reach != NULL || FAULT_NO_MEMORY(fault);
}

static bool write_header(FILE *file, const struct header *header,
                         void (*write)(const struct header *, struct buf *), struct fault *fault)
{
    struct buf text = {0};

    if (file == NULL)
        return true;
    write(header, &text);
    return output_write(file, &text, fault);
}

static bool take_entry(void *context, const struct shaped_entry *shaped, struct fault *fault)
{
    struct pass *pass = context;
    FILE *record = pass->request.record;

    if (pass->reach != NULL && !reach_feed(pass->reach, &shaped->entry))
        return FAULT_NO_MEMORY(fault);
    if (pass->request.outline != NULL)
        merkle_log_add(&pass->request.outline->log, shaped->canonical, shaped->canonical_len);
    if (record == NULL)
        return true;
    if (shaped->entry.seq > 0)
        fputc(',', record);
    fwrite(shaped->canonical, 1, shaped->canonical_len, record);
    return output_check(record, fault);
}

static bool run_pass(struct pass *pass, struct store *store, struct fault *fault)
{
    struct export_request *request = &pass->request;
    struct journal journal = {0};
    const struct header *header = &journal.header;
    bool ok = replay_begin(&journal, store, request->row, request->entries, fault) &&
              (request->receipt == NULL || start_receipt(pass, header, fault)) &&
              write_header(request->record, header, header_write_opening, fault) &&
              replay_entries(&journal, store, request->entries, take_entry, pass, fault) &&
              write_header(request->record, header, header_write_closing, fault);

    request->record = NULL;
    if (ok && pass->reach != NULL && pass->subject.len == 0) {
        buf_add_text(&pass->subject, header->agents.items[reach_widest(pass->reach)]);
    } else if (ok && pass->reach != NULL) {
        struct buf text = {0};

        reach_write_receipt(pass->reach, walk_head(journal.walk), request->entries, &text);
        ok = output_write(request->receipt, &text, fault);
        request->receipt = NULL;
    }
    reach_free(pass->reach);
    pass->reach = NULL;
    if (ok && request->outline != NULL) {
        request->outline->header = journal.header;
        request->outline->declared = journal.declared;
        request->outline->head = *walk_head(journal.walk);
        request->outline = NULL;
        walk_free(journal.walk);
        entry_reader_free(journal.reader);
        journal = (struct journal){.scratch = journal.scratch};
    }
    journal_free(&journal);
    return ok;
}

/* A trace reads the journal by itself, once its subject is known to be an agent. */
static bool write_trace(struct pass *pass, struct store *store, bool onward, struct fault *fault)
{
    struct export_request *request = &pass->request;
    struct journal journal = {0};
    struct buf text = {0};
    bool ok = (pass->subject.len > 0 || run_pass(pass, store, fault)) &&
              replay_begin(&journal, store, request->row, request->entries, fault) &&
              start_receipt(pass, &journal.header, fault);

    reach_free(pass->reach);
    journal_free(&journal);
    request->subject = pass->subject.data;
    ok = ok && trace_write(store, request, onward, &text, fault) &&
         output_write(request->receipt, &text, fault);
    request->receipt = NULL;
    buf_free(&text);
    return ok;
}

bool export_run(struct store *store, const struct export_request *request, struct fault *fault)
{
    struct pass pass = {.request = *request};
    bool ok;

    if (request->row->entries < 1)
        return FAULT(fault, FAULT_DAMAGED, "the stored journal of run %s is damaged: it is empty",
                     request->row->run_id);
    if (request->entries == EXPORT_DEFAULT)
        pass.request.entries = request->row->entries;
    else if (request->entries < 1 || request->entries > request->row->entries)
        return FAULT(fault, FAULT_BAD_RANGE, "entries must be from 1 to %" PRId64,
                     request->row->entries);
    ok = request->receipt == NULL || fill_in_receipt_defaults(&pass, store, fault);
    if (ok && request->as_trace)
        ok = write_trace(&pass, store, request->entries == EXPORT_DEFAULT, fault);
    while (ok && (pass.request.record != NULL || pass.request.receipt != NULL ||
                  pass.request.outline != NULL))
        ok = run_pass(&pass, store, fault);
    buf_free(&pass.subject);
    return ok;
}
