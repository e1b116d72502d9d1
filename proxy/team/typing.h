/* Gives each scalar of a document the type that its setting takes, as a JSON Schema says. It checks
 * nothing else: a value that does not fit stays as it is, for the API's own checks to report. */
#ifndef CORDON_PROXY_TEAM_TYPING_H
#define CORDON_PROXY_TEAM_TYPING_H

#include "proxy/team/document.h"

/* The text of schema/team.schema.json, and then NULL. */
extern const char *const team_schema[];

/* Fills in the variables of the value and of all below it, and types them. `schema` must outlast
 * the document's places. False once the document has an error. */
MUST_USE bool typing_apply(struct document *document, cJSON *value, const cJSON *schema);
/* Makes the values ordinary ones, which no longer know their places. */
void typing_finish(cJSON *value);

#endif
