/* Finding the agent whose messages reached the most others. */
#include "journal/export/spread.h"
#include "test/unit/run_tests.h"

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

START_TEST(the_widest_reach_is_found)
{
    struct spread *spread = spread_new(AGENTS, stories[_i].from_seq);

    for (int64_t seq = 1; seq <= 3; seq++)
        spread_feed(spread, &(struct entry){.seq = seq,
                                            .event = EVENT_DELIVERY,
                                            .sender = stories[_i].sent[seq - 1].from,
                                            .receiver = stories[_i].sent[seq - 1].to,
                                            .dropped = seq == stories[_i].dropped_seq});
    spread_feed(spread, &(struct entry){.seq = 4, .event = EVENT_REFUSAL, .sender = 5});
    ck_assert_uint_eq(spread_widest(spread), stories[_i].widest);
    free(spread);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(the_widest_reach_is_found, stories));
}
