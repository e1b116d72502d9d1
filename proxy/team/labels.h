/* Proposes a server's labels from the annotations of its tools. An annotation that is missing has
 * MCP's default, which is the worst: the tool writes, destroys, and reaches the outside world. */
#ifndef CORDON_PROXY_TEAM_LABELS_H
#define CORDON_PROXY_TEAM_LABELS_H

#include "verifier/base/buf.h"

#include <cJSON.h>

/* Lines of a team file, for all its servers. Starts zeroed. */
struct labels {
    struct buf results;
    struct buf sinks;
    size_t sink_count;
};

/* Adds the server's "shared" and "actions" to `settings`, and its flow labels to `labels`. The
 * server's name is plain. `tools` is what it listed, or NULL if it could not be asked. */
void labels_propose(struct labels *labels, const char *server, const cJSON *tools,
                    struct buf *settings);
void labels_free(struct labels *labels);

#endif
