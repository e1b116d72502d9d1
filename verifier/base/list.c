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

void list_print(const struct list *list, const char *label)
{
    for (size_t i = 0; i < list->count && i < LIST_MOST; i++)
        print_line(i == 0 ? label : "", "%s", list->lines[i]);
    if (list->count > LIST_MOST)
        print_line("", "and %zu more", list->count - LIST_MOST);
}

void print_line(const char *label, const char *format, ...)
{
    va_list args;

    printf("%-*s", LABEL_WIDTH, label);
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}
