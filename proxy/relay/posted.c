#include "proxy/relay/posted.h"

#include "journal/emit.h"
#include "proxy/run/call.h"
#include "verifier/base/base64.h"
#include "verifier/format/vocabulary.h"

#include <string.h>

/* Copies the members that are no payload. False if there is no payload. */
static bool split(struct span object, const char *const *payload, struct span *out,
                  struct buf *rest)
{
    struct buf key = {0};
    bool found = false;

    emit_open(rest, NULL, '{');
    for (struct member member = {0}; span_next(object, &member);) {
        const struct span name = span_leaf_text(member.key, &key);
        const int index =
            name.len == strlen(buf_text(&key)) ? vocabulary_find(payload, buf_text(&key)) : -1;

        found |= index >= 0;
        if (index < 0)
            emit_member(rest, &member);
        else if (*member.value.at != 'n')
            out[index] = member.value;
    }
    emit_close(rest, '}');
    rest->failed |= key.failed;
    buf_free(&key);
    return found;
}

cJSON *posted_read(const struct buf *request, const char *const *members,
                   const char *const *payload, struct span *out, struct problem *problem)
{
    struct buf others = {0};
    const struct span object = span_parse(request, &(struct problem){0});
    const struct buf *rest = split(object, payload, out, &others) ? &others : request;
    cJSON *parsed = NULL;

    if (others.failed)
        problem_no_memory(problem);
    else if (rest->len > AGENT_INPUT_BYTES)
        problem_set(problem, PROBLEM_BODY_TOO_LARGE,
                    "an agent's body on this route is limited to %d bytes, unless it is valid JSON "
                    "and the excess is in \"%s\"",
                    AGENT_INPUT_BYTES, payload[0]);
    else
        parsed = input_parse(rest, problem);
    input_object((struct input){problem, PROBLEM_INVALID_REQUEST}, parsed, members);
    buf_free(&others);
    return parsed;
}

cJSON *posted_read_body(const struct buf *request, const char *const *members, struct buf *body,
                        struct problem *problem)
{
    struct span forms[2] = {0};
    cJSON *rest = posted_read(request, members, WORDS("body", "bodyBase64"), forms, problem);
    const bool encoded = forms[1].at != NULL;

    if (encoded == (forms[0].at != NULL) || !span_text(forms[encoded], body))
        problem_set(problem, PROBLEM_INVALID_REQUEST,
                    "give one of \"body\" and \"bodyBase64\", as a string");
    else if (body->failed)
        problem_no_memory(problem);
    else if (encoded && body->len > 0 && !base64_decode(body))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"bodyBase64\" must be base64");
    return rest;
}
