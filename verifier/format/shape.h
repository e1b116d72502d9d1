/* An object's shape as a table of members, which serves both to read the object into a struct and
 * to write that struct in canonical form. Headers, entries and receipts are such tables. */
#ifndef CORDON_VERIFIER_FORMAT_SHAPE_H
#define CORDON_VERIFIER_FORMAT_SHAPE_H

#include "verifier/base/scan.h"
#include "verifier/format/header.h"

/* A contractId may begin with the second in place of the first. */
#define FIRST_HOST "https://probityai.github.io/"
#define SECOND_HOST "https://probityai.org/"

struct member;
struct shaper;

/* A type of value. `base` is the struct that the member's offsets count from. */
struct kind {
    const char *expected; /* Completes: "name" should be ... */
    /* False when the value is not as expected. It may first say more with shape_fail. */
    bool (*read)(struct shaper *shaper, const struct member *member, const struct node *value,
                 void *base);
    void (*write)(const struct header *header, const struct member *member, const void *base,
                  struct buf *out);
};

/* A member that is there exactly when the others say so. */
struct condition {
    bool (*holds)(const void *base);
    const char *text; /* Completes: ... belongs only with ... */
};

/* A table lists at most 32, in canonical order, and ends in a row of zeros. */
struct member {
    const char *name;
    size_t name_len;
    const struct kind *kind;
    size_t offset;
    size_t count_offset; /* Of a list whose length is a field of its own. */
    bool optional;
    enum revision since; /* Of an optional member: the first revision to have it. */
    size_t flag_offset;  /* Of an optional member: the bool that says it is there. */
    const struct condition *when;
    const char *const *words;     /* Of kind_word. */
    const char *constant;         /* Of kind_constant and kind_contract. */
    const struct member *members; /* Of kind_object. */
};

/* The start of a row. */
#define MEMBER(text, its_kind, type, field)                                                        \
    .name = (text), .name_len = sizeof(text) - 1, .kind = &(its_kind),                             \
    .offset = offsetof(type, field)
#define MEMBER_OF_NO_FIELD(text, its_kind)                                                         \
    .name = (text), .name_len = sizeof(text) - 1, .kind = &(its_kind)
#define MEMBER_OPTIONAL(type, flag) .optional = true, .flag_offset = offsetof(type, flag)

/* The state of one reading. It owns the lists and strings that were read, until its next one. */
struct shaper {
    const struct header *header; /* For the agents' names. */
    struct finding *finding;
    const char *parent; /* The member whose members are being read, if any. */
    bool partial;       /* A missing member is no fault. */
    enum revision revision;
    struct shape_block *blocks;
};

/* Scans a whole text for shape_begin. Text that is not JSON is record_malformed. */
MUST_USE enum rule shape_scan(struct scanner *scanner, const char *text, size_t len,
                              struct finding *finding);
/* True when the value is this contractId, but for the second host in place of the first. */
bool shape_names_second_host(const struct node *value, const char *contract_id);
/* Asks contract_id_missing and contract_id_unknown of a document. */
MUST_USE enum rule shape_check_contract(const struct node *document, const char *contract_id,
                                        struct finding *finding);
/* Starts on the scanner's value. False, as record_not_canonical, when that has a flaw. */
MUST_USE bool shape_begin(struct shaper *shaper, const struct scanner *scanner,
                          struct finding *finding);
/* False when the object is record_malformed or memory ran out. A word outside its vocabulary ranks
 * lower, so it is left in the finding and the reading goes on. */
bool shape_read(struct shaper *shaper, const struct member *members, const struct node *object,
                void *base);
/* The same, but members that the table lacks are no fault. */
bool shape_read_some(struct shaper *shaper, const struct member *members, const struct node *object,
                     void *base);
/* A short cut past the scanner, for an object that is written canonically and holds only plain
 * values (plain.h). It takes nothing that shape_read would not, and returns the byte after the
 * object. NULL says only that the object has to be read the long way. */
const char *shape_read_plain(struct shaper *shaper, const struct member *members, const char *at,
                             const char *end, void *base);
void shaper_free(struct shaper *shaper);

void shape_write(const struct header *header, const struct member *members, const void *base,
                 struct buf *out);
/* Writes the rows from `first` up to `end` or the table's end, with commas but no braces. */
void shape_write_rows(const struct header *header, const struct member *first,
                      const struct member *end, const void *base, struct buf *out);

/* The rest is for the functions that read each kind of member. */

/* Finds record_malformed; the text follows the member's name. Returns false. */
bool shape_fail(struct shaper *shaper, const struct member *member, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The same for any rule. */
bool shape_find(struct shaper *shaper, enum rule rule, const char *name, const char *fault);
/* The string's index among `words`. An unknown one is a finding, and reads as the last word. */
int shape_word(struct shaper *shaper, const struct member *member, const char *const *words,
               const struct node *value);
/* Zeroed memory that the shaper owns. NULL, and a finding, when there is none. */
void *shape_alloc(struct shaper *shaper, size_t count, size_t size);

#endif
