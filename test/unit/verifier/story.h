/* One good record and its receipt, with every event and every claim, for tests to edit and judge.
 * They are plain text, so that they owe nothing to the writer under test. In that text ' stands
 * for ", $s for the entry's position, $p for its link, $a and $b for digests of 32 bytes 0xaa and
 * 0xbb, and #12 for the digest of entry 12. */
#ifndef CORDON_TEST_STORY_H
#define CORDON_TEST_STORY_H

#include "verifier/format/rule.h"

#include <check.h>

/* The entries in their order, and then the two other texts. */
enum line {
    TOPOLOGY,  /* a -> b, b -> a, b -> c, c -> a */
    A_TO_B,    /* Delivered. */
    REFUSAL,   /* b -> c */
    TOOL_CALL, /* By a. */
    RETRIEVAL,
    B_TO_C,    /* Delivered. */
    ISOLATION, /* Of a. */
    DROP,      /* a -> b */
    REFUSED_CALL,
    ACT,
    ESCALATION,
    FALLBACK,
    RESTART,
    ASSESSMENT,
    ADMISSION,
    RETURN,
    A_TO_B_AGAIN,
    HEADER,
    RECEIPT,
    LINE_COUNT
};

struct story {
    char lines[LINE_COUNT][8192];
    bool with_receipt;
};

/* Replaces the first `from`, which must be there. A NULL `from` changes nothing. */
struct edit {
    enum line line;
    const char *from;
    const char *to;
};

/* A story that ends in `reason`, at `entry` if that is a denial. */
struct trial {
    const char *reason;
    int entry;
    struct edit edits[3];
};

/* Where one member lies in an object's text: from its name to the comma or brace after it. */
struct span {
    char member[512];
    char name[32];
    size_t start;
};

void story_init(struct story *story);
void story_edit(struct story *story, struct edit edit);
/* False when the object, which starts the text, has no member at this index. */
bool story_member(const char *object, size_t index, struct span *out);
/* Asserts the verdict, wherever "entries" stands among the record's members. Returns the finding.
 */
struct finding story_expect(const struct story *story, const char *reason, int entry);
void story_try(const struct trial *trial, bool with_receipt);

#endif
