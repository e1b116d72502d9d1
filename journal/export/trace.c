#include "journal/export/trace.h"

#include "verifier/base/emit.h"

enum {
    PATH_MOST = 64 /* Whole paths along a chain would grow with the square of the agents. */
};

static void emit_reached(struct buf *out, const struct reach *reach, const struct header *header,
                         uint32_t agent)
{
    char *const *names = header->agents.items;
    struct hop path[PATH_MOST];
    const size_t count = reach_path(reach, agent, path, PATH_MOST);

    emit_open(out, NULL, '{');
    emit_string(out, "agent", names[agent]);
    emit_int(out, "hops", reach_hop(reach, agent).depth);
    emit_open(out, "path", '[');
    for (const struct hop *hop = path; hop < path + count; hop++) {
        emit_open(out, NULL, '{');
        emit_string(out, "runId", header->run_id);
        emit_int(out, "seq", hop->seq);
        emit_string(out, "sender", names[hop->from]);
        emit_string(out, "receiver", names[hop->to]);
        emit_close(out, '}');
    }
    emit_close(out, ']');
    emit_close(out, '}');
}

void trace_write(const struct reach *reach, const struct header *header, int64_t entries,
                 struct buf *out)
{
    const struct blast_receipt receipt = reach_receipt(reach, &(struct digest){0}, entries);

    emit_open(out, NULL, '{');
    emit_string(out, "subject", header->agents.items[receipt.subject]);
    emit_int(out, "fromSeq", receipt.from_seq);
    emit_int(out, "entries", entries);
    emit_int(out, "deliveries", receipt.deliveries);
    emit_int(out, "toolCalls", receipt.tool_calls);
    emit_open(out, "reached", '[');
    for (size_t i = 0; i < receipt.agent_count; i++)
        emit_reached(out, reach, header, receipt.agents[i]);
    emit_close(out, ']');
    emit_close(out, '}');
}
