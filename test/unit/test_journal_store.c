/* The store: what survives a restart, and which databases it refuses. */
#include "test/unit/journal_bench.h"

#include <inttypes.h>
#include <unistd.h>

static struct bench bench;
static struct journal run;

static void begin(void)
{
    bench_open(&bench);
    bench_create(&bench, &run, "run", "{}");
    bench_commit(&bench);
}

static void end(void)
{
    journal_free(&run);
    bench_close(&bench);
}

START_TEST(a_run_goes_on_after_a_restart)
{
    struct digest head;

    begin();
    for (int i = 0; i < 2100; i++) /* More than two pages of a replay. */
        deliver(&run, ANN, i % 2 == 0 ? BOB : CAT);
    bench_commit(&bench);
    head = *walk_head(run.walk);
    journal_free(&run);
    bench_stop(&bench);

    bench_start(&bench);
    bench_load(&bench, &run, "run");
    ck_assert_int_eq(walk_count(run.walk), 2101);
    ck_assert(digest_equal(walk_head(run.walk), &head));
    deliver(&run, BOB, CAT);
    journal_seal(&run, NULL, -1);
    bench_commit(&bench);
    ck_assert_int_eq(bench_row(&bench, "run").entries, 2102);
    ck_assert(bench_row(&bench, "run").sealed);
    end();
}
END_TEST

START_TEST(an_entry_that_the_rules_deny_changes_nothing)
{
    struct entry entry = {.event = EVENT_DELIVERY, .sender = ANN, .receiver = CAT};
    const struct shaped_entry *shaped;
    struct finding finding;

    begin();
    ck_assert_int_eq(journal_append(&run, &entry, NULL, &shaped, &finding),
                     RULE_DELIVERED_OVER_ABSENT_EDGE);
    entry.dropped = true;
    ck_assert_int_eq(journal_check(&run, &entry, &shaped, &finding), RULE_NONE);
    ck_assert_int_eq(walk_count(run.walk), 1);
    ck_assert(!queue_busy(&run.queue));
    end();
}
END_TEST

START_TEST(time_does_not_follow_the_clock_back)
{
    const int64_t year_2500 = 16725225600;

    begin();
    append(&run, (struct entry){.event = EVENT_DELIVERY, .at = year_2500, .dropped = true});
    deliver(&run, ANN, BOB);
    ck_assert_int_eq(walk_time(run.walk), year_2500);
    bench_commit(&bench);
    end();
}
END_TEST

static void put(const char *kind, const char *name, int64_t number, const char *bytes, size_t len)
{
    struct buf value = {0};

    buf_add(&value, bytes, len);
    queue_put(&run.queue, (struct fact_key){kind, name, number}, &value);
}

static bool list_fact(void *context, const struct fact *fact, struct fault *fault)
{
    (void)fault;
    buf_printf(context, "%s%" PRId64 "=%s ", fact->key.name, fact->key.number, fact->value);
    return true;
}

static void expect_facts(struct fact_key query, const char *expected)
{
    struct buf found = {0};
    struct fault fault = {0};

    bench_commit(&bench);
    ck_assert(store_read_facts(bench.reader, run.queue.row.key, query, list_fact, &found, &fault));
    ck_assert_str_eq(buf_text(&found), expected);
    buf_free(&found);
}

START_TEST(facts_are_replaced_selected_and_erased)
{
    const struct fact_key letters = {.kind = FACT_INBOX_MESSAGE};

    begin();
    put(FACT_INBOX_MESSAGE, "b", 10, "old", 3);
    put(FACT_INBOX_MESSAGE, "b", 9, "", 0);
    put(FACT_INBOX_MESSAGE, "a", 11, "x", 1);
    put(FACT_INBOX_MESSAGE, "b", 10, "new", 3);
    put(FACT_NOTE, NULL, 0, "note", 4);
    expect_facts(letters, "a11=x b9= b10=new ");
    expect_facts((struct fact_key){FACT_INBOX_MESSAGE, "b", FACT_ANY_NUMBER}, "b9= b10=new ");
    expect_facts((struct fact_key){FACT_INBOX_MESSAGE, "b", 9}, "b9= ");
    queue_erase(&run.queue, (struct fact_key){FACT_INBOX_MESSAGE, "b", 9});
    expect_facts(letters, "a11=x b10=new ");
    expect_facts((struct fact_key){.kind = FACT_NOTE}, "0=note ");
    end();
}
END_TEST

