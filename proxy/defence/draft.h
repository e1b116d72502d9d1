/* A defence event on its way to the journal.
 *
 * Reading one changes nothing. A derived member that the request gives replaces what was derived,
 * so that the journal's own rules are the first to judge it. */
#ifndef CORDON_PROXY_DEFENCE_DRAFT_H
#define CORDON_PROXY_DEFENCE_DRAFT_H

#include "proxy/run/tokens.h"

/* What a decision or a fallback does to the graph, beyond what its entry says. */
struct shift {
    enum {
        SHIFT_REPLACE,
        SHIFT_CUT,
        SHIFT_ISOLATE,
        SHIFT_RESTORE,
    } kind;
    bool *named; /* By agent: those to isolate or restore. */
    bool pin;
    bool inbound;
    struct graph listed; /* The edges to cut, or those that a restore holds back. */
};

struct draft {
    struct run *run;
    const struct token *by; /* NULL when the proxy writes it. */
    struct input in;
    struct entry entry;
    struct shift shift;
    bool responds; /* A response entry goes with it. */
    struct entry response;
    /* What the proxy holds against it, to be raised if the rules do not. */
    struct problem objection;

    /* Memory behind the entries. */
    uint32_t *isolated;
    uint32_t *estimates;
    struct digest *evidence;
    char error[ENTRY_TEXT_MAX + 1];
    char authority[ENTRY_TEXT_MAX + 1];
    char reason[ENTRY_TEXT_MAX + 1];
};

/* Fills in an event's entry from the members of a request. */
typedef void draft_reader(struct draft *draft, const cJSON *body);
draft_reader draft_decision, draft_fallback, draft_restart, draft_assessment, draft_restoration,
    draft_response;
/* Works out a decision from its shift. `isolated` is that member, if a request gave it. */
void draft_derive_decision(struct draft *draft, const cJSON *isolated);
/* A fallback to the edges that the entry has been given. */
void draft_fall_back(struct draft *draft, enum posture posture, const char *error);
/* The members that a response shares with a decision that a person made. */
void draft_responder(struct draft *draft, const cJSON *body, struct entry *response);

void draft_begin(struct draft *draft, struct run *run, enum event event, struct problem *problem);
/* Zeroed items, or NULL with a problem. Never NULL for a count of 0. */
void *draft_allocate(struct draft *draft, size_t count, size_t size);
/* Objects, unless the given value of a derived member agrees with what was derived. */
void draft_agree(struct draft *draft, bool agrees, const char *member);
/* Judges the draft and, unless this is a dry run, writes it with all that follows from it. Emits
 * the members of the answer. False if it makes no entry, for which there may be a problem. */
bool draft_commit(struct draft *draft, bool dry_run, struct buf *answer);
void draft_free(struct draft *draft);

#endif
