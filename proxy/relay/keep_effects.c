#include "proxy/relay/keep_effects.h"

#include "proxy/content/keeping.h"
#include "proxy/content/queue.h"

static void keep(const struct attempt *attempt, int64_t seq, int64_t part, struct span bytes)
{
    const struct tool_use *use = &attempt->proposal.use;
    struct run *run = attempt->call->run;

    content_keep(run, part >= PART_RESULT ? use->run : run_row(run)->key,
                 &(struct kept_piece){seq, part, .bytes = (int64_t)bytes.len,
                                      .is_mcp = use->form == TOOL_MCP},
                 bytes.at != NULL ? bytes.at : "");
}

/* A request's head is too short to be borrowed. */
static void keep_request(const struct attempt *attempt)
{
    const struct message_head *head = &attempt->head;
    const char *path = head->path != NULL ? head->path : "";
    const char *query = head->query != NULL ? head->query : "";
    struct buf line = {0};

    if (*path == '\0' && *query == '\0')
        return;
    buf_printf(&line, "%s %s%s%s", head->method, path, *query != '\0' ? "?" : "", query);
    if (!line.failed)
        keep(attempt, attempt->seq, PART_REQUEST, (struct span){line.data, line.len});
    buf_free(&line);
}

void keep_after_outcome(struct attempt *attempt)
{
    const struct proposal *proposal = &attempt->proposal;
    const struct tool_use *use = &proposal->use;
    struct span body;

    if (!run_keeps(attempt->call->run))
        return;
    body = (struct span){proposal->body->data, proposal->body->len};
    if (proposal->kind == ATTEMPT_SEND && proposal->to_inbox && attempt_passed(attempt)) {
        /* If it is dropped from the inbox, its entry is made without its body in memory. */
        keep(attempt, -1, PART_BODY, body);
    } else if (proposal->kind == ATTEMPT_TOOL_CALL && attempt->seq > 0) {
        if (use->form == TOOL_PLAIN)
            keep_request(attempt);
        keep(attempt, attempt->seq, PART_ARGUMENTS,
             use->form == TOOL_MCP || use->form == TOOL_ASKED ? use->arguments : body);
    } else if (proposal->kind == ATTEMPT_TOOL_RESULT && use->seq > 0) {
        if (!use->is_event)
            keep(attempt, use->seq, PART_RESULT, body);
        else if (body.len > 0)
            keep(attempt, use->seq, PART_EVENT + attempt->kept_events++, body);
    }
}
