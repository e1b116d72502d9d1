/* What the journal's tests share: a real database in a temporary folder, with its writer.
 * CORDON_TEST_DATABASE may name a PostgreSQL database instead, whose store each test destroys. */
#ifndef CORDON_TEST_UNIT_JOURNAL_BENCH_H
#define CORDON_TEST_UNIT_JOURNAL_BENCH_H

#include "journal/export/export.h"
#include "journal/replay.h"
#include "test/unit/run_tests.h"

#include <ftw.h>
#include <poll.h>
#include <spawn.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Every run has these agents, and starts with the edges ANN -> BOB -> CAT -> ANN. */
enum {
    ANN,
    BOB,
    CAT
};

/* For a test of SQLite's files, or in its dialect. */
#define ON_SQLITE(listed) ((struct listed_test){(listed).test, bench_url() ? 0 : (listed).rows})
#define GRAPH(array) ((struct graph){.edges = (array), .count = COUNT_OF(array)})

struct bench {
    char folder[sizeof P_tmpdir "/cordon-test-XXXXXX"];
    struct buf database; /* Its path. */
    const char *place;
    struct workers *workers;
    struct writer *writer;
    struct store *reader;
};

/* NULL on SQLite. */
static inline const char *bench_url(void)
{
    return getenv("CORDON_TEST_DATABASE");
}

/* Runs SQL on the database, behind the store's back. */
static inline void bench_sql(const struct bench *bench, const char *sql)
{
    sqlite3 *db;

    if (bench_url() != NULL) {
        const char *const psql[] = {
            "psql",      "-Xq",
            "-c",        "SET search_path = cordon; SET client_min_messages = warning",
            "-c",        sql,
            bench_url(), NULL};
        pid_t child;
        int status;

        ck_assert_int_eq(posix_spawnp(&child, "psql", NULL, NULL, (char *const *)psql, environ), 0);
        ck_assert(waitpid(child, &status, 0) == child && status == 0);
        return;
    }
    ck_assert_int_eq(sqlite3_open(bench->database.data, &db), SQLITE_OK);
    ck_assert_msg(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
}

static inline void bench_start(struct bench *bench)
{
    struct fault fault = {0};

    bench->workers = workers_start((struct workers_plan){bench->place, STORE_WRITE, 1, 0}, &fault);
    ck_assert_msg(bench->workers != NULL, "%s", fault.detail);
    bench->writer = writer_new(bench->workers);
    bench->reader = store_open(bench->place, STORE_READ, &fault);
    ck_assert_msg(bench->reader != NULL, "%s", fault.detail);
}

static inline void bench_stop(struct bench *bench)
{
    store_close(bench->reader);
    writer_free(bench->writer);
    workers_stop(bench->workers);
    bench->reader = NULL;
    bench->writer = NULL;
    bench->workers = NULL;
}

static inline void bench_open(struct bench *bench)
{
    *bench = (struct bench){.folder = P_tmpdir "/cordon-test-XXXXXX"};
    ck_assert_ptr_nonnull(mkdtemp(bench->folder));
    buf_printf(&bench->database, "%s/cordon.db", bench->folder);
    bench->place = bench_url() != NULL ? bench_url() : bench->folder;
    if (bench_url() != NULL)
        bench_sql(bench, "DROP SCHEMA IF EXISTS cordon CASCADE");
    bench_start(bench);
}

static inline int remove_file(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static inline void bench_close(struct bench *bench)
{
    bench_stop(bench);
    buf_free(&bench->database);
    ck_assert_int_eq(nftw(bench->folder, remove_file, 4, FTW_DEPTH | FTW_PHYS), 0);
}

/* Waits for the commit that is under way, and tells its waiters. */
static inline void bench_collect(struct bench *bench)
{
    ck_assert(workers_busy(bench->workers));
    ck_assert_int_eq(poll(&(struct pollfd){workers_fd(bench->workers), POLLIN, 0}, 1, -1), 1);
    workers_collect(bench->workers);
}

/* Commits until nothing is queued, and counts the commits. */
static inline int bench_commit(struct bench *bench)
{
    int commits = 0;

    for (writer_flush(bench->writer); writer_busy(bench->writer); commits++) {
        bench_collect(bench);
        writer_flush(bench->writer);
    }
    return commits;
}

static inline struct run_row bench_row(struct bench *bench, const char *name)
{
    struct fault fault = {0};
    struct run_row row;

    ck_assert_msg(store_find_run(bench->reader, name, &row, &fault), "%s", fault.detail);
    return row;
}

static inline void append(struct journal *journal, struct entry entry)
{
    const struct shaped_entry *shaped;
    struct finding finding;

    ck_assert_msg(journal_append(journal, &entry, NULL, &shaped, &finding) == RULE_NONE, "%s",
                  finding.detail);
}

static inline void deliver(struct journal *journal, uint32_t sender, uint32_t receiver)
{
    bool in_force = graph_has(walk_graph(journal->walk), (struct edge){sender, receiver});

    append(journal, (struct entry){.event = EVENT_DELIVERY,
                                   .sender = sender,
                                   .receiver = receiver,
                                   .edge_in_force = in_force,
                                   .dropped = !in_force});
}

/* Queues a new run, with its topology entry. `claims` is a JSON object. */
static inline void bench_create(struct bench *bench, struct journal *journal, const char *run_id,
                                const char *claims)
{
    struct edge ring[] = {{ANN, BOB}, {BOB, CAT}, {CAT, ANN}};
    struct buf header = {0};
    struct finding finding;

    buf_printf(&header,
               "{\"agents\":[\"ann\",\"bob\",\"cat\"],\"claims\":%s,\"contractId\":\"%s\","
               "\"enforcement\":\"enforced\",\"messageFields\":[\"body\"],\"runId\":\"%s\"}",
               claims, JOURNAL_CONTRACT_ID, run_id);
    *journal = (struct journal){.queue.writer = bench->writer};
    ck_assert_msg(journal_init(journal, header.data, header.len, &finding) == RULE_NONE, "%s",
                  finding.detail);
    snprintf(journal->queue.row.run_id, sizeof journal->queue.row.run_id, "%s", run_id);
    queue_put(&journal->queue, (struct fact_key){.kind = FACT_HEADER}, &header);
    append(journal, (struct entry){.event = EVENT_TOPOLOGY, .edges = GRAPH(ring)});
}

static inline bool skip_entry(void *context, const struct shaped_entry *shaped, struct fault *fault)
{
    (void)context;
    (void)shaped;
    (void)fault;
    return true;
}

/* Loads a stored run by replay, ready to be written to. */
static inline void bench_load(struct bench *bench, struct journal *journal, const char *name)
{
    struct run_row row = bench_row(bench, name);
    struct fault fault = {0};

    *journal = (struct journal){.queue.writer = bench->writer};
    ck_assert_msg(replay_begin(journal, bench->reader, &row, row.entries, &fault) &&
                      replay_entries(journal, bench->reader, row.entries, skip_entry, NULL, &fault),
                  "%s", fault.detail);
}

#endif
