#include "verifier/base/list.h"

#include <stdarg.h>
#include <stdio.h>

void list_add(struct list *list, const char *format, ...)
{
    va_list args;

    if (list->count++ >= LIST_MOST)
        return;
    va_start(args, format);
    (void)vsnprintf(list->lines[list->count - 1], LIST_LINE_SIZE, format, args);
    va_end(args);
}
