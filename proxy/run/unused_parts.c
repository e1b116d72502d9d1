#include "proxy/run/unused_parts.h"

#include "journal/journal.h"
#include "proxy/base/log.h"
#include "proxy/http/server.h"
#include "proxy/run/pools.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    IN_USE = 0, /* In place of a time. */
    USABLE_MS = 60 * 60 * 1000,
    KEPT_MS = USABLE_MS + 10 * 60 * 1000,
    MOST_WRITES = 256, /* For one commit. */
};

struct stored_part {
    char name[DIGEST_TEXT_SIZE];
    bool used;
    bool noted;           /* It has a FACT_UNUSED_PART. */
    int64_t unused_since; /* That fact's value. */
};

static struct {
    bool running;
    bool removed_any;
    int64_t began;
    void (*removed)(void);
    struct write_queue queue;
    struct waiter waiter;
    struct job job;
    struct buf parts; /* Of struct stored_part, in order of name. */
    size_t next;
    bool more; /* Of the part that is being removed. */
} survey;

static struct write_queue *shared_queue(void)
{
    if (!queue_busy(&survey.queue))
        survey.queue = (struct write_queue){.writer = pools_writer(), .row.key = SHARED_RUN};
    return &survey.queue;
}

/* Steps through the names of parts in the text of a FACT_SNAPSHOT. */
static bool next_name(const char **text, char name[DIGEST_TEXT_SIZE])
{
    if ((*text = strstr(*text, "sha256:")) == NULL)
        return false;
    snprintf(name, DIGEST_TEXT_SIZE, "%s", (*text)++);
    return true;
}

static void note(const char *name, int64_t unused_since)
{
    struct buf value = {0};

    buf_printf(&value, "%" PRId64, unused_since);
    queue_put(shared_queue(), (struct fact_key){FACT_UNUSED_PART, name, 0}, &value);
}

void unused_parts_keep(const struct buf *snapshot)
{
    char name[DIGEST_TEXT_SIZE];

    for (const char *text = buf_text(snapshot); next_name(&text, name);)
        note(name, IN_USE);
}

bool unused_parts_admit(struct store *store, const char *name, struct fault *fault)
{
    struct buf since = {0};
    const bool ok =
        store_read_value(store, SHARED_RUN, (struct fact_key){FACT_UNUSED_PART, name, 0}, &since,
                         fault) &&
        (since.len == 0 || strtoll(since.data, NULL, 10) == IN_USE ||
         journal_clock_ms() - strtoll(since.data, NULL, 10) < USABLE_MS ||
         FAULT(fault, FAULT_NOT_FOUND,
               "the snapshot part \"%.80s\" went with the last run that used it: post it to "
               "/v1/snapshots again",
               name));

    buf_free(&since);
    return ok;
}

static size_t part_count(void)
{
    return survey.parts.len / sizeof(struct stored_part);
}

static struct stored_part *part_at(size_t index)
{
    return (struct stored_part *)survey.parts.data + index;
}

static int name_order(const void *name, const void *part)
{
    return strcmp(name, ((const struct stored_part *)part)->name);
}

static struct stored_part *find_part(const char *name)
{
    return bsearch(name, part_at(0), part_count(), sizeof(struct stored_part), name_order);
}

static bool add_part(void *context, const struct fact *piece, struct fault *fault)
{
    struct stored_part part = {0};

    (void)context;
    snprintf(part.name, sizeof part.name, "%s", piece->key.name);
    if (part_count() == 0 || strcmp(part_at(part_count() - 1)->name, part.name) != 0)
        buf_add(&survey.parts, &part, sizeof part);
    return !survey.parts.failed || FAULT_NO_MEMORY(fault);
}

static bool note_age(void *context, const struct fact *fact, struct fault *fault)
{
    struct stored_part *part = find_part(fact->key.name);

    (void)context;
    (void)fault;
    if (part != NULL) {
        part->noted = true;
        part->unused_since = strtoll(fact->value, NULL, 10);
    }
    return true;
}

static bool note_uses(void *context, const struct fact *snapshot, struct fault *fault)
{
    char name[DIGEST_TEXT_SIZE];

    (void)context;
    (void)fault;
    for (const char *text = snapshot->value; next_name(&text, name);) {
        struct stored_part *part = find_part(name);

        if (part != NULL)
            part->used = true;
    }
    return true;
}

static void look(struct job *job, struct store *store)
{
    (void)!(store_list_keys(store, SHARED_RUN, FACT_SNAPSHOT_PART, add_part, NULL, &job->fault) &&
            part_count() > 0 &&
            store_read_facts(store, SHARED_RUN, (struct fact_key){.kind = FACT_UNUSED_PART},
                             note_age, NULL, &job->fault) &&
            store_read_all_runs(store, FACT_SNAPSHOT, note_uses, NULL, &job->fault));
}

static void remove_piece(struct job *job, struct store *store)
{
    const struct stored_part *part = part_at(survey.next);
    char since[32];

    snprintf(since, sizeof since, "%" PRId64, part->unused_since);
    (void)!store_purge_part(store, part->name, since, &survey.more, &job->fault);
}

static void go_on(struct waiter *waiter, bool committed);

static void job_done(struct job *job)
{
    if (job->fault.kind != FAULT_NONE)
        log_line(LOG_WARNING, "cannot purge snapshot parts yet: %s", job->fault.detail);
    if (job->work == remove_piece && !survey.more) {
        queue_erase(shared_queue(),
                    (struct fact_key){FACT_UNUSED_PART, part_at(survey.next)->name, 0});
        survey.next++;
    }
    go_on(&survey.waiter, job->fault.kind == FAULT_NONE);
}

/* Takes the next step: a commit of some notes, or the removal of one piece. */
static void go_on(struct waiter *waiter, bool committed)
{
    const int64_t now = journal_clock_ms();

    for (int writes = 0; committed && !server_is_stopping() && survey.next < part_count();
         survey.next++) {
        const struct stored_part *part = part_at(survey.next);
        const bool noted_in_use = part->noted && part->unused_since == IN_USE;

        if (writes == MOST_WRITES) {
            queue_sync(&survey.queue, waiter);
            return;
        }
        if (part->used != noted_in_use) {
            note(part->name, part->used ? IN_USE : now);
            writes++;
        } else if (!part->used && part->noted && survey.began - part->unused_since >= KEPT_MS) {
            survey.removed_any = true;
            survey.job = (struct job){.work = remove_piece, .done = job_done};
            pools_submit(POOL_WRITER, &survey.job);
            return;
        }
    }
    buf_free(&survey.parts);
    survey.running = false;
    if (survey.removed_any)
        survey.removed();
}

void unused_parts_survey(void (*removed)(void))
{
    if (survey.running)
        return;
    survey.running = true;
    survey.removed_any = false;
    survey.removed = removed;
    survey.began = journal_clock_ms();
    survey.next = 0;
    survey.waiter.done = go_on;
    survey.job = (struct job){.work = look, .done = job_done};
    pools_submit(POOL_EXPORTS, &survey.job);
}
