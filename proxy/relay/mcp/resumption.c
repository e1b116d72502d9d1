#include "proxy/relay/mcp/resumption.h"

#include "proxy/relay/rpc.h"
#include "verifier/base/base64.h"

/* A suffix is this mark, one of the two letters, and the request's id in base64. */
#define MARK "~cordon-"

enum {
    TOOL_CALL = 't',
    OTHER_REQUEST = 'r',
    MOST_ID_BYTES = 128,
};

void mcp_prepare_resumption(struct relayed *relayed, struct problem *problem)
{
    struct mcp *mcp = relayed->state;

    if (!is_in_session(relayed) || mcp->id.len > MOST_ID_BYTES || !rpc_is_plain_id(mcp->id))
        return;
    buf_clear(&mcp->id_suffix);
    buf_printf(&mcp->id_suffix, MARK "%c", mcp->calls_tool ? TOOL_CALL : OTHER_REQUEST);
    base64_add(&mcp->id_suffix, mcp->id.at, mcp->id.len);
    if (mcp->id_suffix.failed)
        problem_no_memory(problem);
    relayed->id_suffix = buf_text(&mcp->id_suffix);
}

/* `last` is the value of the header that is cut short. */
static void shorten_header(struct buf *headers, const char *last, size_t len)
{
    struct buf own = {.failed = headers->failed};

    for (struct header_field field = {0}; headers_next(headers, &field);)
        headers_add_counted(&own, field.name, strlen(field.name), field.value,
                            field.value == last ? len : strlen(field.value));
    buf_free(headers);
    *headers = own;
}

void mcp_read_resumption(struct relayed *relayed, struct problem *problem)
{
    const char *last = headers_find(&relayed->headers, LAST_EVENT_HEADER);
    const char *suffix = last != NULL ? strrchr(last, MARK[0]) : NULL, *letter;
    struct mcp *mcp = relayed->state;
    struct buf *id = &mcp->resumed_id;

    if (suffix == NULL || !is_in_session(relayed) || strncmp(suffix, MARK, strlen(MARK)) != 0)
        return;
    letter = suffix + strlen(MARK);
    if (*letter != TOOL_CALL && *letter != OTHER_REQUEST)
        return;
    buf_add_text(id, letter + 1);
    if (!id->failed && base64_decode(id) && rpc_is_plain_id((struct span){id->data, id->len})) {
        mcp->id = (struct span){id->data, id->len};
        mcp->calls_tool = *letter == TOOL_CALL;
        mcp->understood = mcp->resumes = true;
        shorten_header(&relayed->headers, last, (size_t)(suffix - last));
        mcp_prepare_resumption(relayed, problem);
    }
    if (id->failed || relayed->headers.failed)
        problem_no_memory(problem);
}
