/* The store on SQLite. migrations/ describes the tables. */
#include "journal/store/sqlite_reclaim.h"
#include "journal/store/store_backend.h"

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
    PASS_NAME,
    FIND_TEAM,
    LEAVE_TEAM,
    JOIN_TEAM,
    ADVANCE_RUN,
    INSERT_ENTRY,
    PUT_FACT,
    PUT_FIRST,
    REPLACE_FACT,
    ERASE_FACT,
    COPY_KIND,
    DELETE_RUN,
    DELETE_NAMES,
    FIND_DELETED,
    PURGE_JOURNAL,
    PURGE_OTHERS,
    PURGE_RUN,
    FIND_RUN,
    LIST_RUNS,
    LIST_SUMMARIES,
    LIST_WATCHED,
    READ_ENTRIES,
    READ_RUN,
    READ_KIND,
    READ_KEYS,
    READ_ALL_RUNS,
    READ_NAMED,
    PURGE_PART,
    FIND_TOKEN,
    STATEMENT_COUNT
};

#define RUN_COLUMNS                                                                                \
    "key, run_id, (SELECT name FROM names WHERE run = key AND name <> run_id),"                    \
    " created_at, epoch, entries, head, sealed"
#define SELECT_RUNS "SELECT " RUN_COLUMNS " FROM runs WHERE NOT deleted AND "
#define SELECT_FACTS "SELECT kind, name, number, value FROM facts WHERE run = ?1 "

/* A statement about a fact or an entry takes: 1 run, 2 kind, 3 name, 4 number, and then 5, which
 * is the value, the last number to read, or the run to take facts from. */
