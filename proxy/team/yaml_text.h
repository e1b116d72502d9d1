/* Writes values of a team file. No text, whoever chose it, can end its value or its line. */
#ifndef CORDON_PROXY_TEAM_YAML_TEXT_H
#define CORDON_PROXY_TEAM_YAML_TEXT_H

#include "verifier/base/buf.h"

#include <cJSON.h>

/* A string, in quotes unless every YAML reader takes it for the same string without. */
void yaml_add_string(struct buf *out, const char *text);
/* "NAME:" at this depth, with any "${" in the name escaped. */
void yaml_add_name(struct buf *out, int depth, const char *name);
/* A list of strings on one line. */
void yaml_add_list(struct buf *out, const cJSON *list);

#endif
