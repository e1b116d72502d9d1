/* The store on SQLite. migrations/ describes the tables. */
#include "journal/sqlite_open.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum statement {
    BEGIN,
    COMMIT,
    ROLLBACK,
    NAME_TAKEN,
    INSERT_RUN,
    INSERT_NAME,
    ADVANCE_RUN,
    INSERT_ENTRY,
    PUT_FACT,
    ERASE_FACT,
    ERASE_KIND,
    FIND_RUN,
    LIST_RUNS,
    LIST_WATCHED,
    READ_ENTRIES,
    READ_KIND,
    READ_NAMED,
    FIND_TOKEN,
    STATEMENT_COUNT
};

#define SELECT_RUNS                                                                                \
    "SELECT key, run_id, (SELECT name FROM names WHERE run = key AND name <> run_id),"             \
    " created_at, epoch, entries, head, sealed FROM runs "
#define SELECT_FACTS "SELECT name, number, value FROM facts WHERE run = ?1 AND kind = ?2 "

/* A statement about a fact or an entry takes: 1 run, 2 kind, 3 name, 4 number, 5 value. */
static const char *const sql[STATEMENT_COUNT] = {
    [BEGIN] = "BEGIN IMMEDIATE",
    [COMMIT] = "COMMIT",
    [ROLLBACK] = "ROLLBACK",
    [NAME_TAKEN] = "SELECT 1 FROM names WHERE name IN (?1, ?2)",
    [INSERT_RUN] = "INSERT INTO runs (entries, head, sealed, epoch, run_id, created_at)"
                   " VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
    [INSERT_NAME] = "INSERT INTO names VALUES (?1, ?2)",
    [ADVANCE_RUN] = "UPDATE runs SET entries = ?1, head = ?2, sealed = ?3"
                    " WHERE epoch = ?4 AND key = ?5 AND entries = ?6 AND head = ?7",
    [INSERT_ENTRY] = "INSERT INTO entries VALUES (?1, ?4, CAST(?5 AS TEXT))",
    [PUT_FACT] = "INSERT INTO facts VALUES (?1, ?2, ?3, ?4, ?5)"
                 " ON CONFLICT (run, kind, name, number) DO UPDATE SET value = ?5",
    [ERASE_FACT] = "DELETE FROM facts WHERE run = ?1 AND kind = ?2 AND name = ?3 AND number = ?4",
    [ERASE_KIND] = "DELETE FROM facts WHERE run = ?1 AND kind = ?2",
    [FIND_RUN] = SELECT_RUNS "WHERE key = (SELECT run FROM names WHERE name = ?1)",
    [LIST_RUNS] = SELECT_RUNS "WHERE key > ?1 ORDER BY key LIMIT ?2",
    [LIST_WATCHED] = SELECT_RUNS "WHERE key IN (SELECT run FROM facts WHERE kind = 'watchdog')",
    [READ_ENTRIES] = "SELECT '', seq, body FROM entries"
                     " WHERE run = ?1 AND seq >= ?2 AND seq < ?3 ORDER BY seq",
    [READ_KIND] = SELECT_FACTS "ORDER BY name, number",
    [READ_NAMED] = SELECT_FACTS "AND name = ?3 AND number BETWEEN ?4 AND ?5 ORDER BY number",
    [FIND_TOKEN] =
        SELECT_RUNS "WHERE key = (SELECT max(run) FROM facts WHERE kind = 'token' AND name = ?1)",
};

struct store {
    struct database database;
    sqlite3_stmt *statements[STATEMENT_COUNT];
};

struct store *store_open(const char *folder, enum store_mode mode, struct fault *fault)
{
    struct store *store = calloc(1, sizeof *store);

    if (store == NULL) {
        (void)FAULT_NO_MEMORY(fault);
        return NULL;
    }
    if (!database_open(&store->database, folder, mode, fault))
        goto failed;
    /* The stability guarantee keeps a bound value from causing a new plan on every call. */
    sqlite3_db_config(store->database.db, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL);
    for (int i = 0; i < STATEMENT_COUNT; i++) {
        if (sqlite3_prepare_v3(store->database.db, sql[i], -1, SQLITE_PREPARE_PERSISTENT,
                               &store->statements[i], NULL) != SQLITE_OK) {
            database_fault(store->database.db, fault);
            goto failed;
        }
    }
    return store;
failed:
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (store == NULL)
        return;
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(store->statements[i]);
    database_close(&store->database);
    free(store);
}

/* True while there is a row. */
static bool step(sqlite3_stmt *statement, struct fault *fault)
{
    int status = sqlite3_step(statement);

    if (status != SQLITE_ROW && status != SQLITE_DONE)
        database_fault(sqlite3_db_handle(statement), fault);
    return status == SQLITE_ROW;
}

static bool finish(sqlite3_stmt *statement, const struct fault *fault)
{
    sqlite3_reset(statement);
    return fault->kind == FAULT_NONE;
}

