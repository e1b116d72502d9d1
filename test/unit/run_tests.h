/* The main function of a Check program that is one list of tests. */
#ifndef CORDON_TEST_UNIT_RUN_TESTS_H
#define CORDON_TEST_UNIT_RUN_TESTS_H

#include "verifier/base/base.h"

#include <check.h>
#include <stdlib.h>

struct listed_test {
    const TTest *test;
    size_t rows; /* It runs once for each _i below this. */
};

#define ONCE(test) ((struct listed_test){(test), 1})
#define EACH(test, table) ((struct listed_test){(test), COUNT_OF(table)})
#define RUN_TESTS(...) run_tests(__FILE__, (struct listed_test[]){__VA_ARGS__, {0}})

static inline int run_tests(const char *name, const struct listed_test *tests)
{
    Suite *suite = suite_create(name);
    TCase *all = tcase_create("all");
    SRunner *runner = srunner_create(suite);
    int failed;

    tcase_set_timeout(all, 60);
    for (; tests->test != NULL; tests++)
        tcase_add_loop_test(all, tests->test, 0, (int)tests->rows);
    suite_add_tcase(suite, all);
    srunner_run_all(runner, CK_ENV);
    failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
