/* The heap of timers, against a search of them all. */
#include "proxy/http/timers.h"
#include "test/unit/run_tests.h"

enum {
    TIMERS = 300,
    STEPS = 20000,
};

static const struct timer *soonest(const struct timer *timers)
{
    const struct timer *best = NULL;

    for (const struct timer *each = timers; each < timers + TIMERS; each++) {
        if (each->running && (best == NULL || each->due < best->due ||
                              (each->due == best->due && each->order < best->order)))
            best = each;
    }
    return best;
}

START_TEST(the_first_timer_is_always_the_soonest)
{
    static struct timer timers[TIMERS];
    unsigned seed = 1;
    int wrong = 0;

    for (int step = 0; step < STEPS; step++) {
        struct timer *timer = &timers[rand_r(&seed) % TIMERS];
        const int choice = rand_r(&seed) % 5;

        timer_stop(choice == 0 && timers_first() != NULL ? timers_first() : timer);
        if (choice > 1)
            timers_add(timer, rand_r(&seed) % 50);
        wrong += timers_first() != soonest(timers);
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

int main(void)
{
    return RUN_TESTS(ONCE(the_first_timer_is_always_the_soonest));
}