static bool execute(sqlite3_stmt *statement, struct fault *fault)
{
    step(statement, fault);
    return finish(statement, fault);
}

static void bind_text(sqlite3_stmt *statement, int index, const char *text)
{
    sqlite3_bind_text(statement, index, text, -1, SQLITE_STATIC);
}

static void bind_digest(sqlite3_stmt *statement, int index, const struct digest *digest)
{
    sqlite3_bind_blob(statement, index, digest->bytes, DIGEST_BYTES, SQLITE_STATIC);
}

static void bind_end(sqlite3_stmt *statement, const struct run_row *row)
{
    sqlite3_bind_int64(statement, 1, row->entries);
    bind_digest(statement, 2, &row->head);
    sqlite3_bind_int(statement, 3, row->sealed);
    sqlite3_bind_int64(statement, 4, row->epoch);
}

static void bind_key(sqlite3_stmt *statement, int64_t run, const struct fact_key *key)
{
    sqlite3_bind_int64(statement, 1, run);
    bind_text(statement, 2, key->kind);
    if (sqlite3_bind_parameter_count(statement) > 2) {
        bind_text(statement, 3, key->name);
        sqlite3_bind_int64(statement, 4, key->number);
    }
}

static bool insert_name(struct store *store, const char *name, int64_t run, struct fault *fault)
{
    sqlite3_stmt *insert = store->statements[INSERT_NAME];

    bind_text(insert, 1, name);
    sqlite3_bind_int64(insert, 2, run);
    return execute(insert, fault);
}

static bool insert_run(struct store *store, struct change *change, struct fault *fault)
{
    sqlite3_stmt *taken = store->statements[NAME_TAKEN];
    sqlite3_stmt *insert = store->statements[INSERT_RUN];
    struct run_row *row = &change->row;

    bind_text(taken, 1, row->run_id);
    bind_text(taken, 2, row->alias);
    change->conflict = step(taken, fault);
    if (!finish(taken, fault) || change->conflict)
        return fault->kind == FAULT_NONE;

    bind_end(insert, row);
    bind_text(insert, 5, row->run_id);
    sqlite3_bind_int64(insert, 6, row->created_at);
    if (!execute(insert, fault))
        return false;
    row->key = sqlite3_last_insert_rowid(store->database.db);
    return insert_name(store, row->run_id, row->key, fault) &&
           (row->alias[0] == '\0' || strcmp(row->alias, row->run_id) == 0 ||
            insert_name(store, row->alias, row->key, fault));
}

static bool advance_run(struct store *store, struct change *change, struct fault *fault)
{
    sqlite3_stmt *update = store->statements[ADVANCE_RUN];

    bind_end(update, &change->row);
    sqlite3_bind_int64(update, 5, change->row.key);
    sqlite3_bind_int64(update, 6, change->base_entries);
    bind_digest(update, 7, &change->base_head);
    if (!execute(update, fault))
        return false;
    change->conflict = sqlite3_changes(store->database.db) != 1;
    return true;
}

static bool apply(struct store *store, struct change *change, struct fault *fault)
{
    static const enum statement statement_of[] = {
        [WRITE_ENTRY] = INSERT_ENTRY,
        [WRITE_FACT] = PUT_FACT,
        [WRITE_ERASE] = ERASE_FACT,
        [WRITE_ERASE_KIND] = ERASE_KIND,
    };
    bool ok = change->row.key == SHARED_RUN ||
              (change->row.key == 0 ? insert_run : advance_run)(store, change, fault);
    struct write write;

    for (size_t at = 0; ok && !change->conflict && change_next(change, &at, &write);) {
        sqlite3_stmt *statement = store->statements[statement_of[write.what]];

        bind_key(statement, change->row.key, &write.fact.key);
        if (write.what == WRITE_ENTRY || write.what == WRITE_FACT)
            sqlite3_bind_blob64(statement, 5, write.fact.value, write.fact.len, SQLITE_STATIC);
        ok = execute(statement, fault);
    }
    return ok;
}

bool store_commit(struct store *store, struct change *changes, struct fault *fault)
{
    bool ok = execute(store->statements[BEGIN], fault);

    for (struct change *change = changes; ok && change != NULL; change = change->next)
        ok = apply(store, change, fault);
    if (ok && execute(store->statements[COMMIT], fault))
        return true;
    if (!sqlite3_get_autocommit(store->database.db))
        execute(store->statements[ROLLBACK], fault);
    return false;
}

