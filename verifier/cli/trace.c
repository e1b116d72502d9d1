#include "verifier/cli/trace.h"

#include "verifier/base/list.h"
#include "verifier/base/quote.h"

#include <inttypes.h>

static void print_count(const char *label, const char *subject, const struct blast_receipt *counts)
{
    print_line(label,
               "from entry %" PRId64 ", %s reached %zu of the other agents "
               "(deliveries: %" PRId64 ", tool calls: %" PRId64 ")",
               counts->from_seq, quote_text(subject).text, counts->agent_count, counts->deliveries,
               counts->tool_calls);
}

static void print_blind_spots(const struct tool_users *users, struct reached reached, bool in_reach,
                              size_t most)
{
    struct blind_spot spot;
    size_t count = 0;

    for (size_t at = 0; blind_spot_next(users, reached, &at, &spot);) {
        if (spot.in_reach != in_reach || count++ >= most)
            continue;
        printf("%-*sthe tool server %s %s, and was used by ", LABEL_WIDTH,
               count == 1 ? "blind spot" : "", quote_text(spot.users->server).text,
               blind_spot_cause(&spot));
        for (size_t i = 0; i < spot.count && i < most; i++)
            printf("%s%s", i > 0 ? ", " : "", quote_text(spot.users[i].agent).text);
        if (spot.count > most)
            printf(" and %zu more", spot.count - most);
        puts(in_reach ? ": THE REACH MAY BE WIDER" : ", who are outside this reach");
    }
    if (count > most)
        print_line("", "and %zu more", count - most);
}

void print_receipt(const struct verdict *verdict, const struct tool_users *users)
{
    const char *subject = verdict->record.header.agents.items[verdict->receipt.subject];
    const struct reached reached = {reach_has, verdict->reach, subject, false};

    print_count("receipt", subject, &verdict->receipt);
    print_blind_spots(users, reached, true, LIST_MOST);
    print_blind_spots(users, reached, false, LIST_MOST);
}

/* A long path shows its end. Its start is on the line of the agent at which it was cut. */
static void print_path_to(const struct arrival *arrival, bool names_runs)
{
    const struct arrival *path[LIST_MOST];
    const size_t count = arrival_path(arrival, path, LIST_MOST);

    printf("%*s%s%s", LABEL_WIDTH, "", path[0]->depth > 1 ? "... " : "",
           quote_text(path[0]->from->agent).text);
    for (size_t i = 0; i < count; i++) {
        if (path[i]->write_seq > 0)
            printf(" -> a store (entry %" PRId64 ")", path[i]->write_seq);
        printf(" -> %s (entry %" PRId64 "%s%s)", quote_text(path[i]->agent).text, path[i]->seq,
               names_runs ? " of " : "", names_runs ? quote_text(path[i]->run_id).text : "");
    }
    putchar('\n');
}

void print_trace(const struct line_reach *line)
{
    print_count("reach", line->subject,
                &(struct blast_receipt){.from_seq = line->from_seq,
                                        .agent_count = line->count - 1,
                                        .deliveries = line->deliveries,
                                        .tool_calls = line->tool_calls});
    for (size_t i = 0; i < line->count; i++) {
        if (line->arrivals[i]->depth > 0)
            print_path_to(line->arrivals[i], line->runs > 1);
    }
    print_blind_spots(&line->users, line_reach_reached(line), true, SIZE_MAX);
    print_blind_spots(&line->users, line_reach_reached(line), false, LIST_MOST);
}