static const char *const sql[STATEMENT_COUNT] = {
    [BEGIN] = "BEGIN IMMEDIATE",
    [COMMIT] = "COMMIT",
    [ROLLBACK] = "ROLLBACK",
    [NAME_TAKEN] = "SELECT 1 FROM names WHERE name IN (?1, ?2)",
    [INSERT_RUN] = "INSERT INTO runs (entries, head, sealed, epoch, run_id, created_at)"
                   " VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
    [INSERT_NAME] = "INSERT INTO names VALUES (?1, ?2)",
    [PASS_NAME] = "UPDATE names SET run = ?2 WHERE name = ?1",
    [FIND_TEAM] =
        "SELECT coalesce((SELECT number FROM facts WHERE run = ?1 AND kind = 'team'), ?1)",
    [LEAVE_TEAM] = "DELETE FROM facts WHERE run = ?1 AND kind = 'team'",
    [JOIN_TEAM] = "INSERT INTO facts VALUES (?1, 'team', '', ?2, x'')",
    [ADVANCE_RUN] = "UPDATE runs SET entries = ?1, head = ?2, sealed = ?3"
                    " WHERE epoch = ?4 AND key = ?5 AND entries = ?6 AND head = ?7 AND NOT deleted",
    [INSERT_ENTRY] = "INSERT INTO entries VALUES (?1, ?4, CAST(?5 AS TEXT))",
    [PUT_FACT] = "INSERT INTO facts VALUES (?1, ?2, ?3, ?4, ?5)"
                 " ON CONFLICT (run, kind, name, number) DO UPDATE SET value = ?5",
    [PUT_FIRST] = "INSERT OR IGNORE INTO facts VALUES (?1, ?2, ?3, ?4, ?5)",
    [REPLACE_FACT] = "UPDATE facts SET value = ?5 WHERE run = ?1 AND kind = ?2 AND name = ?3"
                     " AND number = ?4 AND value = ?6"
                     " AND (?1 = -1 OR EXISTS (SELECT 1 FROM runs WHERE key = ?1 AND NOT deleted))",
    [ERASE_FACT] = "DELETE FROM facts WHERE run = ?1 AND kind = ?2 AND name = ?3 AND number = ?4",
    [COPY_KIND] = "INSERT OR IGNORE INTO facts SELECT ?1, kind, name, number, value FROM facts"
                  " WHERE run = ?5 AND kind = ?2",
    [DELETE_RUN] = "UPDATE runs SET deleted = 1 WHERE key = ?1",
    [DELETE_NAMES] = "DELETE FROM names WHERE run = ?1",
    [FIND_DELETED] = "SELECT key FROM runs WHERE deleted",
    [PURGE_JOURNAL] =
        "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE run = ?1 LIMIT ?2)",
    /* Goes from kind to kind, so as not to pass over the facts that stay. 4 chooses the team's. */
    [PURGE_OTHERS] =
        "WITH RECURSIVE kinds (kind) AS (SELECT '' UNION ALL SELECT (SELECT min(kind) FROM facts"
        "  WHERE run = ?1 AND kind > kinds.kind) FROM kinds WHERE kind IS NOT NULL),"
        " some AS (SELECT rowid AS id, length(value) AS size FROM facts WHERE run = ?1 AND kind IN"
        "  (SELECT kind FROM kinds WHERE kind <> 'team'"
        "   AND (instr('" TEAM_KINDS "', ' ' || kind || ' ') > 0) = ?4) LIMIT ?2)"
        " DELETE FROM facts WHERE rowid IN (SELECT id FROM"
        "  (SELECT id, sum(size) OVER (ORDER BY id) - size AS ahead FROM some) WHERE ahead < ?3)",
    [PURGE_RUN] = "DELETE FROM runs WHERE key = ?1",
    [FIND_RUN] = SELECT_RUNS "key = (SELECT run FROM names WHERE name = ?1)",
    [LIST_RUNS] = SELECT_RUNS "key > ?1 ORDER BY key LIMIT ?2",
    [LIST_SUMMARIES] = "SELECT " RUN_COLUMNS ", value FROM runs"
                       " LEFT JOIN facts ON facts.run = key AND kind = 'summary'"
                       " WHERE NOT deleted AND key > ?1 ORDER BY key LIMIT ?2",
    [LIST_WATCHED] = SELECT_RUNS "key IN (SELECT run FROM facts WHERE kind = 'watchdog')",
    [READ_ENTRIES] = "SELECT '', '', seq, body FROM entries"
                     " WHERE run = ?1 AND seq BETWEEN ?4 AND ?5 ORDER BY seq",
    [READ_RUN] = SELECT_FACTS "ORDER BY kind, name, number",
    [READ_KIND] = SELECT_FACTS "AND kind = ?2 ORDER BY name, number",
    [READ_KEYS] = "SELECT kind, name, number, '' FROM facts WHERE run = ?1 AND kind = ?2 ORDER BY "
                  "name, number",
    [READ_ALL_RUNS] = "SELECT kind, name, number, value FROM runs CROSS JOIN facts"
                      " WHERE key > ?1 AND NOT deleted AND run = key AND kind = ?2",
    [PURGE_PART] = "DELETE FROM facts WHERE rowid = (SELECT rowid FROM facts"
                   "  WHERE run = -1 AND kind = 'snapshot-part' AND name = ?1 LIMIT 1)"
                   " AND EXISTS (SELECT 1 FROM facts WHERE run = -1 AND kind = 'unused-part'"
                   "  AND name = ?1 AND CAST(value AS TEXT) = ?2)",
    [READ_NAMED] =
        SELECT_FACTS "AND kind = ?2 AND name = ?3 AND number BETWEEN ?4 AND ?5 ORDER BY number",
    [FIND_TOKEN] = SELECT_RUNS "key IN (SELECT run FROM facts WHERE kind = 'token' AND name = ?1)"
                               " ORDER BY key DESC LIMIT 1",
};

struct sqlite_store {
    struct store base;
    struct database database;
    sqlite3_stmt *statements[STATEMENT_COUNT];
};

