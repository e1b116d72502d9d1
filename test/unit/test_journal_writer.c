/* Group commit, and what becomes of a run whose commit is lost. */
#include "test/unit/journal_bench.h"

static struct bench bench;
static struct journal run;
static struct journal other;
static struct buf heard; /* Each waiter's name as it is called, then + for committed or -. */

struct listener {
    struct waiter waiter;
    char name;
};

static void hear(struct waiter *waiter, bool committed)
{
    buf_printf(&heard, "%c%c", CONTAINER_OF(waiter, struct listener, waiter)->name,
               committed ? '+' : '-');
}

static void wait_with(struct journal *journal, char name, void (*done)(struct waiter *, bool))
{
    static struct listener listeners['z' + 1];

    listeners[(int)name] = (struct listener){{.done = done}, name};
    queue_sync(&journal->queue, &listeners[(int)name].waiter);
}

static void send_and_wait(struct journal *journal, char name)
{
    deliver(journal, ANN, BOB);
    wait_with(journal, name, hear);
}

static void begin(void)
{
    bench_open(&bench);
    bench_create(&bench, &run, "run", "{}");
    bench_create(&bench, &other, "other", "{}");
    bench_commit(&bench);
}

static void end(void)
{
    ck_assert(!queue_busy(&run.queue) && !queue_busy(&other.queue));
    journal_free(&run);
    journal_free(&other);
    buf_free(&heard);
    bench_close(&bench);
}

START_TEST(all_that_is_queued_commits_together)
{
    begin();
    send_and_wait(&run, 'a');
    send_and_wait(&run, 'b');
    send_and_wait(&other, 'c');
    ck_assert_str_eq(buf_text(&heard), "");
    ck_assert_int_eq(run.queue.committed.entries, 1);
    ck_assert_int_eq(bench_row(&bench, "run").entries, 1);

    ck_assert_int_eq(bench_commit(&bench), 1);
    ck_assert_str_eq(buf_text(&heard), "a+b+c+");
    ck_assert_int_eq(run.queue.committed.entries, 3);
    ck_assert_int_eq(bench_row(&bench, "run").entries, 3);
    ck_assert_int_eq(bench_row(&bench, "other").entries, 2);

    wait_with(&run, 'd', hear);
    ck_assert_str_eq(buf_text(&heard), "a+b+c+d+");
    end();
}
END_TEST

START_TEST(a_write_during_a_commit_waits_for_the_next)
{
    begin();
    journal_free(&run);
    bench_create(&bench, &run, "new", "{}");
    writer_flush(bench.writer);
    wait_with(&run, 'a', hear);
    send_and_wait(&run, 'b');
    writer_flush(bench.writer);

    bench_collect(&bench);
    ck_assert_str_eq(buf_text(&heard), "a+");
    ck_assert_int_eq(bench_row(&bench, "new").entries, 1);
    ck_assert_int_eq(bench_commit(&bench), 1);
    ck_assert_str_eq(buf_text(&heard), "a+b+");
    ck_assert_int_eq(bench_row(&bench, "new").entries, 2);
    end();
}
END_TEST

static void hear_and_flush_more(struct waiter *waiter, bool committed)
{
    hear(waiter, committed);
    send_and_wait(&other, 'z');
    writer_flush(bench.writer);
}

START_TEST(a_flush_from_a_waiter_is_not_taken_for_committed)
{
    begin();
    deliver(&run, ANN, BOB);
    wait_with(&run, 'a', hear_and_flush_more);
    writer_flush(bench.writer);
    bench_collect(&bench);
    ck_assert_str_eq(buf_text(&heard), "a+");
    bench_commit(&bench);
    ck_assert_str_eq(buf_text(&heard), "a+z+");
    ck_assert_int_eq(bench_row(&bench, "other").entries, 2);
    end();
}
END_TEST

START_TEST(a_flush_from_a_failed_waiter_commits_once)
{
    begin();
    deliver(&run, ANN, BOB);
    wait_with(&run, 'a', hear_and_flush_more);
    queue_break(&run.queue);
    ck_assert_int_eq(bench_commit(&bench), 1);
    ck_assert(!workers_busy(bench.workers));
    ck_assert_str_eq(buf_text(&heard), "a-z+");
    ck_assert_int_eq(bench_row(&bench, "run").entries, 1);
    end();
}
END_TEST

