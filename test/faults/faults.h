/* What the parts of cordon-faulty share. */
#ifndef CORDON_TEST_FAULTS_H
#define CORDON_TEST_FAULTS_H

#include <stdbool.h>

/* The linker sends our calls of `name` to wrap_name, and real_name is the library's own. */
#define WRAPPED(type, name, parameters)                                                            \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type wrap_##name parameters __asm__("__wrap_" #name)

/* In the order of KINDS in test/scenario/harness/faults.py. */
enum mishap {
    MISHAP_NONE,
    MISHAP_IO_ERROR,
    MISHAP_DISK_FULL,
    MISHAP_KILL,       /* The process dies, and all that it wrote reaches the disk. */
    MISHAP_POWER_CUT,  /* It dies, and no write since each file's last sync does. */
    MISHAP_TORN_CUT,   /* It dies, and every second one of those does. */
    MISHAP_FALSE_SYNC, /* A sync succeeds and saves nothing. */
    MISHAP_NO_MEMORY,
    MISHAP_STALL, /* The disk does not answer until the plan changes. */
};

/* Each counts one step of its sort, and says what befalls that step. */
enum mishap plan_disk_step(void);
bool plan_allocation_fails(void);

/* How far the monotonic clock is ahead of the real one. */
long plan_skipped_seconds(void);

void disk_install(void);
void memory_install(void);

#endif