static bool visit_runs(sqlite3_stmt *query, run_visitor *visit, void *context, struct fault *fault)
{
    while (step(query, fault)) {
        const char *run_id = (const char *)sqlite3_column_text(query, 1);
        const char *alias = (const char *)sqlite3_column_text(query, 2);
        const void *head = sqlite3_column_blob(query, 6);
        struct run_row row = {
            .key = sqlite3_column_int64(query, 0),
            .created_at = sqlite3_column_int64(query, 3),
            .epoch = sqlite3_column_int64(query, 4),
            .entries = sqlite3_column_int64(query, 5),
            .sealed = sqlite3_column_int(query, 7) != 0,
        };

        if (run_id == NULL || head == NULL || sqlite3_column_bytes(query, 6) != DIGEST_BYTES) {
            fault_set(fault, FAULT_DAMAGED, "a row of the runs table is damaged");
            break;
        }
        snprintf(row.run_id, sizeof row.run_id, "%s", run_id);
        snprintf(row.alias, sizeof row.alias, "%s", alias != NULL ? alias : "");
        memcpy(row.head.bytes, head, DIGEST_BYTES);
        if (!visit(context, &row, fault))
            break;
    }
    return finish(query, fault);
}

static bool copy_row(void *out, const struct run_row *row, struct fault *fault)
{
    (void)fault;
    *(struct run_row *)out = *row;
    return false;
}

bool store_find_run(struct store *store, const char *name, struct run_row *out, struct fault *fault)
{
    out->key = 0;
    bind_text(store->statements[FIND_RUN], 1, name);
    if (!visit_runs(store->statements[FIND_RUN], copy_row, out, fault))
        return false;
    return out->key != 0 || FAULT(fault, FAULT_NOT_FOUND, "there is no run named \"%s\"", name);
}

bool store_list_runs(struct store *store, int64_t after_key, int64_t limit, run_visitor *visit,
                     void *context, struct fault *fault)
{
    sqlite3_stmt *query = store->statements[LIST_RUNS];

    sqlite3_bind_int64(query, 1, after_key);
    sqlite3_bind_int64(query, 2, limit);
    return visit_runs(query, visit, context, fault);
}

bool store_list_watched_runs(struct store *store, run_visitor *visit, void *context,
                             struct fault *fault)
{
    return visit_runs(store->statements[LIST_WATCHED], visit, context, fault);
}

static bool visit_facts(sqlite3_stmt *query, const char *kind, fact_visitor *visit, void *context,
                        struct fault *fault)
{
    while (step(query, fault)) {
        /* Read as text, even a blob ends in a NUL, and an empty one is not NULL. */
        struct fact fact = {
            .key = {kind, (const char *)sqlite3_column_text(query, 0),
                    sqlite3_column_int64(query, 1)},
            .value = (const char *)sqlite3_column_text(query, 2),
        };

        fact.len = (size_t)sqlite3_column_bytes(query, 2);
        if (fact.key.name == NULL || fact.value == NULL) {
            (void)FAULT_NO_MEMORY(fault);
            break;
        }
        if (!visit(context, &fact, fault))
            break;
    }
    return finish(query, fault);
}

bool store_read_entries(struct store *store, int64_t run, int64_t from, int64_t to,
                        fact_visitor *visit, void *context, struct fault *fault)
{
    sqlite3_stmt *query = store->statements[READ_ENTRIES];

    sqlite3_bind_int64(query, 1, run);
    sqlite3_bind_int64(query, 2, from);
    sqlite3_bind_int64(query, 3, to);
    return visit_facts(query, NULL, visit, context, fault);
}

bool store_read_facts(struct store *store, int64_t run, struct fact_key query, fact_visitor *visit,
                      void *context, struct fault *fault)
{
    sqlite3_stmt *statement = store->statements[query.name != NULL ? READ_NAMED : READ_KIND];

    bind_key(statement, run, &query);
    if (query.name != NULL)
        sqlite3_bind_int64(statement, 5,
                           query.number == FACT_ANY_NUMBER ? INT64_MAX : query.number);
    return visit_facts(statement, query.kind, visit, context, fault);
}

bool store_read_facts_from(struct store *store, int64_t run, struct fact_key query,
                           fact_visitor *visit, void *context, struct fault *fault)
{
    sqlite3_stmt *statement = store->statements[READ_NAMED];

    bind_key(statement, run, &query);
    sqlite3_bind_int64(statement, 5, INT64_MAX);
    return visit_facts(statement, query.kind, visit, context, fault);
}

bool store_find_token(struct store *store, const char *name, struct run_row *out,
                      struct fault *fault)
{
    out->key = 0;
    bind_text(store->statements[FIND_TOKEN], 1, name);
    return visit_runs(store->statements[FIND_TOKEN], copy_row, out, fault);
}

static bool copy_value(void *context, const struct fact *fact, struct fault *fault)
{
    struct buf *out = context;

    buf_add(out, fact->value, fact->len);
    if (out->failed)
        (void)FAULT_NO_MEMORY(fault);
    return false;
}

bool store_read_value(struct store *store, int64_t run, struct fact_key query, struct buf *out,
                      struct fault *fault)
{
    return store_read_facts(store, run, query, copy_value, out, fault);
}
