/* The content of an export: a folder with a file for each piece, which must have the digest that
 * its entry or calls.jsonl gives. A piece may be missing, since content expires. The
 * files and the digests are each sorted by name and then read side by side, so memory does not
 * grow. */
#ifndef CORDON_VERIFIER_EVIDENCE_CONTENT_H
#define CORDON_VERIFIER_EVIDENCE_CONTENT_H

#include "verifier/base/sorter.h"
#include "verifier/evidence/archive.h"
#include "verifier/rules/record.h"

/* Starts zeroed. */
struct content_check {
    struct buf folder; /* Empty if the export has no content. */
    size_t count;      /* Of its files. */
    char error[200];

    /* The rest is private. */
    const struct archive *archive;
    struct sorter files, expected;
    int64_t least_seq, most_seq; /* Among the files' names. */
    uint64_t expected_count;
};

/* Lists the export's content, if it has any. `archive` is NULL for a folder. False, with `error`,
 * if it cannot be read. */
MUST_USE bool content_check_open(struct content_check *check, const char *export,
                                 const struct archive *archive);
/* The observer must see the journal before the rest. */
struct record_observer content_check_observer(struct content_check *check,
                                              const struct record_observer *next);
/* Holds calls.jsonl, which is NULL if absent, to its digest in the manifest, which is NULL if it
 * has none, and notes what it says of the pieces. False if the source has an error. */
MUST_USE bool content_check_calls(struct content_check *check, struct source *calls,
                                  const struct node *listed, struct finding *finding);
/* Holds each piece to its digest. False, with `error`, if one cannot be read. */
MUST_USE bool content_check_pieces(struct content_check *check, struct finding *finding);
/* Frees all but the public members. */
void content_check_close(struct content_check *check);
void content_check_free(struct content_check *check);

#endif
