#include "proxy/gate/proposal.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_IDS = 1024,
    MOST_PARTS = 256,
    MOST_TEXT_BYTES = 128 * 1024, /* Of the ids, or of the prompts. */
};

/* An id is packed as a byte for its use, a byte for its kind, and its text with the NUL. */
void proposal_add_id(struct proposal *proposal, enum id_use use, enum binding_kind kind,
                     const char *id)
{
    if (++proposal->id_count > MOST_IDS)
        return;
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
    if (++proposal->part_count <= MOST_PARTS)
        buf_add(&proposal->documents, &document, sizeof document);
}

void proposal_add_prompt(struct proposal *proposal, const char *tool)
{
    if (++proposal->part_count <= MOST_PARTS)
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

void proposal_check_size(const struct proposal *proposal, struct problem *problem)
{
    if (proposal->ids.failed || proposal->documents.failed || proposal->prompts.failed)
        problem_no_memory(problem);
    else if (proposal->id_count > MOST_IDS || proposal->ids.len > MOST_TEXT_BYTES)
        problem_set(problem, PROBLEM_LIMIT_EXCEEDED,
                    "a message may name %d tasks and contexts, in %d bytes", MOST_IDS,
                    MOST_TEXT_BYTES);
    else if (proposal->part_count > MOST_PARTS || proposal->prompts.len > MOST_TEXT_BYTES)
        problem_set(problem, PROBLEM_LIMIT_EXCEEDED,
                    "a result may hold %d documents and requests to the agent", MOST_PARTS);
    else if (proposal->tool != NULL && strlen(proposal->tool) > MOST_TOOL_BYTES)
        problem_set(problem, PROBLEM_LIMIT_EXCEEDED, "a tool's name may have %d bytes",
                    MOST_TOOL_BYTES);
}

void proposal_clear(struct proposal *proposal)
{
    buf_free(&proposal->ids);
    buf_free(&proposal->documents);
    buf_free(&proposal->prompts);
    buf_free(&proposal->statement.text);
    if (proposal->reading != NULL)
        call_reading_free(proposal->reading);
    free(proposal->reading);
    proposal->reading = NULL;
    proposal->id_count = proposal->part_count = 0;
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
