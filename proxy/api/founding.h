/* A new run on its way to the store: the first of its line, or a successor. Once stored it is
 * loaded like any other. */
#ifndef CORDON_PROXY_API_FOUNDING_H
#define CORDON_PROXY_API_FOUNDING_H

#include "proxy/run/tokens.h"

/* Starts zeroed. Its owner applies the settings to `run`, and gives `topology` its edges. */
struct founding {
    struct run run;
    struct entry topology;
    struct buf header;
    struct buf config;
    struct buf profile;
};

/* Gives the row a random run id. */
void founding_name(struct run_row *row, struct problem *problem);
/* Makes the journal, under the row's id. `snapshot_root` is NULL for a run with no snapshot. */
void founding_begin(struct founding *founding, const cJSON *settings,
                    const struct digest *snapshot_root, struct problem *problem);
/* Gives the run a token with the model's role and agent, and emits it under that name. One that an
 * agent's settings give is taken out of them, so that it is not stored. */
void founding_issue(struct founding *founding, struct input in, struct token model, cJSON *settings,
                    struct buf *out);
/* Emits the member "warnings". */
void founding_warn(const struct founding *founding, struct buf *out);
/* Copies the settings to be stored. */
void founding_keep(struct founding *founding, const cJSON *settings);
/* On the loop. Queues the first entry, the settings and the tokens, or else nothing. */
MUST_USE bool founding_queue(struct founding *founding, struct problem *problem);
void founding_free(struct founding *founding);

#endif