static struct sqlite_store *own(struct store *store)
{
    return CONTAINER_OF(store, struct sqlite_store, base);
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

static bool execute_on(sqlite3_stmt *statement, int64_t run, struct fault *fault)
{
    sqlite3_bind_int64(statement, 1, run);
    return execute(statement, fault);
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
    const int count = sqlite3_bind_parameter_count(statement);

    sqlite3_bind_int64(statement, 1, run);
    if (count > 1)
        bind_text(statement, 2, key->kind);
    if (count > 2) {
        bind_text(statement, 3, key->name);
        sqlite3_bind_int64(statement, 4, key->number);
    }
}

static bool give_name(sqlite3_stmt *statement, const char *name, int64_t run, struct fault *fault)
{
    bind_text(statement, 1, name);
    sqlite3_bind_int64(statement, 2, run);
    return execute(statement, fault);
}

static bool find_team(struct sqlite_store *store, int64_t run, int64_t *team, struct fault *fault)
{
    sqlite3_stmt *query = store->statements[FIND_TEAM];

    sqlite3_bind_int64(query, 1, run);
    *team = step(query, fault) ? sqlite3_column_int64(query, 0) : 0;
    return finish(query, fault);
}

static bool set_team(struct sqlite_store *store, int64_t run, int64_t team, struct fault *fault)
{
    sqlite3_bind_int64(store->statements[JOIN_TEAM], 2, team);
    return execute_on(store->statements[LEAVE_TEAM], run, fault) &&
           execute_on(store->statements[JOIN_TEAM], run, fault);
}

static bool take_team(struct sqlite_store *store, const struct run_row *row, struct fault *fault)
{
    int64_t team;

    return find_team(store, row->predecessor, &team, fault) &&
           set_team(store, row->key, team, fault) && set_team(store, row->predecessor, 0, fault);
}

static bool insert_run(struct sqlite_store *store, struct change *change, struct fault *fault)
{
    sqlite3_stmt *taken = store->statements[NAME_TAKEN];
    sqlite3_stmt *insert = store->statements[INSERT_RUN];
    struct run_row *row = &change->row;

    bind_text(taken, 1, row->run_id);
    bind_text(taken, 2, row->predecessor == 0 ? row->alias : "");
    change->conflict = step(taken, fault);
    if (!finish(taken, fault) || change->conflict)
        return fault->kind == FAULT_NONE;

    bind_end(insert, row);
    bind_text(insert, 5, row->run_id);
    sqlite3_bind_int64(insert, 6, row->created_at);
    if (!execute(insert, fault))
        return false;
    row->key = sqlite3_last_insert_rowid(store->database.db);
    return (row->predecessor == 0 || take_team(store, row, fault)) &&
           give_name(store->statements[INSERT_NAME], row->run_id, row->key, fault) &&
           (row->alias[0] == '\0' || strcmp(row->alias, row->run_id) == 0 ||
            give_name(store->statements[row->predecessor == 0 ? INSERT_NAME : PASS_NAME],
                      row->alias, row->key, fault));
}

static bool advance_run(struct sqlite_store *store, struct change *change, struct fault *fault)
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

static bool apply_writes(struct sqlite_store *store, struct change *change, struct fault *fault)
{
    static const enum statement statement_of[] = {
        [WRITE_ENTRY] = INSERT_ENTRY,  [WRITE_FACT] = PUT_FACT,
        [WRITE_FIRST] = PUT_FIRST,     [WRITE_ERASE] = ERASE_FACT,
        [WRITE_COPY_KIND] = COPY_KIND, [WRITE_DELETE_RUN] = DELETE_RUN,
    };
    bool ok = true;
    int64_t team = -1; /* It is looked up when the first write needs it. */
    struct write write;

    for (size_t at = 0; ok && !change->conflict && change_next(change, &at, &write);) {
        sqlite3_stmt *statement = store->statements[statement_of[write.what]];
        const bool of_team = team_has_kind(write.fact.key.kind);

        if (of_team && team < 0)
            ok = find_team(store, change->row.key, &team, fault);
        if (of_team && team == 0)
            continue;
        if (write.what == WRITE_FACT && strcmp(write.fact.key.kind, FACT_LOG_PENDING) == 0) {
            write.fact.key.number += PENDING_PER_RUN * change->row.key;
            bind_key(statement, SHARED_RUN, &write.fact.key);
        } else {
            bind_key(statement, of_team ? team : change->row.key, &write.fact.key);
        }
        if (write.what <= WRITE_FIRST)
            sqlite3_bind_blob64(statement, 5, write.fact.value, write.fact.len, SQLITE_STATIC);
        else if (write.what == WRITE_COPY_KIND)
            sqlite3_bind_int64(statement, 5, change->row.predecessor);
        ok = execute(statement, fault) &&
             (write.what != WRITE_DELETE_RUN ||
              execute_on(store->statements[DELETE_NAMES], change->row.key, fault));
    }
    return ok;
}

static bool apply(struct sqlite_store *store, struct change *change, struct fault *fault)
{
    return (change->row.key == SHARED_RUN ||
            (change->row.key == 0 ? insert_run : advance_run)(store, change, fault)) &&
           apply_writes(store, change, fault);
}

static bool follows_its_predecessor(const struct change *change, const struct change *first)
{
    while (first != change && (first->row.key != change->row.predecessor || first->conflict))
        first = first->next;
    return first != change;
}

static bool end_transaction(struct sqlite_store *store, bool ok, struct fault *fault)
{
    if (ok && execute(store->statements[COMMIT], fault))
        return true;
    if (!sqlite3_get_autocommit(store->database.db))
        execute(store->statements[ROLLBACK], fault);
    return false;
}

static bool commit(struct store *store, struct change *changes, struct fault *fault)
{
    bool ok = execute(own(store)->statements[BEGIN], fault);

    for (struct change *change = changes; ok && change != NULL; change = change->next) {
        change->conflict = change->row.key == 0 && change->row.predecessor != 0 &&
                           !follows_its_predecessor(change, changes);
        ok = change->conflict || apply(own(store), change, fault);
    }
    return end_transaction(own(store), ok, fault);
}

static bool commit_beside(struct store *store, struct change *change, const struct fact *guard,
                          const struct buf *before, struct fault *fault)
{
    sqlite3_stmt *replace = own(store)->statements[REPLACE_FACT];
    bool ok;

    bind_key(replace, change->row.key, &guard->key);
    sqlite3_bind_blob64(replace, 5, guard->value, guard->len, SQLITE_STATIC);
    sqlite3_bind_blob64(replace, 6, before->data, before->len, SQLITE_STATIC);
    ok = execute(own(store)->statements[BEGIN], fault) && execute(replace, fault);
    change->conflict = ok && sqlite3_changes(own(store)->database.db) != 1;
    return end_transaction(own(store), ok && apply_writes(own(store), change, fault), fault);
}

static bool purge_facts(struct sqlite_store *store, int64_t run, bool of_team, struct fault *fault)
{
    sqlite3_stmt *erase = store->statements[PURGE_OTHERS];

    sqlite3_bind_int(erase, 2, PURGE_FACTS);
    sqlite3_bind_int(erase, 3, PURGE_BYTES);
    sqlite3_bind_int(erase, 4, of_team);
    return execute_on(erase, run, fault);
}

/* The run's row goes in the first step that finds nothing else of it. */
static bool purge_run(struct sqlite_store *store, int64_t run, struct fault *fault)
{
    const int before = sqlite3_total_changes(store->database.db);
    int64_t team;

    sqlite3_bind_int(store->statements[PURGE_JOURNAL], 2, PURGE_ENTRIES);
    return execute_on(store->statements[PURGE_JOURNAL], run, fault) &&
           find_team(store, run, &team, fault) && purge_facts(store, team, true, fault) &&
           purge_facts(store, run, false, fault) &&
           (sqlite3_total_changes(store->database.db) != before ||
            (execute_on(store->statements[LEAVE_TEAM], run, fault) &&
             execute_on(store->statements[PURGE_RUN], run, fault)));
}

static bool purge(struct store *store, bool *more, struct fault *fault)
{
    sqlite3_stmt **statements = own(store)->statements;
    int64_t run;

    *more = step(statements[FIND_DELETED], fault);
    run = *more ? sqlite3_column_int64(statements[FIND_DELETED], 0) : 0;
    if (!finish(statements[FIND_DELETED], fault) || !*more)
        return fault->kind == FAULT_NONE;
    return end_transaction(
        own(store), execute(statements[BEGIN], fault) && purge_run(own(store), run, fault), fault);
}

static bool purge_part(struct store *store, const char *name, const char *since, bool *more,
                       struct fault *fault)
{
    sqlite3_stmt *erase = own(store)->statements[PURGE_PART];

