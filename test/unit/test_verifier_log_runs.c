/* A log with more runs than fit in memory is listed whole and in order. */
#include "test/unit/run_tests.h"

#include "verifier/evidence/log_runs.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RUNS = 101
};

static void expect_next(void *context, const struct run_in_log *run)
{
    unsigned *next = context;
    char id[16];

    (void)snprintf(id, sizeof id, "r%03u", *next / 2);
    ck_assert_str_eq(run->id, id);
    ck_assert_uint_eq(run->use, *next % 2 + 1);
    ck_assert_uint_eq(run->entries, *next + LEAF_DELETED);
    ck_assert(run->starts == 1 && run->sealed && run->deleted);
    ++*next;
}

static void write_log(struct buf *out, const struct key *key)
{
    static const enum leaf_event events[] = {LEAF_MADE, LEAF_DELETED, LEAF_SEALED};
    struct merkle_log tree = {0};

    for (size_t i = 0; i < COUNT_OF(events) * RUNS; i++) {
        const size_t run = i * 37 % RUNS, start = out->len;
        struct leaf leaf = {events[i / RUNS], .use = run % 2 + 1,
                            .entries = run + events[i / RUNS]};

        (void)snprintf(leaf.run_id, sizeof leaf.run_id, "r%03zu", run / 2);
        leaf_write(out, &leaf);
        merkle_log_add(&tree, out->data + start, out->len - start);
        buf_add_text(out, "\n");
    }
    const struct digest root = merkle_log_root(&tree);

    buf_add_text(out, "\n");
    ck_assert(note_write(out, LOG_ORIGIN_PREFIX "0123456789abcdef0123456789abcdef", tree.size,
                         &root, key));
}

START_TEST(any_room_gives_the_same_list)
{
    static const size_t rooms[] = {4, 7, RUNS, 1000};
    char path[] = "/tmp/cordon-log-XXXXXX";
    const int file = mkstemp(path);
    struct key key = {0};
    struct log_file log = {path, {&key, .count = 1}, .demands = &(struct demands){0}};
    struct finding finding;
    struct buf text = {0};
    unsigned next = 0;

    ck_assert(key_make(&key));
    write_log(&text, &key);
    ck_assert_int_eq(write(file, text.data, text.len), (ssize_t)text.len);
    ck_assert(log_runs_visit(&log, rooms[_i], expect_next, &next, &finding));
    ck_assert_uint_eq(next, RUNS);
    close(file);
    unlink(path);
    buf_free(&text);
    key_free(&key);
}
END_TEST

int main(void)
{
    return RUN_TESTS({any_room_gives_the_same_list, 4});
}
