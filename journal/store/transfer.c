#include "journal/store/transfer.h"

#include "journal/store/team.h"

#include <stdio.h>
#include <string.h>

enum {
    CHUNK_BYTES = 4 * 1024 * 1024
};

/* The run's row has its final end from the first commit on, and so is the base of each other. */
struct transfer {
    struct store *to;
    struct change change;
    char kind[64]; /* The change borrows this as the kind of its facts. */
};

static bool flush(struct transfer *transfer, struct fault *fault)
{
    struct change *change = &transfer->change;
    bool ok =
        change->writes.failed ? FAULT_NO_MEMORY(fault) : store_commit(transfer->to, change, fault);

    buf_free(&change->writes);
    return ok &&
           (!change->conflict ||
            FAULT(fault, FAULT_UNAVAILABLE, "the database already has a run with its id or alias"));
}

static bool add(struct transfer *transfer, const struct write *write, struct fault *fault)
{
    change_add(&transfer->change, write);
    return transfer->change.writes.len < CHUNK_BYTES || flush(transfer, fault);
}

static bool add_entry(void *transfer, const struct fact *entry, struct fault *fault)
{
    struct write write = {WRITE_ENTRY, .fact = *entry};

    write.fact.key.kind = NULL;
    return add(transfer, &write, fault);
}

static bool add_fact(void *context, const struct fact *fact, struct fault *fault)
{
    struct transfer *transfer = context;
    struct write write = {WRITE_FIRST, .fact = *fact};

    if (strcmp(transfer->kind, fact->key.kind) != 0 && !flush(transfer, fault))
        return false;
    snprintf(transfer->kind, sizeof transfer->kind, "%s", fact->key.kind);
    write.fact.key.kind = transfer->kind;
    return add(transfer, &write, fault);
}

static bool add_own_fact(void *transfer, const struct fact *fact, struct fault *fault)
{
    return team_has_kind(fact->key.kind) || strcmp(fact->key.kind, FACT_TEAM) == 0 ||
           strncmp(fact->key.kind, FACT_LOG_PREFIX, strlen(FACT_LOG_PREFIX)) == 0 ||
           add_fact(transfer, fact, fault);
}

/* Keys change, so the run that holds the team's facts gets them under its own. */
static bool add_team_facts(struct store *from, int64_t run, struct transfer *transfer,
                           struct fault *fault)
{
    char kinds[] = TEAM_KINDS, *rest = NULL;
    const char *kind = strtok_r(kinds, " ", &rest);

    while (kind != NULL &&
           store_read_facts(from, run, (struct fact_key){.kind = kind}, add_fact, transfer, fault))
        kind = strtok_r(NULL, " ", &rest);
    return kind == NULL;
}

bool transfer_run(struct store *from, struct store *to, const struct run_row *row,
                  struct fault *fault)
{
    struct transfer transfer = {to, {*row, row->entries, .base_head = row->head}, ""};
    bool ok;

    if (row->key != SHARED_RUN)
        transfer.change.row.key = 0;
    ok = store_read_entries(from, row->key, 0, row->entries, add_entry, &transfer, fault) &&
         store_read_facts(from, row->key, (struct fact_key){0}, add_own_fact, &transfer, fault) &&
         add_team_facts(from, row->key, &transfer, fault) && flush(&transfer, fault);
    buf_free(&transfer.change.writes);
    return ok;
}

bool transfer_shared_facts(struct store *from, struct store *to, struct fault *fault)
{
    return transfer_run(from, to, &(struct run_row){.key = SHARED_RUN}, fault);
}
