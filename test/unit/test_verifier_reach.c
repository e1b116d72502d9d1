/* Following one agent's reach, and finding the agent that reached the most others. */
#include "test/unit/run_tests.h"
#include "verifier/rules/reach.h"

enum {
    AGENTS = 130 /* More than two words of bits. */
};

static const struct {
    int64_t from_seq;
    struct edge sent[3]; /* As entries 1 to 3. */
    int64_t dropped_seq;
    uint32_t widest;
} stories[] = {
    {0, {{129, 64}, {64, 63}, {63, 1}}, 0, 129}, /* Reach passes along a chain, */
    {0, {{63, 1}, {63, 2}, {129, 63}}, 0, 63},   /* but not back in time, */
    {0, {{129, 64}, {64, 63}, {63, 1}}, 1, 64},  /* nor through a drop, */
    {3, {{129, 64}, {64, 63}, {63, 1}}, 0, 63},  /* nor from before the start. */
    {0, {{9, 1}, {9, 1}, {7, 2}}, 0, 7}, /* A repeat adds nothing; a tie goes to the first. */
    {4, {{9, 1}, {9, 2}, {9, 3}}, 0, 0},
};

static const struct header header = {.agents.count = AGENTS};

static struct entry delivery(int64_t seq, struct edge edge)
{
    return (struct entry){
        .seq = seq, .event = EVENT_DELIVERY, .sender = edge.from, .receiver = edge.to};
}

START_TEST(the_widest_reach_is_found)
{
    struct reach *reach = reach_new(&header, REACH_OF_ALL, stories[_i].from_seq);

    for (int64_t seq = 1; seq <= 3; seq++) {
        struct entry entry = delivery(seq, stories[_i].sent[seq - 1]);

        entry.dropped = seq == stories[_i].dropped_seq;
        ck_assert(reach_feed(reach, &entry));
    }
    ck_assert(reach_feed(reach, &(struct entry){.seq = 4, .event = EVENT_REFUSAL, .sender = 5}));
    ck_assert_uint_eq(reach_widest(reach), stories[_i].widest);
    reach_free(reach);
}
END_TEST

/* Agent 7 tells 129, which writes what 64 reads. Agent 5 overwrites that before 1 and 2 read it. */
static struct reach *reach_through_a_store(uint32_t subject)
{
    const struct entry entries[] = {
        delivery(1, (struct edge){7, 129}),
        {.seq = 2, .event = EVENT_WRITE, .agent = 129},
        {.seq = 3, .event = EVENT_STORE_READ, .agent = 64},
        delivery(4, (struct edge){64, 3}),
        {.seq = 5, .event = EVENT_WRITE, .agent = 5},
        {.seq = 6, .event = EVENT_STORE_READ, .agent = 1},
        {.seq = 7, .event = EVENT_STORE_READ, .agent = 2},
    };
    struct reach *reach = reach_new(&header, subject, 0);

    for (size_t i = 0; i < COUNT_OF(entries); i++)
        ck_assert(reach_feed(reach, &entries[i]));
    return reach;
}

START_TEST(one_subject_and_all_follow_a_store_alike)
{
    struct reach *all = reach_through_a_store(REACH_OF_ALL), *one = reach_through_a_store(7);
    struct hop path[2];

    ck_assert_uint_eq(reach_widest(all), 7);
    ck_assert_uint_eq(reach_receipt(one, &(struct digest){0}, 8).agent_count, 3);
    ck_assert_uint_eq(reach_path(one, 3, path, COUNT_OF(path)), 2);
    ck_assert(path[0].from == 129 && path[0].depth == 2 && path[0].write_seq == 2);
    ck_assert(path[1].to == 3 && path[1].depth == 3 && path[1].seq == 4);
    reach_free(all);
    reach_free(one);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(the_widest_reach_is_found, stories),
                     ONCE(one_subject_and_all_follow_a_store_alike));
}