START_TEST(two_writers_cannot_fork_a_chain)
{
    struct journal rival;

    begin();
    bench_load(&bench, &rival, "run");
    send_and_wait(&run, 'a');
    deliver(&rival, BOB, CAT);
    wait_with(&rival, 'b', hear);
    send_and_wait(&other, 'c');
    bench_commit(&bench);
    ck_assert_str_eq(buf_text(&heard), "a+b-c+");
    ck_assert(rival.queue.broken && rival.queue.conflict && !run.queue.broken);

    journal_free(&rival);
    bench_load(&bench, &rival, "run");
    ck_assert(digest_equal(walk_head(rival.walk), walk_head(run.walk)));
    journal_free(&rival);
    end();
}
END_TEST

START_TEST(a_commit_under_an_old_epoch_is_refused)
{
    begin();
    bench_sql(&bench, "UPDATE runs SET epoch = epoch + 1 WHERE run_id = 'run'");
    send_and_wait(&run, 'a');
    bench_commit(&bench);
    ck_assert_str_eq(buf_text(&heard), "a-");
    ck_assert(run.queue.conflict);
    ck_assert_int_eq(bench_row(&bench, "run").entries, 1);
    end();
}
END_TEST

static const struct {
    const char *run_id;
    const char *alias;
} clashes[] = {{"first", ""}, {"nick", ""}, {"second", "first"}, {"second", "nick"}};

START_TEST(ids_and_aliases_share_one_name_space)
{
    struct journal first;
    struct journal second;

    begin();
    bench_create(&bench, &first, "first", "{}");
    snprintf(first.queue.row.alias, RUN_NAME_MAX, "nick");
    bench_create(&bench, &second, clashes[_i].run_id, "{}");
    snprintf(second.queue.row.alias, RUN_NAME_MAX, "%s", clashes[_i].alias);
    bench_commit(&bench);
    ck_assert(!first.queue.broken && second.queue.conflict);

    struct run_row row = bench_row(&bench, "nick");
    ck_assert_str_eq(row.run_id, "first");
    ck_assert_str_eq(row.alias, "nick");
    journal_free(&first);
    journal_free(&second);
    end();
}
END_TEST

START_TEST(an_alias_equal_to_the_id_harms_no_other_run)
{
    struct journal same;

    begin();
    bench_create(&bench, &same, "same", "{}");
    snprintf(same.queue.row.alias, RUN_NAME_MAX, "same");
    wait_with(&same, 'a', hear);
    send_and_wait(&run, 'b');
    bench_commit(&bench);
    ck_assert_str_eq(buf_text(&heard), "a+b+");
    journal_free(&same);
    end();
}
END_TEST

START_TEST(a_lost_commit_breaks_every_queue_in_it)
{
    begin();
    bench_sql(&bench, "CREATE TRIGGER fail BEFORE INSERT ON entries WHEN new.run = 2"
                      " BEGIN SELECT RAISE(ABORT, 'no room'); END");
    send_and_wait(&run, 'a');
    send_and_wait(&other, 'b');
    writer_flush(bench.writer);
    send_and_wait(&run, 'c');
    bench_collect(&bench);
    bench_sql(&bench, "DROP TRIGGER fail");
    ck_assert_int_eq(bench_commit(&bench), 0);
    send_and_wait(&run, 'd');
    ck_assert_str_eq(buf_text(&heard), "a-b-c-d-");
    ck_assert(run.queue.broken && other.queue.broken && !run.queue.conflict);
    ck_assert_int_eq(run.queue.committed.entries, 1);

    journal_free(&run);
    bench_load(&bench, &run, "run");
    ck_assert_int_eq(walk_count(run.walk), 1);
    send_and_wait(&run, 'e');
    bench_commit(&bench);
    ck_assert_str_eq(buf_text(&heard), "a-b-c-d-e+");
    end();
}
END_TEST

START_TEST(a_break_during_a_commit_fails_only_what_came_after)
{
    begin();
    send_and_wait(&run, 'a');
    writer_flush(bench.writer);
    queue_break(&run.queue);
    send_and_wait(&run, 'b');
    bench_commit(&bench);
    ck_assert_str_eq(buf_text(&heard), "a+b-");
    ck_assert_int_eq(bench_row(&bench, "run").entries, 2);
    end();
}
END_TEST

static void queue_bytes(struct journal *journal, size_t len)
{
    static const char bytes[2 << 20];

    queue_write(&journal->queue,
                &(struct write){WRITE_FACT, {{FACT_PROBE, "", 0}, bytes, len}, NULL});
}

static const char *after_one_commit(void)
{
    buf_clear(&heard);
    writer_flush(bench.writer);
    bench_collect(&bench);
    return buf_text(&heard);
}

