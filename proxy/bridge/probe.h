/* Asks an MCP server on stdio for its tools, for `cordon init --from`. */
#ifndef CORDON_PROXY_BRIDGE_PROBE_H
#define CORDON_PROXY_BRIDGE_PROBE_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

/* Starts the command, lists its tools through every page, and ends it with all that it started.
 * Returns the array of tools, which the caller deletes, or NULL with one sentence in `error`.
 *
 * `command` has "command" and, if it needs them, "args", "env" and "cwd", as in a team file but
 * with its variables filled in. A bare name is looked up on this process's PATH, and any other
 * relative path is taken from "cwd".
 *
 * Here and under `cordon up`, the child gets "env" and nothing else. npx, uvx and every script that
 * starts with "#!/usr/bin/env" need PATH, and the first two need HOME for their caches. So `init`
 * should write `PATH: ${PATH}` and `HOME: ${HOME}` into each "env" that lacks them, as desktop
 * clients pass those two unasked, and give their values here. */
MUST_USE cJSON *bridge_probe(const cJSON *command, int timeout_ms, struct buf *error);

#endif
