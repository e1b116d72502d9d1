/* The log, on standard error. Never give it a token or a message body. */
#ifndef CORDON_PROXY_BASE_LOG_H
#define CORDON_PROXY_BASE_LOG_H

#include "verifier/base.h"

enum log_level {
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR,
};

void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