static const struct {
    size_t writes, bytes;
} half_shares[] = {{1, 600000}, {1, 2 << 20}, {1100, 1}};

static void queue_half_share(struct journal *journal, int row)
{
    for (size_t i = 0; i < half_shares[row].writes; i++)
        queue_bytes(journal, half_shares[row].bytes);
}

START_TEST(a_commit_is_bounded_and_takes_the_oldest_run_first)
{
    begin();
    queue_half_share(&run, _i);
    wait_with(&run, 'a', hear);
    queue_half_share(&other, _i);
    wait_with(&other, 'b', hear);
    ck_assert_str_eq(after_one_commit(), "a+");
    queue_half_share(&run, _i);
    wait_with(&run, 'c', hear);
    ck_assert_str_eq(after_one_commit(), "b+");
    ck_assert_str_eq(after_one_commit(), "c+");
    end();
}
END_TEST

START_TEST(an_urgent_run_goes_first_and_starves_no_other)
{
    begin();
    queue_bytes(&other, 2 << 20);
    wait_with(&other, 'a', hear);
    send_and_wait(&run, 'b');
    queue_hurry(&run.queue);
    ck_assert_str_eq(after_one_commit(), "b+");
    send_and_wait(&run, 'c');
    queue_hurry(&run.queue);
    ck_assert_str_eq(after_one_commit(), "c+a+");
    end();
}
END_TEST

static const struct {
    bool sealed, successor;
} hurried[] = {{false, false}, {true, false}, {false, true}};

START_TEST(the_runs_of_a_rollover_commit_together_whatever_their_size)
{
    struct write_queue next = {.row.run_id = "next"};
    struct listener listener = {{.done = hear}, 'n'};

    begin();
    next.writer = bench.writer;
    next.row.predecessor = run.queue.row.key;
    queue_bytes(&run, 2 << 20);
    wait_with(&run, 'a', hear);
    send_and_wait(&other, 'b');
    queue_erase(&next, (struct fact_key){.kind = FACT_PROBE});
    queue_sync(&next, &listener.waiter);
    if (hurried[_i].sealed || hurried[_i].successor)
        queue_hurry(hurried[_i].sealed ? &run.queue : &next);
    ck_assert_str_eq(after_one_commit(), "a+n+");
    ck_assert_str_eq(after_one_commit(), "b+");
    end();
}
END_TEST

static void hear_and_fill(struct waiter *waiter, bool committed)
{
    hear(waiter, committed);
    ck_assert(!queue_is_full(&run.queue));
    queue_bytes(&run, 600000);
}

START_TEST(a_full_queue_lets_its_waiters_in_by_turns)
{
    struct listener crowd[5];

    begin();
    queue_half_share(&run, _i);
    queue_half_share(&run, _i);
    ck_assert(queue_is_full(&run.queue) && !queue_is_full(&other.queue));
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        crowd[i] = (struct listener){{.done = hear_and_fill}, (char)('a' + i)};
        queue_await_room(&run.queue, &crowd[i].waiter);
    }
    ck_assert_str_eq(after_one_commit(), "a+b+");
    ck_assert_str_eq(after_one_commit(), "c+d+");
    queue_break(&run.queue);
    bench_commit(&bench);
    ck_assert_str_eq(buf_text(&heard), "c+d+e-");
    end();
}
END_TEST

int main(void)
{
    return RUN_TESTS(
        ONCE(all_that_is_queued_commits_together), ONCE(a_write_during_a_commit_waits_for_the_next),
        ONCE(a_flush_from_a_waiter_is_not_taken_for_committed),
        ONCE(a_flush_from_a_failed_waiter_commits_once), ONCE(two_writers_cannot_fork_a_chain),
        ONCE(a_commit_under_an_old_epoch_is_refused),
        EACH(ids_and_aliases_share_one_name_space, clashes),
        ONCE(an_alias_equal_to_the_id_harms_no_other_run),
        ON_SQLITE(ONCE(a_lost_commit_breaks_every_queue_in_it)),
        EACH(a_commit_is_bounded_and_takes_the_oldest_run_first, half_shares),
        ONCE(an_urgent_run_goes_first_and_starves_no_other),
        EACH(the_runs_of_a_rollover_commit_together_whatever_their_size, hurried),
        EACH(a_full_queue_lets_its_waiters_in_by_turns, half_shares),
        ONCE(a_break_during_a_commit_fails_only_what_came_after));
}
