#include "proxy/demo/say.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void demo_say(const char *label, const char *format, ...)
{
    va_list args;

    printf("%-9s", label);
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    fflush(stdout);
}

void demo_quote(const char *output)
{
    while (*output != '\0') {
        size_t len = strcspn(output, "\n");

        demo_say("", "| %.*s", (int)len, output);
        output += output[len] == '\n' ? len + 1 : len;
    }
}

void demo_complain(const char *format, ...)
{
    va_list args;

    fputs("cordon demo: ", stderr);
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
}
