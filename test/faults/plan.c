/* Which step goes wrong. The test and this process both map the file that CORDON_TEST_FAULTS names,
 * so the test can change the plan at any time, and read the count after a kill. */
#include "test/faults/faults.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct plan {
    _Atomic int64_t mishap;
    _Atomic int64_t first; /* It befalls the steps from first to last, counted from 1. */
    _Atomic int64_t last;
    _Atomic int64_t steps;
    _Atomic int64_t skipped_seconds;
} * plan;

__attribute__((constructor)) static void plan_open(void)
{
    const char *path = getenv("CORDON_TEST_FAULTS");
    int file;

    if (path == NULL)
        return;
    file = open(path, O_RDWR | O_CLOEXEC);
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file < 0 || plan == MAP_FAILED) {
        perror(path);
        abort();
    }
    close(file);
    memory_install(); /* SQLite takes an allocator only before its first use. */
    disk_install();
}

static bool is_due(void)
{
    int64_t step = ++plan->steps;

    return step >= plan->first && step <= plan->last;
}

enum mishap plan_disk_step(void)
{
    enum mishap mishap;

    while ((mishap = (enum mishap)plan->mishap) == MISHAP_STALL)
        usleep(1000);
    return mishap != MISHAP_NONE && mishap != MISHAP_NO_MEMORY && is_due() ? mishap : MISHAP_NONE;
}

long plan_skipped_seconds(void)
{
    return plan != NULL ? plan->skipped_seconds : 0;
}

bool plan_allocation_fails(void)
{
    return plan != NULL && plan->mishap == MISHAP_NO_MEMORY && is_due();
}
