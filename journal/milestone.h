/* A milestone is a stored scene. The scene as of any entry is the milestone before it and a short
 * replay. The journal alone is the truth: a milestone that is missing or damaged costs only time.
 */
#ifndef CORDON_JOURNAL_MILESTONE_H
#define CORDON_JOURNAL_MILESTONE_H

#include "journal/journal.h"
#include "journal/scene.h"

/* Starts zeroed, and must not move. */
struct scene_reader {
    struct scene scene;
    struct journal journal; /* Only its header and its entry reader are used. */
    size_t replayed_bytes;  /* Of the entries since the milestone. */
    size_t stride_bytes;    /* No more than this, and one entry, lies between two milestones. */
};

/* Begins at the last milestone that covers at most `entries`, or else before entry 0. */
MUST_USE bool scene_reader_open(struct scene_reader *reader, struct store *store,
                                const struct run_row *row, int64_t entries, struct fault *fault);
/* Replays until the scene covers `entries`, or `replayed_bytes` has reached `most_bytes`. */
MUST_USE bool scene_reader_advance(struct scene_reader *reader, struct store *store,
                                   int64_t entries, size_t most_bytes, struct fault *fault);
void scene_reader_free(struct scene_reader *reader); /* Leaves it zeroed. */

/* Whether the reader has come far enough for another milestone to be worth its room. */
bool milestone_is_due(const struct scene_reader *reader);
void milestone_encode(const struct scene *scene, struct buf *out);
/* Queues an encoded scene that covers so many entries, and frees the buffer. */
void milestone_put(struct write_queue *queue, int64_t entries, struct buf *encoded);

#endif
