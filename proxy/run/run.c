#include "proxy/run/run.h"

#include "journal/emit.h"
#include "proxy/run/assurances.h"
#include "proxy/run/provenance.h"
#include "proxy/run/usage.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_DEEDS = 1024
};

const char *const monitor_names[] = {"inspector", "watchdog", NULL};

bool run_is_open(const struct run *run, struct problem *problem)
{
    if (run->journal.queue.broken)
        return PROBLEM(problem, PROBLEM_JOURNAL_UNAVAILABLE,
                       "the journal could not be written, so nothing passed: try again");
    if (run->succession.successor[0] != '\0')
        return PROBLEM(problem, PROBLEM_RUN_SEALED, "run %s is sealed, and %s is its successor",
                       run_id(run), run->succession.successor);
    return !run->journal.queue.row.sealed ||
           PROBLEM(problem, PROBLEM_RUN_SEALED, "run %s is sealed: make a new run", run_id(run));
}

const struct shaped_entry *run_append(struct run *run, struct entry *entry, const void *attachment,
                                      struct problem *problem)
{
    const struct shaped_entry *shaped;
    struct finding finding;

    if (journal_append(&run->journal, entry, attachment, &shaped, &finding) != RULE_NONE) {
        problem_of_finding(problem, &finding);
        return NULL;
    }
    run_observe(run, shaped);
    if (run->data_seqs.failed)
        queue_break(&run->journal.queue);
    return shaped;
}

static void mark_as_data(struct buf *bits, size_t seq)
{
    while (bits->len <= seq / 8 && !bits->failed)
        buf_add(bits, "", 1);
    if (!bits->failed)
        ((uint8_t *)bits->data)[seq / 8] |= (uint8_t)(1U << seq % 8);
}

bool seq_is_marked(const struct buf *bits, int64_t seq)
{
    return (size_t)seq / 8 < bits->len && ((uint8_t)bits->data[seq / 8] >> seq % 8 & 1) != 0;
}

bool provenance_is_data(const struct run *run, int64_t seq)
{
    return seq_is_marked(&run->data_seqs, seq);
}

static int order_seqs(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

bool provenance_is_evidence_of(const struct run *run, uint32_t agent, int64_t seq)
{
    const struct buf *deeds = &run->agents[agent].deeds;

    return deeds->len > 0 &&
           bsearch(&seq, deeds->data, deeds->len / sizeof seq, sizeof seq, order_seqs) != NULL;
}

static void remember_deed(struct run *run, const struct entry *entry)
{
    struct buf *deeds = &run->agents[entry->agent].deeds;
    const size_t kept = KEPT_DEEDS * sizeof entry->seq;

    if (deeds->len == 2 * kept) {
        memcpy(deeds->data, deeds->data + kept, kept);
        deeds->len = kept;
    }
    buf_add(deeds, &entry->seq, sizeof entry->seq);
    run->data_seqs.failed |= deeds->failed;
}

static void change_version(struct run *run, const struct entry *restart)
{
    struct agent *agent = &run->agents[restart->agent];
    char text[DIGEST_TEXT_SIZE];

    free(agent->version);
    agent->version = strdup(digest_format(&restart->config_after, text));
    run->data_seqs.failed |= agent->version == NULL;
    assurances_settle(run);
}

void run_observe(struct run *run, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;
    const struct citation citation = {entry->seq, shaped->digest};

    if (entry->event == EVENT_TOOL_CALL || entry->event == EVENT_RETRIEVAL) {
        mark_as_data(&run->data_seqs, (size_t)entry->seq);
        if (entry->event == EVENT_TOOL_CALL ? !entry->refused : entry->admitted)
            remember_deed(run, entry);
    } else if (entry->event == EVENT_RESTART) {
        run->agents[entry->agent].evidence = (struct evidence){.restart = citation};
        if (entry->remediated)
            change_version(run, entry);
    } else if (entry->event == EVENT_ASSESSMENT && entry->witness == WITNESS_EXTERNAL) {
        struct evidence *evidence = &run->agents[entry->agent].evidence;

        *evidence = (struct evidence){evidence->restart, citation, entry->score, 0};
    } else if (entry->event == EVENT_RESTORATION && entry->admitted) {
        run->agents[entry->agent].evidence.admitted_at = entry->seq;
    }
}

void run_seal(struct run *run, const char *subject, int64_t from_seq)
{
    usage_save_pending(run);
    queue_erase(&run->journal.queue, (struct fact_key){.kind = FACT_WATCHDOG});
    journal_seal(&run->journal, subject, from_seq);
}

void run_wake_all(struct run *run)
{
    for (size_t i = 0; i < run_names(run)->count; i++)
        listeners_tell(&run->agents[i].inbox.readers, NULL);
    listeners_tell(&run->watchers, NULL);
    listeners_tell(&run->followers, NULL);
}

void run_note_begin(const struct run *run, struct buf *note, const char *type)
{
    emit_open(note, NULL, '{');
    emit_string(note, "type", type);
    emit_int(note, "seq", walk_count(run->journal.walk) - 1);
    emit_instant(note, "at", journal_now(&run->journal));
}

void run_note_end(struct run *run, struct buf *note)
{
    emit_close(note, '}');
    queue_put(&run->journal.queue, (struct fact_key){FACT_NOTE, NULL, ++run->last_note}, note);
    run_save_counter(run, COUNTER_NOTE, run->last_note);
}

void run_save_document(struct run *run, struct buf *document)
{
    const struct digest digest = digest_of(document->data, document->len);
    char name[DIGEST_TEXT_SIZE];

    queue_put(&run->journal.queue,
              (struct fact_key){FACT_DOCUMENT, digest_format(&digest, name), 0}, document);
}

void run_save_counter(struct run *run, const char *name, int64_t value)
{
    struct buf text = {0};

    emit_open(&text, NULL, '{');
    emit_int(&text, "last", value);
    emit_close(&text, '}');
    queue_put(&run->journal.queue, (struct fact_key){FACT_COUNTER, name, 0}, &text);
}
