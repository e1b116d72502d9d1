/* Which of a defence's events are acts, and what each is called in the list of acts. */
#ifndef CORDON_PROXY_CONSOLE_ACT_WORDS_H
#define CORDON_PROXY_CONSOLE_ACT_WORDS_H

#include "proxy/defence/event.h"
#include "proxy/run/acts.h"

/* Whether the entry is an act even if no response signs it. A detector's decisions are not, nor is
 * what the proxy or an agent writes. */
bool entry_is_act(const struct entry *entry);
/* Fills in what the entry tells of its act, and adds the sentence. `change` is what a decision
 * asked for, or NULL if only its entry is known. */
void act_describe(struct act *act, struct buf *sentence, const struct entry *entry,
                  const struct names *agents, const struct graph_change *change);

#endif
