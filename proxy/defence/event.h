/* A defence event on its way to the journal.
 *
 * Reading an event changes nothing. A derived member that the request gives replaces what was
 * derived, so that the journal's own rules are the first to judge it. */
#ifndef CORDON_PROXY_DEFENCE_EVENT_H
#define CORDON_PROXY_DEFENCE_EVENT_H

#include "proxy/run/tokens.h"

/* What a decision or a fallback does to the graph, beyond what its entry says. */
struct graph_change {
    enum {
        CHANGE_REPLACE,
        CHANGE_CUT,
        CHANGE_ISOLATE,
        CHANGE_RESTORE,
    } kind;
    bool *named; /* By agent: those to isolate or restore. */
    bool pin;
    bool inbound;
    struct graph listed; /* The edges to cut, or those that a restore holds back. */
};

struct defence_event {
    struct run *run;
    const struct token *by; /* NULL when the proxy writes it. */
    struct input in;
    struct entry entry;
    struct graph_change change;
    bool responds; /* A response entry goes with it. */
    struct entry response;
    /* The proxy's own objection, which is reported only if the journal's rules have none. */
    struct problem objection;

    /* The entries point into the rest. */
    uint32_t *isolated;
    uint32_t *estimates;
    struct digest *evidence;
    char error[ENTRY_TEXT_MAX + 1];
    char authority[ENTRY_TEXT_MAX + 1];
    char reason[ENTRY_TEXT_MAX + 1];
};

/* Fills in an event's entry from the members of a request. */
typedef void defence_event_reader(struct defence_event *event, const cJSON *body);
defence_event_reader defence_read_decision, defence_read_fallback, defence_read_restart,
    defence_read_assessment, defence_read_restoration, defence_read_response;
/* Works out a decision from its change. `isolated` is that member, if a request gave it. */
void defence_event_derive_decision(struct defence_event *event, const cJSON *isolated);
/* Makes the event a fallback to the edges that its entry has been given. */
void defence_event_fall_back(struct defence_event *event, enum posture posture, const char *error);
/* Has a restoration cite the evidence that there is for its agent. Returns whether that admits it.
 */
bool defence_weigh_evidence(struct defence_event *event);
/* Reads the members that a response shares with a decision that a person made. */
void defence_read_responder(struct defence_event *event, const cJSON *body, struct entry *response);

void defence_event_begin(struct defence_event *event, struct run *run, enum event type,
                         struct problem *problem);
/* Zeroed items, or NULL with a problem. Never NULL for a count of 0. */
void *defence_event_allocate(struct defence_event *event, size_t count, size_t size);
/* Objects, unless the given value of a derived member agrees with what was derived. */
void defence_event_agree(struct defence_event *event, bool agrees, const char *member);
/* Judges the event and, unless this is a dry run, writes it with all that follows from it. Emits
 * the members of the answer. False if it makes no entry, with a problem unless it is a fallback
 * that only gets a note. */
bool defence_event_commit(struct defence_event *event, bool dry_run, struct buf *answer);
void defence_event_free(struct defence_event *event);

#endif
