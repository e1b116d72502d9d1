/* Lists the members of a tar file: ustar, with pax or GNU headers. It takes only plain files and
 * folders, and refuses what two programs that unpack it might read in different ways. */
#ifndef CORDON_VERIFIER_EVIDENCE_TAR_H
#define CORDON_VERIFIER_EVIDENCE_TAR_H

#include "verifier/base/source.h"

enum {
    TAR_PATH_SIZE = 1024
};

/* Paths are relative, and have no empty, "." or ".." part, nor a slash at the end. */
struct tar_member {
    char path[TAR_PATH_SIZE];
    char short_path[TAR_PATH_SIZE]; /* As a program that knows no pax or GNU headers reads it. */
    bool is_folder;
    uint64_t offset, size;
};

bool tar_is(struct source *file);
/* Reads the member whose headers start at *offset, and moves that on to the next. False at the
 * end, and also when the file's error has been set. */
MUST_USE bool tar_next(struct source *file, uint64_t *offset, struct tar_member *member);
/* Sets the file's error, which names the member and says what to do. Returns false. */
bool tar_refuse(struct source *file, const char *path, const char *cause);

#endif
