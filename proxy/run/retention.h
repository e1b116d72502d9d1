/* A run's "retention" setting, and the times that it counts from. proxy/retention acts on them. */
#ifndef CORDON_PROXY_RUN_RETENTION_H
#define CORDON_PROXY_RUN_RETENTION_H

#include "proxy/run/run.h"

#define NO_ARCHIVE_WARNING "retention.keepDays deletes nothing, since the server has no --archive"
#define RETENTION_NEVER INT64_MAX

/* All of it is stored as one fact, so that it can be read without loading the run. Times are in
 * milliseconds since 1970. */
struct retention {
    bool is_set;              /* All else means nothing without it. */
    double rollover_hours;    /* Or 0. */
    int64_t rollover_entries; /* Or 0. */
    double keep_days;         /* Negative for none. */

    char run_id[RUN_NAME_MAX + 1];
    char alias[RUN_NAME_MAX + 1]; /* It stays here when a successor takes it. */
    int64_t line_began_at; /* When the first of the unbroken line of runs with retention began. */
    int64_t place;         /* In that line, from 1. */
    int64_t began_at;
    int64_t first_entries; /* How many entries it began with. */
    bool is_automatic;     /* Retention made it. */
    int64_t sealed_at;     /* Or 0. */
};

/* Hears of runs on the loop. */
struct retention_observer {
    bool archives;
    /* A run with retention has been made or loaded, or has had a commit. */
    void (*changed)(const struct run *run);
    /* Any run, or the last of its kept content, may have been removed from the store. */
    void (*removed)(const char *run_id);
};

/* Before any request is read. */
void retention_observe(const struct retention_observer *observer);
void retention_note_run(const struct run *run);
void retention_note_removal(const char *run_id);

const struct retention *retention_of(const struct run *run);
/* Whether it has "keepDays", and this process is a server that will not honour that. */
bool retention_lacks_archive(const struct retention *retention);
/* Sets a problem if the settings have retention and the row has no alias. */
void retention_check_alias(struct input in, const cJSON *settings, const struct run_row *row);
/* Queues a successor's fact. Call it once the successor has all its first entries. */
void retention_begin_successor(struct run *next, const struct run *old, bool is_automatic);

/* When the run is as old as "rolloverHours", or RETENTION_NEVER. */
int64_t retention_aged_at(const struct retention *retention);
/* When an open run of this size is due to roll over, or RETENTION_NEVER. A run never does for the
 * entries that it began with, and one that retention made does not while it has no others. */
int64_t retention_rollover_at(const struct retention *retention, int64_t entries);
/* When its "keepDays" are over, or RETENTION_NEVER. */
int64_t retention_deletion_at(const struct retention *retention);

/* Leaves `is_set` false for a run with none. */
MUST_USE bool retention_read(struct store *store, int64_t run, struct retention *out,
                             struct fault *fault);
/* The same from the fact's value. False if that is damaged. */
MUST_USE bool retention_parse(const char *text, size_t len, struct retention *out);
/* Adds the members that the run was given. */
void retention_emit_settings(struct buf *out, const struct retention *retention);

#endif