START_TEST(a_value_keeps_every_byte_and_a_token_is_found)
{
    static const char body[] = "\xFF\xFE\0binary\0";
    struct buf value = {0};
    struct fault fault = {0};
    struct run_row holder;

    begin();
    put(FACT_INBOX_BODY, "letter", 1, body, sizeof body);
    put(FACT_TOKEN, "token", 0, "{}", 2);
    bench_commit(&bench);
    ck_assert(store_read_value(bench.reader, run.queue.row.key,
                               (struct fact_key){FACT_INBOX_BODY, "letter", 1}, &value, &fault));
    ck_assert_uint_eq(value.len, sizeof body);
    ck_assert_mem_eq(value.data, body, sizeof body);
    ck_assert(store_find_token(bench.reader, "token", &holder, &fault) && holder.key != 0);
    ck_assert(store_find_token(bench.reader, "letter", &holder, &fault) && holder.key == 0);
    buf_free(&value);
    end();
}
END_TEST

static void expect_refusal(enum store_mode mode, const char *cause)
{
    struct fault fault = {0};

    ck_assert_ptr_null(store_open(bench.folder, mode, &fault));
    ck_assert_msg(strstr(fault.detail, cause) != NULL, "%s", fault.detail);
}

START_TEST(a_second_writer_is_refused_while_the_first_lives)
{
    begin();
    expect_refusal(STORE_WRITE, "in use by another cordon server");
    deliver(&run, ANN, BOB);
    bench_commit(&bench);
    bench_stop(&bench);
    bench_start(&bench);
    ck_assert_int_eq(bench_row(&bench, "run").entries, 2);
    end();
}
END_TEST

static struct digest database_digest(void)
{
    static char bytes[1 << 20];
    FILE *file = fopen(bench.database.data, "rb");
    size_t len;

    ck_assert_ptr_nonnull(file);
    len = fread(bytes, 1, sizeof bytes, file);
    ck_assert(len > 0 && feof(file));
    fclose(file);
    return digest_of(bytes, len);
}

static const bool left_in_the_log[] = {false, true};

START_TEST(a_newer_database_is_refused_untouched)
{
    struct digest before;
    struct digest after;
    sqlite3 *newer;

    begin();
    bench_stop(&bench);
    ck_assert_int_eq(sqlite3_open(bench.database.data, &newer), SQLITE_OK);
    sqlite3_db_config(newer, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, left_in_the_log[_i], NULL);
    ck_assert_int_eq(sqlite3_exec(newer, "PRAGMA user_version = 999", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(newer);

    before = database_digest();
    expect_refusal(STORE_WRITE, "newer version");
    expect_refusal(STORE_READ, "newer version");
    after = database_digest();
    ck_assert(digest_equal(&before, &after));
    end();
}
END_TEST

START_TEST(a_reader_makes_no_database)
{
    begin();
    bench_stop(&bench);
    ck_assert_int_eq(unlink(bench.database.data), 0);
    expect_refusal(STORE_READ, "No such file");
    ck_assert_int_ne(access(bench.database.data, F_OK), 0);
    end();
}
END_TEST

int main(void)
{
    return RUN_TESTS(
        ONCE(a_run_goes_on_after_a_restart), ONCE(an_entry_that_the_rules_deny_changes_nothing),
        ONCE(time_does_not_follow_the_clock_back), ONCE(facts_are_replaced_selected_and_erased),
        ONCE(a_value_keeps_every_byte_and_a_token_is_found),
        ON_SQLITE(ONCE(a_second_writer_is_refused_while_the_first_lives)),
        ON_SQLITE(EACH(a_newer_database_is_refused_untouched, left_in_the_log)),
        ON_SQLITE(ONCE(a_reader_makes_no_database)));
}
