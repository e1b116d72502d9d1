/* A connection to PostgreSQL: opening it, its migrations, and running statements on it. It is made
 * again, at the next statement, whenever it has been lost. */
#ifndef CORDON_JOURNAL_STORE_POSTGRES_CONNECTION_H
#define CORDON_JOURNAL_STORE_POSTGRES_CONNECTION_H

#include "journal/store/store.h"

#include <libpq-fe.h>

enum {
    CONNECTION_MAX_PARAMETERS = 24
};

/* What became of a statement, besides its result. */
struct outcome {
    bool was_silent; /* The server did not answer in time, and the connection was given up. */
    bool gave_rows;
    bool met_lock; /* It waited too long for a lock, and was rolled back. */
    bool is_unreplicated;
};

/* Starts zeroed, and must not move. */
struct connection {
    PGconn *pg;
    uint32_t prepared; /* A bit for each statement's number. */
    bool is_set_up;
    bool in_transaction; /* Then a lost connection stays lost. */
    /* At most one connection of a process, whose statements are short and frequent. Any other waits
     * only while the scout gets answers, and fails at once while it gets none. */
    bool is_scout;
    unsigned era;    /* In which it connected. */
    int patience_ms; /* With a silent server, or 0 for no limit. */
    struct outcome last;
};

struct statement {
    unsigned number; /* Below 32, and the same for the same text. */
    const char *sql;
    bool is_repeatable; /* Running it twice, or late, does no harm. */
};

/* In binary form. Starts zeroed, must not move, and borrows all but numbers. */
struct parameters {
    int count;
    const char *values[CONNECTION_MAX_PARAMETERS];
    int lengths[CONNECTION_MAX_PARAMETERS];
    uint64_t numbers[CONNECTION_MAX_PARAMETERS];
};

void parameters_add(struct parameters *parameters, const void *bytes, size_t len);
void parameters_add_text(struct parameters *parameters, const char *text);
void parameters_add_number(struct parameters *parameters, int64_t number);

/* Borrows a result of one row, in binary form. It returns false to hear of no more. */
typedef bool row_reader(void *context, const PGresult *row, struct fault *fault);
/* A column of the type bigint. */
int64_t row_number(const PGresult *row, int column);
/* A row_reader that takes the first column into an int64_t. */
bool row_copy_number(void *out, const PGresult *row, struct fault *fault);

/* The number of migrations that this build has. */
int64_t connection_storage_version(void);
/* Close the connection afterwards, whether this succeeds or not. No fault quotes the URL. */
MUST_USE bool connection_open(struct connection *connection, const char *url, enum store_mode mode,
                              struct fault *fault);
void connection_close(struct connection *connection);
/* Runs SQL that takes no parameters, and ignores its rows. */
MUST_USE bool connection_execute(struct connection *connection, const char *sql,
                                 struct fault *fault);
/* Succeeds only when the statement has committed. `read` may be NULL. */
MUST_USE bool connection_query(struct connection *connection, struct statement statement,
                               const struct parameters *parameters, row_reader *read, void *context,
                               struct fault *fault);

#endif
