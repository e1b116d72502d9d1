/*
 * The demo's defence looks for a worm: a body that an agent received and then sent on unchanged.
 * It sees only the journal, so it knows each body by its digest and nothing of the text.
 */
#ifndef CORDON_PROXY_DEMO_DETECTOR_H
#define CORDON_PROXY_DEMO_DETECTOR_H

#include "proxy/demo/stage.h"
#include "verifier/base/digest.h"

struct demo_finding {
    char digest[DIGEST_TEXT_SIZE];
    size_t source;               /* Who sent it first, */
    int first_seq;               /* and in which entry. */
    double risk[DEMO_TEAM_SIZE]; /* The share of each agent's messages that were the worm. */
};

/* False when the entries show no worm. */
MUST_USE bool demo_detect(const cJSON *entries, const struct demo_player team[DEMO_TEAM_SIZE],
                          struct demo_finding *finding);

#endif
