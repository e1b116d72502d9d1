/* Facts that belong to a team, which is a line of runs, and so are never copied by a rollover.
 *
 * To give a kind to the team, add it to TEAM_KINDS. Its facts are then written and read like any
 * others, through the write queue and the key of a run: in the commit of that run's entries, and
 * refused with them. The store does the rest:
 *
 * - One run of a line holds the team's facts. The commit that stores a successor passes them on,
 *   after the predecessor's writes and before the successor's, at a cost that does not depend on
 *   their number. From then on the predecessor reads none, and its writes of them are dropped.
 * - They stay when a predecessor is deleted, and go when the run that holds them is.
 * - They lie under the key of the run that first held them, and FACT_TEAM leads there. A run
 *   without a FACT_TEAM holds its own, so facts that were stored before their kind was listed here
 *   go on working.
 *
 * Agents come and go in a line, so such a fact must name an agent and not give its index, and its
 * reader must expect a name that has left. The `take_over` hook of proxy/run/component.h spares a
 * successor from reading them again. */
#ifndef CORDON_JOURNAL_STORE_TEAM_H
#define CORDON_JOURNAL_STORE_TEAM_H

#include "journal/store/facts.h"

#include <string.h>

/* Each kind stands between spaces. */
#define TEAM_KINDS                                                                                 \
    " " FACT_TEAMMATE " " FACT_OLD_TOKEN " " FACT_BINDING " " FACT_MARK " " FACT_SWARM_SEEN        \
    " " FACT_HOLD " " FACT_INBOX_MESSAGE " " FACT_INBOX_BODY " " FACT_EXPOSURE                     \
    " " FACT_VOUCHING_TEXT " " FACT_TAINT " " FACT_ALERT " "

/* Accepts NULL. */
static inline bool team_has_kind(const char *kind)
{
    const char *at = kind != NULL && *kind != '\0' ? strstr(TEAM_KINDS, kind) : NULL;

    while (at != NULL && (at[-1] != ' ' || at[strlen(kind)] != ' '))
        at = strstr(at + 1, kind);
    return at != NULL;
}

#endif