    bind_text(erase, 1, name);
    bind_text(erase, 2, since);
    *more = execute(erase, fault) && sqlite3_changes(own(store)->database.db) > 0;
    return fault->kind == FAULT_NONE;
}

static bool reclaim(struct store *store, enum reclaiming *state, struct fault *fault)
{
    return database_reclaim(&own(store)->database, state, fault);
}

static bool visit_runs(sqlite3_stmt *query, const struct runs_query *runs, run_visitor *visit,
                       void *context, struct fault *fault)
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
        if (runs->summary != NULL &&
            !runs_query_give_summary(runs, sqlite3_column_blob(query, 8),
                                     sqlite3_column_bytes(query, 8), fault))
            break;
        if (!visit(context, &row, fault))
            break;
    }
    return finish(query, fault);
}

static bool read_runs(struct store *store, const struct runs_query *runs, run_visitor *visit,
                      void *context, struct fault *fault)
{
    static const enum statement statement_of[] = {
        [RUNS_NAMED] = FIND_RUN,       [RUNS_WITH_TOKEN] = FIND_TOKEN,
        [RUNS_AFTER] = LIST_RUNS,      [RUNS_WITH_SUMMARIES] = LIST_SUMMARIES,
        [RUNS_WATCHED] = LIST_WATCHED,
    };
    sqlite3_stmt *query = own(store)->statements[statement_of[runs->which]];

    if (runs->name != NULL)
        bind_text(query, 1, runs->name);
    if (runs->which == RUNS_AFTER || runs->which == RUNS_WITH_SUMMARIES) {
        sqlite3_bind_int64(query, 1, runs->after);
        sqlite3_bind_int64(query, 2, runs->limit);
    }
    return visit_runs(query, runs, visit, context, fault);
}

