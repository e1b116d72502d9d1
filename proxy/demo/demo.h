/* `cordon demo`: the main job from end to end, against a real proxy, through the public API. */
#ifndef CORDON_PROXY_DEMO_DEMO_H
#define CORDON_PROXY_DEMO_DEMO_H

#include <stdbool.h>

/*
 * Tells the story on standard output and leaves record.json and receipt.json in `out_dir`,
 * which must exist. With `keep_running` it then serves a live run until a signal stops it.
 * Returns the exit code. Call it after fetch_library_open and before any thread is started.
 */
int demo_run(const char *out_dir, bool keep_running);

#endif
