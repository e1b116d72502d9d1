#include "journal/store/fault.h"

#include <stdarg.h>
#include <stdio.h>

void fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...)
{
    va_list args;

    if (fault->kind != FAULT_NONE)
        return;
    fault->kind = kind;
    va_start(args, format);
    vsnprintf(fault->detail, sizeof fault->detail, format, args);
    va_end(args);
}
