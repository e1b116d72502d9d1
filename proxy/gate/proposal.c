#include "proxy/gate/proposal.h"

#include <string.h>

/* An id is packed as a byte for its use, a byte for its kind, and its text with the NUL. */
void proposal_add_id(struct proposal *proposal, enum id_use use, enum binding_kind kind,
                     const char *id)
{
    buf_add(&proposal->ids, (const char[]){(char)use, (char)kind}, 2);
    buf_add(&proposal->ids, id, strlen(id) + 1);
}

bool proposal_next_id(const struct proposal *proposal, size_t *cursor, enum id_use *use,
                      struct handle *out)
{
    const char *packed;

    if (*cursor >= proposal->ids.len)
        return false;
    packed = proposal->ids.data + *cursor;
    *use = (enum id_use)packed[0];
    *out = (struct handle){(enum binding_kind)packed[1], proposal->peer, packed + 2,
                           proposal->token->agent};
    *cursor += 2 + strlen(out->id) + 1;
    return true;
}

void proposal_add_document(struct proposal *proposal, struct digest document)
{
    buf_add(&proposal->documents, &document, sizeof document);
}

void proposal_add_prompt(struct proposal *proposal, const char *tool)
{
    buf_add(&proposal->prompts, tool, strlen(tool) + 1);
}

bool proposal_next_part(const struct proposal *whole, size_t *cursor, struct proposal *out)
{
    if (*cursor >= whole->documents.len + whole->prompts.len)
        return false;
    *out = (struct proposal){.agent = whole->agent, .token = whole->token};
    if (*cursor < whole->documents.len) {
        out->kind = ATTEMPT_RETRIEVAL;
        memcpy(&out->digest, whole->documents.data + *cursor, sizeof out->digest);
        *cursor += sizeof out->digest;
    } else {
        out->kind = ATTEMPT_PROMPT;
        out->tool = whole->prompts.data + (*cursor - whole->documents.len);
        *cursor += strlen(out->tool) + 1;
    }
    return true;
}

void proposal_object(struct proposal *proposal, enum problem_kind kind, const char *detail)
{
    if (proposal->objection != PROBLEM_NONE)
        return;
    proposal->objection = kind;
    proposal->objection_detail = detail;
}

bool proposal_failed(const struct proposal *proposal)
{
    return proposal->ids.failed || proposal->documents.failed || proposal->prompts.failed;
}

void proposal_clear(struct proposal *proposal)
{
    buf_free(&proposal->ids);
    buf_free(&proposal->documents);
    buf_free(&proposal->prompts);
    proposal->unasked = false;
    proposal->objection = PROBLEM_NONE;
}

void proposal_cost(const struct proposal *proposal, int64_t cost[RESOURCE_COUNT])
{
    bool message = (proposal->kind & (ATTEMPT_SEND | ATTEMPT_REPLY)) != 0;

    cost[RESOURCE_MESSAGES] = message && !proposal->continues;
    cost[RESOURCE_BYTES] = message ? (int64_t)proposal->body->len : 0;
    cost[RESOURCE_TOOL_CALLS] = (proposal->kind & (ATTEMPT_TOOL_CALL | ATTEMPT_PROMPT)) != 0;
}

void proposal_action(const struct run *run, const struct proposal *proposal,
                     const struct opinion *opinion, int64_t now, struct proposed_action *out)
{
    *out = (struct proposed_action){.agent = proposal->agent,
                                    .receiver = NO_AGENT_INDEX,
                                    .tool = proposal->tool,
                                    .opinion = opinion,
                                    .cited_hold = proposal->labels.hold,
                                    .now = now};
    if (proposal->kind & ATTEMPT_MESSAGE) {
        out->receiver = proposal->receiver;
        out->action.type = ACTION_SEND;
        out->action.particulars = proposal->digest;
        resource_name("agent", run_agent_name(run, proposal->receiver), out->action.resource);
    } else if (proposal->action != NULL) {
        out->action = *proposal->action;
    } else {
        out->action.type = ACTION_EXECUTE;
        out->action.particulars = digest_of(proposal->tool, strlen(proposal->tool));
        resource_name("tool", proposal->tool, out->action.resource);
    }
}
