/* agent-airlock's layer-contract receipt: its guarantees, its signed bytes and their HMAC. The
 * bytes are those of Python's json.dumps with sorted keys, which are not RFC 8785's. */
#ifndef CORDON_VERIFIER_EVIDENCE_LAYER_CONTRACT_H
#define CORDON_VERIFIER_EVIDENCE_LAYER_CONTRACT_H

#include "verifier/base/digest.h"
#include "verifier/base/hashmap.h"
#include "verifier/base/source.h"

/* Every text is a string node, since it may hold a NUL. This one borrows UTF-8. */
struct node layer_text(const char *text);

struct layer_verdict {
    struct node detail, guard, tool_name, verdict;
};

struct guarantee {
    struct node name;
    int64_t allowed;
    int64_t sample_size;
};

double guarantee_rate(const struct guarantee *guarantee);

/* All zeros is empty. Its memory grows with guards, not with verdicts. */
struct layer_tally {
    struct guarantee *items;
    size_t count;
    int64_t verdicts;

    /* The rest is private. */
    struct buf memory;
    struct hashmap places;
};

/* False when memory runs out. */
MUST_USE bool layer_tally_add(struct layer_tally *tally, const struct layer_verdict *verdict);
/* Puts the guarantees in order. Nothing may be added afterwards. */
void layer_tally_finish(struct layer_tally *tally);
void layer_tally_free(struct layer_tally *tally);

struct layer_head {
    struct node inputs_hash, model_id, policy_bundle_hash, run_id, ts;
    const struct layer_tally *tally; /* NULL for a receipt without a contract. */
    const struct node *assumes;
    size_t assumes_count;
};

/* The signed bytes are the opening, each verdict, and the closing. */
void layer_write_opening(const struct layer_head *head, struct buf *out);
void layer_write_verdict(const struct layer_verdict *verdict, bool first, struct buf *out);
#define LAYER_CLOSING "]}"
/* What a file has in place of the closing. */
void layer_write_signature(const struct node *keyid, const char *sig, struct buf *out);

enum {
    LAYER_SIG_SIZE = 2 * DIGEST_BYTES + 1
};

/* The key is the file's raw bytes. Returns NULL, or else why there is none, which lasts as long as
 * the source. Either way the caller frees *mac. */
MUST_USE const char *layer_mac_open(struct hmac *mac, struct source *key_file);
/* Adds the closing, and gives the signature in hex. */
MUST_USE bool layer_mac_finish(struct hmac *mac, char sig[LAYER_SIG_SIZE]);

#endif
