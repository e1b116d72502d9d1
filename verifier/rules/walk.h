/* The rules from chain_seq_gap to the run-level claims, one entry at a time. The verifier feeds the
 * walk from a file; the proxy feeds it each entry before storing it, and routes by its graph. */
#ifndef CORDON_VERIFIER_RULES_WALK_H
#define CORDON_VERIFIER_RULES_WALK_H

#include "verifier/format/entry.h"

/* Used by one thread at a time. Its memory grows with restarts and assessments only: those are the
 * entries that it can resolve as a restoration's evidence by itself. (It also keeps one seq for
 * each distinct edge that was ever cut, to say who cut it, and the last write to each slot of a
 * store.) */
struct walk;

/* Borrows the header until the walk is freed, and reads its claims afresh at each check, so the
 * owner may withdraw one between entries. NULL when memory runs out. */
struct walk *walk_new(const struct header *header);
void walk_free(struct walk *walk); /* Accepts NULL. */

/* The first chain or walk rule that the entry would break as the next one. Changes nothing. */
MUST_USE enum rule walk_check(const struct walk *walk, const struct entry *entry,
                              struct finding *finding);
/* Takes an entry that walk_check passed. False when memory runs out; the walk is then unchanged. */
MUST_USE bool walk_advance(struct walk *walk, const struct shaped_entry *shaped);
/* Lets later restorations cite an entry that was just taken, whatever its event. False when memory
 * runs out. */
MUST_USE bool walk_remember(struct walk *walk, const struct shaped_entry *shaped);
/* The first run-level rule that `claims` would break if the journal ended after `next`, which may
 * be NULL to end it here. */
MUST_USE enum rule walk_check_claims(const struct walk *walk, const struct claims *claims,
                                     const struct entry *next, struct finding *finding);

/* Adds the walk's state, in a form that only this build reads. Its size depends on the agents and
 * the edges, and not on the entries. So of the entries that a restoration may cite, it holds only
 * each agent's latest restart and external assessment, and it holds no write to a store. */
void walk_save(const struct walk *walk, struct buf *out);
/* Puts a new walk where walk_save left one with the same header. It passes nothing that the saved
 * walk would deny, and denies more only where an entry needs what was left out. After a failure the
 * walk can only be freed. */
MUST_USE bool walk_resume(struct walk *walk, const char *saved, size_t len);
/* Gives a resumed walk what was left out. `whole` has taken every entry up to the saved one or
 * beyond, and can only be freed afterwards. False when memory runs out. */
MUST_USE bool walk_complete(struct walk *walk, struct walk *whole);

int64_t walk_count(const struct walk *walk);
/* The last entry's digest; all zeros before the first. */
const struct digest *walk_head(const struct walk *walk);
/* The last entry's time; INT64_MIN before the first. */
int64_t walk_time(const struct walk *walk);
const struct graph *walk_graph(const struct walk *walk);
/* The seq of the last entry that changed the graph, or 0. */
int64_t walk_graph_seq(const struct walk *walk);
/* The seq at which the agent's present isolation began, or -1 when it is not isolated. */
int64_t walk_isolated_since(const struct walk *walk, uint32_t agent);

#endif