static bool visit_facts(sqlite3_stmt *query, fact_visitor *visit, void *context,
                        struct fault *fault)
{
    while (step(query, fault)) {
        /* Read as text, even a blob ends in a NUL, and an empty one is not NULL. */
        struct fact fact = {
            .key = {(const char *)sqlite3_column_text(query, 0),
                    (const char *)sqlite3_column_text(query, 1), sqlite3_column_int64(query, 2)},
            .value = (const char *)sqlite3_column_text(query, 3),
        };

        fact.len = (size_t)sqlite3_column_bytes(query, 3);
        if (fact.key.kind == NULL || fact.key.name == NULL || fact.value == NULL) {
            (void)FAULT_NO_MEMORY(fault);
            break;
        }
        if (!visit(context, &fact, fault))
            break;
    }
    return finish(query, fault);
}

static bool read_rows(struct store *store, const struct rows_query *rows, fact_visitor *visit,
                      void *context, struct fault *fault)
{
    static const enum statement statement_of[] = {
        [ROWS_OF_RUN] = READ_RUN,        [ROWS_OF_KIND] = READ_KIND,
        [ROWS_KEYS_OF_KIND] = READ_KEYS, [ROWS_OF_ALL_RUNS] = READ_ALL_RUNS,
        [ROWS_OF_NAME] = READ_NAMED,     [ROWS_OF_JOURNAL] = READ_ENTRIES,
    };
    sqlite3_stmt *query = own(store)->statements[statement_of[rows->which]];

    bind_key(query, rows->run, &rows->first);
    if (rows->which >= ROWS_OF_NAME)
        sqlite3_bind_int64(query, 5, rows->last);
    return visit_facts(query, visit, context, fault);
}

static void close_store(struct store *store)
{
    for (int i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(own(store)->statements[i]);
    database_close(&own(store)->database);
    free(store);
}

struct store *sqlite_store_open(const char *folder, enum store_mode mode, struct fault *fault)
{
    static const struct store_backend backend = {close_store,
                                                 commit,
                                                 purge,
                                                 read_runs,
                                                 .read_rows = read_rows,
                                                 .purge_part = purge_part,
                                                 .commit_beside = commit_beside,
                                                 .reclaim = reclaim};
    struct sqlite_store *store = calloc(1, sizeof *store);

    if (store == NULL) {
        (void)FAULT_NO_MEMORY(fault);
        return NULL;
    }
    store->base.backend = &backend;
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
    return &store->base;
failed:
    close_store(&store->base);
    return NULL;
}
