/* Acts: what a person, or a program with a defence's or the admin's token, has done to a run. Each
 * is a fact that is committed with its effects. It has the author and the reason whole, which the
 * journal has no room for. proxy/console/act_list.h reads them back. */
#ifndef CORDON_PROXY_RUN_ACTS_H
#define CORDON_PROXY_RUN_ACTS_H

#include "journal/store/store.h"
#include "proxy/run/call.h"

/* It follows a name from a JWT, where a text has no other way to say so. */
#define VERIFIED_MARK "(verified)"

/* It borrows its strings, which are UTF-8. They are users' text, so whoever shows them escapes. */
struct act {
    int64_t id;           /* A later act of the run has a higher one. */
    const char *kind;     /* Such as "isolate" or "approve": docs/api.md lists them. */
    const char *sentence; /* What was done, such as "Isolated coder." */
    const char *agent;    /* The one agent that it concerns, or NULL. */
    int64_t at;           /* In seconds since 1970. */
    int64_t seq;          /* Its own entry if it `has_entry`, and else the last one before it. */
    bool has_entry;
    const char *role; /* Of the token that did it. NULL if that was not recorded. */
    const char
        *authority; /* Its author's name, or NULL. It is unchecked unless there is a subject. */
    const char *subject; /* Of the verified JWT that the name is from, or NULL. */
    const char *reason;  /* Or NULL. */
    bool from_entries;   /* No fact was stored, so its texts are as short as the journal's. */
};

/* An act of the caller's, with the "authority" and the "reason" of the body, which may be NULL. A
 * JWT's name takes the place of the first. */
struct act act_of_call(struct call *call, const cJSON *body, const char *kind);
/* The same, as the first step of a route that needs no body, and so never fails for a bad one. */
struct act act_of_bare_call(struct call *call, const char *kind);
/* Gives the act its id, its time and this sentence, and queues it. */
void acts_record(struct run *run, struct act act, const char *format, ...) PRINTF_LIKE(3, 4);
/* The "authority" of a journal entry or a flight record, which have no other place to say that it
 * is verified. NULL if neither the token nor the body gives one. */
const char *act_write_authority(struct input in, const struct run *run, const struct token *by,
                                const cJSON *body, char out[ENTRY_TEXT_MAX + 1]);
void act_emit(struct buf *out, const struct act *act);

/* The acts with an id up to `base` were done before facts were kept of them, and each has the seq
 * of its entry as its id. Every id above that, up to `last`, has a fact. */
struct act_ids {
    int64_t base;
    int64_t last;
};

MUST_USE bool acts_read_ids(struct store *store, const struct run_row *row, struct act_ids *out,
                            struct fault *fault);

#endif
