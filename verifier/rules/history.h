/* What a person should know of a journal's entries: who was isolated, and what the rules let
 * through. Its memory grows with agents, restarts, assessments and the keys of stores only. */
#ifndef CORDON_VERIFIER_RULES_HISTORY_H
#define CORDON_VERIFIER_RULES_HISTORY_H

#include "verifier/base/hashmap.h"
#include "verifier/base/list.h"
#include "verifier/rules/reach.h"
#include "verifier/rules/record.h"

enum {
    COMPARED_AGENTS_MOST = 4096 /* A reach of all takes a bit for each pair of agents. */
};

struct moment {
    int64_t seq;
    int64_t at;
};

struct isolation {
    uint32_t agent;
    struct moment from;
    struct moment until; /* Its seq is 0 while the isolation lasts. */
};

/* Starts zeroed. */
struct history {
    const struct header *header;
    struct agent_history *by_agent; /* By agent. */
    struct graph graph;
    struct hashmap citables;
    struct isolation isolations[LIST_MOST]; /* The first ones. */
    size_t isolation_count;
    struct list reopenings;
    struct list stale_restorations;
    struct reach *reach_of_all; /* From entry 0. NULL if the agents are too many to compare. */
};

struct record_observer history_observer(struct history *history,
                                        const struct record_observer *next);
/* The entry of the first decision that isolated the agent, or 0. */
int64_t history_first_isolated(const struct history *history, uint32_t agent);
/* Each fills an empty list, and needs a record that passed. */
void history_list_isolations(const struct history *history, struct list *list);
void history_list_isolated_receivers(const struct history *history, struct list *list);
void history_free(struct history *history);

#endif
