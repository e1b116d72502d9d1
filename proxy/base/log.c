#include "proxy/base/log.h"

#include "verifier/instant.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void log_line(enum log_level level, const char *format, ...)
{
    static const char *const level_names[] = {"info", "warning", "error"};
    char now[INSTANT_TEXT_SIZE];
    char text[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (char *at = text; *at != '\0'; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            *at = '?';
    }
    fprintf(stderr, "%s %s: %s\n", instant_format(time(NULL), now), level_names[level], text);
}
