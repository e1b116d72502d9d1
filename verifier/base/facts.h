/* All that the verifier says after its decision, as one list of lines. The text and --json-full
 * are both written from that list, so neither can say what the other does not.
 *
 *     facts_tell(facts, "manifest", "sealed");
 *     emit_bool(facts_values(facts), "sealed", true);
 *
 * schema/verdict.schema.json gives the JSON, and names each value. */
#ifndef CORDON_VERIFIER_BASE_FACTS_H
#define CORDON_VERIFIER_BASE_FACTS_H

#include "verifier/base/emit.h"
#include "verifier/base/list.h"

#include <stdio.h>

enum {
    LABEL_WIDTH = 11,
};

struct fact_line {
    const char *label;
    bool continues;  /* The text shows its label only on a line above. */
    bool is_warning; /* Whoever relies on an allow must not miss it. */
    size_t export;   /* The place of the export that it is about, from 1; or 0. */
    struct buf text;
    struct buf values; /* The members of a JSON object. */
};

/* All zeros is an empty list. Like a buf, it keeps its error. */
struct facts {
    size_t export; /* That of the facts to come. */

    /* The rest is private. */
    struct buf items;
    struct fact_line lost; /* It takes what is written once memory has run out. */
};

/* Each adds a line. The label must outlive the list, and "" continues the line before. A stranger's
 * text goes through quote_text first. */
void facts_tell(struct facts *facts, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);
void facts_warn(struct facts *facts, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);
/* Each adds the lines of a list, which may be empty, and counts those that it left out. */
void facts_tell_list(struct facts *facts, const char *label, const struct list *list);
void facts_warn_list(struct facts *facts, const char *label, const struct list *list);
/* The last line's text, to add to. */
struct buf *facts_text(struct facts *facts);
/* Takes emit_ calls with a key: what the last line says, in a form for programs. */
struct buf *facts_values(struct facts *facts);

const struct fact_line *facts_items(const struct facts *facts, size_t *count);
bool facts_failed(const struct facts *facts);
/* A width of 0 leaves the labels out. With `apart`, an empty line comes between exports. */
void facts_print(const struct facts *facts, int label_width, bool apart, FILE *out);
void facts_emit(const struct facts *facts, const char *key, struct buf *out);
void facts_free(struct facts *facts);

#endif
