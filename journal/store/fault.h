/* Why a call into the journal layer failed. */
#ifndef CORDON_JOURNAL_STORE_FAULT_H
#define CORDON_JOURNAL_STORE_FAULT_H

#include "verifier/base/base.h"

enum fault_kind {
    FAULT_NONE,
    FAULT_NOT_FOUND,   /* No such run. */
    FAULT_BAD_RECEIPT, /* A subject or fromSeq that the journal does not have. */
    FAULT_BAD_RANGE,   /* More entries than the journal has. */
    FAULT_DAMAGED,     /* What is stored is not what was written. */
    FAULT_UNAVAILABLE, /* The disk, the database or memory failed: worth another try. */
    FAULT_ELSEWHERE,   /* The run is not this node's. */
};

/* Starts zeroed, and keeps the first fault that it is given. */
struct fault {
    enum fault_kind kind;
    char detail[600];
};

void fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Sets the fault and is false, for `return FAULT(...)`. */
#define FAULT(fault, ...) (fault_set(fault, __VA_ARGS__), false)
#define FAULT_NO_MEMORY(fault) FAULT(fault, FAULT_UNAVAILABLE, "out of memory")

#endif
