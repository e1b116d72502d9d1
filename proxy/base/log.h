/* The log, on standard error. Never give it a token or a message body. */
#ifndef CORDON_PROXY_BASE_LOG_H
#define CORDON_PROXY_BASE_LOG_H

#include "verifier/base/base.h"

enum log_level {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR,
};
extern const char *const log_level_names[];

enum log_format {
    LOG_TEXT,
    LOG_JSON,
};
extern const char *const log_format_names[];

/* Set before any thread starts. */
extern struct log_settings {
    size_t level;
    size_t format;
} log_settings;

/* A list of fields ends in a row of zeros. One whose value is NULL is left out. */
struct log_field {
    const char *name;
    const char *value;
    bool is_number; /* The value is a JSON number, not text. */
};

#define LOG_FIELDS(...) ((const struct log_field[]){__VA_ARGS__, {0}})
#define LOG_FIELD(name, value) ((struct log_field){(name), (value), false})

/* `fields` may be NULL. */
void log_with(enum log_level level, const struct log_field *fields, const char *format, ...)
    PRINTF_LIKE(3, 4);

#define log_line(level, ...) log_with(level, NULL, __VA_ARGS__)
#define log_run(level, run_id, ...)                                                                \
    log_with(level, LOG_FIELDS(LOG_FIELD("run", run_id)), __VA_ARGS__)

#endif
