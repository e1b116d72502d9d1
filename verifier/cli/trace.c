#include "verifier/cli/trace.h"

#include "verifier/base/list.h"
#include "verifier/base/quote.h"

#include <inttypes.h>

static bool begin(void *context, const struct header *header)
{
    struct trace *trace = context;
    uint32_t subject;

    reach_free(trace->reach);
    trace->reach = NULL;
    return trace->agent == NULL || !names_find(&header->agents, trace->agent, &subject) ||
           (trace->reach = reach_new(header, subject, trace->from_seq)) != NULL;
}

static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct trace *trace = context;

    (void)walk;
    return trace->reach == NULL || reach_feed(trace->reach, &shaped->entry);
}

struct record_observer trace_observer(struct trace *trace)
{
    return (struct record_observer){begin, take, trace, NULL};
}

const char *trace_query_error(const struct trace *trace, const struct record_outcome *record)
{
    if (trace->agent != NULL && trace->reach == NULL)
        return "--reach names no agent of this record";
    return trace->from_seq >= record->chain.count ? "--from-seq is past the last entry" : NULL;
}

void print_reach(const char *label, const struct blast_receipt *receipt,
                 const struct header *header)
{
    print_line(label,
               "from entry %" PRId64 ", %s reached %zu of the other agents "
               "(deliveries: %" PRId64 ", tool calls: %" PRId64 ")",
               receipt->from_seq, quote_text(header->agents.items[receipt->subject]).text,
               receipt->agent_count, receipt->deliveries, receipt->tool_calls);
}

/* A long path shows its end. Its start is on the line of the agent at which it was cut. */
static void print_hops(const struct reach *reach, const struct names *agents, uint32_t agent)
{
    struct hop path[LIST_MOST];
    const size_t count = reach_path(reach, agent, path, COUNT_OF(path));

    printf("%*s%s%s", LABEL_WIDTH, "", path[0].depth > 1 ? "... " : "",
           quote_text(agents->items[path[0].from]).text);
    for (const struct hop *hop = path; hop < path + count; hop++) {
        if (hop->write_seq > 0)
            printf(" -> a store (entry %" PRId64 ")", hop->write_seq);
        printf(" -> %s (entry %" PRId64 ")", quote_text(agents->items[hop->to]).text, hop->seq);
    }
    putchar('\n');
}

void trace_print(const struct trace *trace, const struct record_outcome *record)
{
    if (trace->reach == NULL)
        return;
    struct blast_receipt receipt =
        reach_receipt(trace->reach, &record->chain.head, record->chain.count);

    print_reach("reach", &receipt, &record->header);
    for (size_t i = 0; i < receipt.agent_count; i++)
        print_hops(trace->reach, &record->header.agents, receipt.agents[i]);
}
