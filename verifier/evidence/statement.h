/* The in-toto Statements that Cordon signs. Only the canonical form is taken, in which a Statement
 * is a fixed opening, its predicate, and a closing that gives the type and the subjects. */
#ifndef CORDON_VERIFIER_EVIDENCE_STATEMENT_H
#define CORDON_VERIFIER_EVIDENCE_STATEMENT_H

#include "verifier/evidence/payload.h"
#include "verifier/format/header.h"

#define STATEMENT_OPENING "{\"_type\":\"https://in-toto.io/Statement/v1\",\"predicate\":"
#define MANIFEST_TYPE "urn:cordon:export-manifest:v1"

/* Every Statement about a journal has the same two. */
struct subjects {
    struct digest record; /* The digest of the record's canonical bytes. */
    struct digest head;
};

/* A view into a payload. */
struct statement {
    struct payload *payload; /* NULL unless a predicate was found. */
    uint64_t len;            /* These two are of the predicate. */
    struct digest digest;
    char type[160];
    struct subjects subjects;
};

void statement_write_closing(struct buf *out, const char *type, const char *run_id,
                             const struct subjects *subjects);
/* Does not look into the predicate. The finding counts only if the payload's file has no error. */
MUST_USE enum rule statement_read(struct statement *out, struct payload *payload,
                                  struct finding *finding);
/* Opens the predicate as a text, which borrows the payload. */
void statement_open(const struct statement *statement, struct source *predicate);
/* Whether it is of this type, and about this journal. */
MUST_USE enum rule statement_check(const struct statement *statement, const char *type,
                                   const struct subjects *subjects, struct finding *finding);

#endif
