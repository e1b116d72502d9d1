/* The content of an export: a folder with a file for each piece, which must have the digest that
 * its entry or calls.jsonl gives. A piece may be missing, since content expires. */
#ifndef CORDON_VERIFIER_EVIDENCE_CONTENT_H
#define CORDON_VERIFIER_EVIDENCE_CONTENT_H

#include "verifier/rules/record.h"

#include <dirent.h>

/* Starts zeroed. */
struct content_check {
    struct buf folder; /* Empty if the export has no content. */
    size_t count;      /* Of its files. */

    /* The rest is private. */
    struct dirent **files;
    struct expectation *expected; /* One for each file. */
    struct buf path;              /* Of the piece that is being checked. */
};

/* Lists the export's content, if it has any. False, with errno, if that cannot be read. */
MUST_USE bool content_check_open(struct content_check *check, const char *export);
/* The observer must see the journal before the rest. */
struct record_observer content_check_observer(struct content_check *check,
                                              const struct record_observer *next);
/* Holds calls.jsonl, which is NULL if absent, to its digest in the manifest, which is NULL if it
 * has none, and notes what it says of the pieces. False, with errno, if it cannot be read. */
MUST_USE bool content_check_calls(struct content_check *check, FILE *calls,
                                  const struct node *listed, struct finding *finding);
/* Holds each piece to its digest. False, with errno, if one cannot be read. */
MUST_USE bool content_check_pieces(struct content_check *check, struct finding *finding);
void content_check_free(struct content_check *check);

#endif
