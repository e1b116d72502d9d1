/* What the admin last declared for each agent. A policy or an intent in force that differs from it
 * is a defence's doing. The document is stored as FACT_DECLARATIONS:
 *
 *     {"NAME": {"policy", "intent", "version", "left"}}
 *
 * Each member is optional. Only a name that left the team while it was contained has "left", which
 * proxy/api/successor_containment.c describes. */
#ifndef CORDON_PROXY_RUN_DECLARATIONS_H
#define CORDON_PROXY_RUN_DECLARATIONS_H

#include "proxy/run/run.h"

const cJSON *declarations_of(const struct run *run);
/* One name's object, or NULL. */
const cJSON *declaration_of(const struct run *run, const char *name);
/* Whether the name has left the team, and its "left" has this flag, such as "isolated". */
bool left_the_team(const struct run *run, const char *name, const char *flag);
/* Takes over a document, and does not store it. */
void declarations_replace(struct run *run, cJSON *document);
void declarations_save(struct run *run);

#endif
