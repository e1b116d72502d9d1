#include "verifier/evidence/trace.h"

#include "verifier/base/quote.h"

#include <inttypes.h>

/* Ends the last line with a reach. */
static void add_count(struct remarks *remarks, const char *subject,
                      const struct blast_receipt *counts)
{
    struct buf *values = remarks_values(remarks);

    buf_printf(remarks_text(remarks),
               "from entry %" PRId64 ", %s reached %zu of the other agents "
               "(deliveries: %" PRId64 ", tool calls: %" PRId64 ")",
               counts->from_seq, quote_text(subject).text, counts->agent_count, counts->deliveries,
               counts->tool_calls);
    emit_string(values, "subject", subject);
    emit_int(values, "fromSeq", counts->from_seq);
    emit_int(values, "reached", (int64_t)counts->agent_count);
    emit_int(values, "deliveries", counts->deliveries);
    emit_int(values, "toolCalls", counts->tool_calls);
}

static void tell_blind_spots(struct remarks *remarks, const struct tool_users *users,
                             struct reached reached, bool in_reach, size_t most)
{
    struct blind_spot spot;
    size_t count = 0;

    for (size_t at = 0; blind_spot_next(users, reached, &at, &spot);) {
        if (spot.in_reach != in_reach || count++ >= most)
            continue;
        (in_reach ? remarks_warn : remarks_tell)(
            remarks, count == 1 ? "blind spot" : "", "the tool server %s %s, and was used by ",
            quote_text(spot.users->server).text, blind_spot_cause(&spot));
        struct buf *text = remarks_text(remarks);

        for (size_t i = 0; i < spot.count && i < most; i++)
            buf_printf(text, "%s%s", i > 0 ? ", " : "", quote_text(spot.users[i].agent).text);
        if (spot.count > most)
            buf_printf(text, " and %zu more", spot.count - most);
        buf_add_text(text, in_reach ? ": THE REACH MAY BE WIDER" : ", who are outside this reach");
        emit_string(remarks_values(remarks), "server", spot.users->server);
    }
    if (count > most) {
        (in_reach ? remarks_warn : remarks_tell)(remarks, "", "and %zu more", count - most);
        emit_int(remarks_values(remarks), "more", (int64_t)(count - most));
    }
}

static const char *name_of(const struct verdict *verdict, uint32_t agent)
{
    return verdict->record.header.agents.items[agent];
}

void explain_receipt(struct remarks *remarks, const struct allowed *allowed)
{
    const struct verdict *verdict = allowed->verdict;
    const char *subject = name_of(verdict, verdict->receipt.subject);
    const struct reached reached = {reach_has, verdict->reach, subject, false};

    remarks_tell(remarks, "receipt", "%s", "");
    add_count(remarks, subject, &verdict->receipt);
    tell_blind_spots(remarks, allowed->users, reached, true, LIST_MOST);
    tell_blind_spots(remarks, allowed->users, reached, false, LIST_MOST);
}

static void warn_of_late_start(struct remarks *remarks, const struct verdict *verdict)
{
    const struct chain *chain = &verdict->record.chain;
    const struct blast_receipt whole =
        reach_receipt(verdict->whole_reach, &chain->head, chain->count);

    remarks_warn(remarks, "warning", "THE RECEIPT STARTS LATE, at entry %" PRId64 ": ",
                 verdict->receipt.from_seq);
    add_count(remarks, name_of(verdict, whole.subject), &whole);
}

/* An agent may be isolated only because its edges led to the subject. So while the subject was
 * isolated too, another is named only if it reached someone whom the receipt leaves out. */
static void warn_of_other_suspects(struct remarks *remarks, const struct verdict *verdict,
                                   const struct history *history)
{
    const uint32_t agents = (uint32_t)verdict->record.header.agents.count;
    const uint32_t subject = verdict->receipt.subject;
    struct list suspects = {0};

    for (uint32_t agent = 0; agent < agents; agent++) {
        const int64_t seq = history_first_isolated(history, agent);
        bool is_hidden = history_first_isolated(history, subject) == 0;
        char reach[80] = "follow it with --reach";
        size_t reached = 0;

        if (agent == subject || seq == 0)
            continue;
        for (uint32_t other = 0; history->reach_of_all != NULL && other < agents; other++) {
            if (other != agent && reach_got_to(history->reach_of_all, agent, other)) {
                reached++;
                is_hidden = is_hidden || !reach_has(verdict->reach, name_of(verdict, other));
            }
        }
        if (history->reach_of_all != NULL)
            (void)snprintf(reach, sizeof reach, "from entry 0, it reached %zu of the other agents",
                           reached);
        if (is_hidden || history->reach_of_all == NULL)
            list_add(&suspects, "entry %" PRId64 ": THE RECEIPT IS FOR %s, but %s was isolated: %s",
                     seq, quote_text(name_of(verdict, subject)).text,
                     quote_text(name_of(verdict, agent)).text, reach);
    }
    remarks_warn_list(remarks, "warning", &suspects);
}

void explain_receipt_choice(struct remarks *remarks, const struct allowed *allowed)
{
    if (allowed->verdict->whole_reach != NULL)
        warn_of_late_start(remarks, allowed->verdict);
    warn_of_other_suspects(remarks, allowed->verdict, allowed->history);
}

/* A long path shows its end. Its start is on the line of the agent at which it was cut. */
static void tell_path_to(struct remarks *remarks, const struct arrival *arrival, bool names_runs)
{
    const struct arrival *path[LIST_MOST];
    const size_t count = arrival_path(arrival, path, LIST_MOST);

    remarks_tell(remarks, "", "%s%s", path[0]->depth > 1 ? "... " : "",
                 quote_text(path[0]->from->agent).text);
    struct buf *text = remarks_text(remarks), *values = remarks_values(remarks);

    for (size_t i = 0; i < count; i++) {
        if (path[i]->write_seq > 0)
            buf_printf(text, " -> a store (entry %" PRId64 ")", path[i]->write_seq);
        buf_printf(text, " -> %s (entry %" PRId64 "%s%s)", quote_text(path[i]->agent).text,
                   path[i]->seq, names_runs ? " of " : "",
                   names_runs ? quote_text(path[i]->run_id).text : "");
    }
    emit_string(values, "agent", arrival->agent);
    emit_string(values, "from", arrival->from->agent);
    emit_string(values, "runId", arrival->run_id);
    emit_int(values, "seq", arrival->seq);
}

void explain_trace(struct remarks *remarks, const struct line_reach *line)
{
    remarks_tell(remarks, "reach", "%s", "");
    add_count(remarks, line->subject,
              &(struct blast_receipt){.from_seq = line->from_seq,
                                      .agent_count = line->count - 1,
                                      .deliveries = line->deliveries,
                                      .tool_calls = line->tool_calls});
    for (size_t i = 0; i < line->count; i++) {
        if (line->arrivals[i]->depth > 0)
            tell_path_to(remarks, line->arrivals[i], line->runs > 1);
    }
    tell_blind_spots(remarks, &line->users, line_reach_reached(line), true, SIZE_MAX);
    tell_blind_spots(remarks, &line->users, line_reach_reached(line), false, LIST_MOST);
}
