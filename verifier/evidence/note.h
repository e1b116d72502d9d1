/* C2SP signed notes whose text is a checkpoint, the keys that check them (VKEYs), and the
 * cosignatures of witnesses. A run's checkpoint and the log's are both such notes. */
#ifndef CORDON_VERIFIER_EVIDENCE_NOTE_H
#define CORDON_VERIFIER_EVIDENCE_NOTE_H

#include "verifier/base/crypto.h"

enum {
    MOST_NOTE_BYTES = 64 * 1024,
    VKEY_NAME_SIZE = 256, /* With the NUL. */
};

/* It points into the text that it was read from. */
struct note {
    const char *body; /* What is signed. It starts with the origin and ends with a newline. */
    size_t body_len;
    size_t origin_len;
    uint64_t size;
    struct digest root;
    const char *signatures; /* The lines after the empty one. */
};

/* Adds a note that the key signs under the origin as its name. Cosignatures may be added after it
 * as they are. False when memory runs out. */
MUST_USE bool note_write(struct buf *out, const char *origin, uint64_t size,
                         const struct digest *root, const struct key *key);
/* Undoes what an editor or a mail program does to a text. A note itself never holds a CR. */
void note_tidy(struct buf *text);
/* Checks no signature. text[len] must be NUL. */
MUST_USE bool note_read(struct note *out, const char *text, size_t len);
/* Whether one of the keys signed it. Other lines are passed over. */
MUST_USE bool note_is_signed(const struct note *note, struct keys keys);

/* A witness's public key. It starts zeroed. */
struct vkey {
    char name[VKEY_NAME_SIZE];
    struct key key;
};

/* Reads NAME+ID+KEY, of type 4 (cosignature/v1). Returns NULL, or else what is wrong. */
MUST_USE const char *vkey_read(struct vkey *out, const char *text);
void vkey_free(struct vkey *vkey);
/* Adds the VKEY, of type 1, that checks what note_write signs. A witness registers it. */
void vkey_write(struct buf *out, const char *origin, const struct key *key);

struct cosignature {
    int64_t time;     /* Seconds since 1970. */
    const char *line; /* Within the lines that were searched. */
    size_t len;       /* Without the newline. */
};

enum cosigning {
    COSIGNING_ABSENT,
    COSIGNING_INVALID, /* A line bears the witness's name and key id, but does not verify. */
    COSIGNING_VALID,
    COSIGNING_NO_MEMORY,
};

/* Looks for the witness's cosignature of the note in `lines`, which are the note's own signatures
 * or a witness's answer. Of several valid ones it gives the earliest. */
MUST_USE enum cosigning cosignature_find(const struct note *note, const char *lines,
                                         const struct vkey *witness, struct cosignature *out);

#endif
