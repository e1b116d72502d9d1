/* All that the verifier says after its decision, as one list of lines. The text and --json-full
 * are both written from that list, so neither can say what the other does not.
 *
 *     remarks_tell(remarks, "manifest", "sealed");
 *     emit_bool(remarks_values(remarks), "sealed", true);
 *
 * schema/verdict.schema.json gives the JSON, and names each value. */
#ifndef CORDON_VERIFIER_BASE_REMARKS_H
#define CORDON_VERIFIER_BASE_REMARKS_H

#include "verifier/base/emit.h"
#include "verifier/base/list.h"

#include <stdio.h>

enum {
    LABEL_WIDTH = 11,
};

struct remark {
    const char *label;
    bool continues;  /* The text shows its label only on a line above. */
    bool is_warning; /* Whoever relies on an allow must not miss it. */
    size_t export;   /* The place of the export that it is about, from 1; or 0. */
    struct buf text;
    struct buf values; /* The members of a JSON object. */
};

/* All zeros is an empty list. Like a buf, it keeps its error. */
struct remarks {
    size_t export; /* The export that the next remarks are about. */

    /* The rest is private. */
    struct buf items;
    struct remark lost; /* It takes what is written once memory has run out. */
};

/* Each adds a line. The label must outlive the list, and "" continues the line before. A stranger's
 * text goes through quote_text first. */
void remarks_tell(struct remarks *remarks, const char *label, const char *format, ...)
    PRINTF_LIKE(3, 4);
void remarks_warn(struct remarks *remarks, const char *label, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Each adds the lines of a list, which may be empty, and counts those that it left out. */
void remarks_tell_list(struct remarks *remarks, const char *label, const struct list *list);
void remarks_warn_list(struct remarks *remarks, const char *label, const struct list *list);
/* The last line's text, to add to. */
struct buf *remarks_text(struct remarks *remarks);
/* Takes emit_ calls with a key: what the last line says, in a form for programs. */
struct buf *remarks_values(struct remarks *remarks);

const struct remark *remarks_items(const struct remarks *remarks, size_t *count);
bool remarks_failed(const struct remarks *remarks);
/* A width of 0 leaves the labels out. With `apart`, an empty line comes between exports. */
void remarks_print(const struct remarks *remarks, int label_width, bool apart, FILE *out);
void remarks_emit(const struct remarks *remarks, const char *key, struct buf *out);
void remarks_free(struct remarks *remarks);

#endif
