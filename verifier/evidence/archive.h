/* An export in a tar file, which is read in place. What is checked must be what a person would get
 * by unpacking it, on any system. So it is refused if any other member could land on a file of the
 * export, even where names ignore case. */
#ifndef CORDON_VERIFIER_EVIDENCE_ARCHIVE_H
#define CORDON_VERIFIER_EVIDENCE_ARCHIVE_H

#include "verifier/evidence/files.h"
#include "verifier/evidence/tar.h"

/* Where a file's bytes are in the archive. The offset is 0 if there is no such plain file. */
struct extent {
    uint64_t offset, size;
};

/* Starts zeroed. A call that fails has set the file's error. */
struct archive {
    struct source *file;
    char root[TAR_PATH_SIZE]; /* The export's folder in it, with a slash, or else empty. */
    struct extent files[FILE_ANY_COUNT];
    bool has_content;
};

/* Whether the file is a tar. For a zip or a compressed file, it sets an error that says what to
 * do. */
bool archive_is(struct source *file);
/* Borrows the file, and checks every member's header. */
MUST_USE bool archive_open(struct archive *archive, struct source *file);
/* Gives each name in the content folder, less the "._" files that macOS adds. */
MUST_USE bool archive_list_content(const struct archive *archive,
                                   void (*take)(void *context, const char *name, struct extent),
                                   void *context);

#endif
