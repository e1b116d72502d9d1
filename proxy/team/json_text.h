/* JSON is nearly YAML. This mends the differences, so that one parser reads both. */
#ifndef CORDON_PROXY_TEAM_JSON_TEXT_H
#define CORDON_PROXY_TEAM_JSON_TEXT_H

#include "verifier/base/buf.h"

/* Writes YAML with the same values on the same lines. The JSON may have comments and trailing
 * commas, as editors allow. False if the text is no such JSON object, and so must be YAML. */
MUST_USE bool json_text_as_yaml(const struct buf *text, struct buf *out);

#endif
