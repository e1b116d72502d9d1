#include "proxy/relay/adapter.h"

bool adapter_read_reply(const struct relayed *relayed, const struct buf *json, struct proposal *out,
                        struct buf *replacement, struct problem *problem)
{
    struct problem flaw = {0};
    struct span value;

    if (relayed->adapter->read_reply == NULL || (json->len == 0 && !json->failed))
        return true;
    value = span_parse(json, &flaw);
    /* Servers word their errors as they like, and no client takes one for a result. */
    if (relayed->status >= 400 &&
        (flaw.kind == PROBLEM_INVALID_JSON || flaw.kind == PROBLEM_INVALID_REQUEST))
        return true;
    if (flaw.kind == PROBLEM_NONE)
        relayed->adapter->read_reply(relayed, value, out, replacement, &flaw);
    if (json->failed || replacement->failed || flaw.kind == PROBLEM_NO_MEMORY)
        problem_no_memory(problem);
    else if (flaw.kind != PROBLEM_NONE)
        problem_set(
            problem, PROBLEM_UPSTREAM_FAILED,
            "the upstream's reply is not one JSON object that can be read in one way only (%s)",
            flaw.code);
    return problem->kind == PROBLEM_NONE;
}

struct wording adapter_word(const struct relayed *relayed, enum stop stop,
                            const struct problem *problem)
{
    struct wording wording = {.status = stop == STOP_REPLY ? 202 : 0};

    if (relayed->adapter->word != NULL)
        relayed->adapter->word(relayed, stop, problem, &wording);
    if (stop == STOP_STREAM && wording.body.len == 0)
        problem_write(problem, &wording.body);
    return wording;
}
