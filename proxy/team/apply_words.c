/* A plan or a report of an apply, as lines for a person. */
#include "proxy/base/terminal.h"
#include "proxy/team/apply.h"

#include <string.h>

enum {
    MOST_EDGES = 12 /* Of one change. --json lists them all. */
};

static const struct {
    const char *action, *planned, *done;
} headings[] = {
    {"create", "will be made", "was made"},
    {"rollover", "will roll over", "rolled over"},
    {"update", "will change in place", "changed in place"},
    {"none", "needs no change", "needs no change"},
};

static void add_heading(const cJSON *report, struct buf *out)
{
    const bool planned = cJSON_IsTrue(remote_member(report, "dryRun"));
    size_t row = 0;

    while (row + 1 < COUNT_OF(headings) &&
           strcmp(headings[row].action, remote_text(report, "action")) != 0)
        row++;
    buf_add_text(out, "The team ");
    terminal_add_text(out, remote_text(report, "alias"));
    buf_printf(out, " %s", planned ? headings[row].planned : headings[row].done);
    if (!planned) {
        buf_add_text(out, ". Its run is ");
        terminal_add_text(out, remote_text(report, "runId"));
    }
    buf_add_text(out, ".\n");
}

static void add_edges(const cJSON *item, struct buf *out)
{
    const cJSON *edges = remote_member(item, "edges"), *edge;
    int count = 0;

    cJSON_ArrayForEach (edge, edges) {
        const char *from = cJSON_GetStringValue(cJSON_GetArrayItem(edge, 0));
        const char *to = cJSON_GetStringValue(cJSON_GetArrayItem(edge, 1));

        if (count++ >= MOST_EDGES || from == NULL || to == NULL)
            continue;
        buf_add_text(out, "      ");
        terminal_add_text(out, from);
        buf_add_text(out, " -> ");
        terminal_add_text(out, to);
        buf_add_text(out, "\n");
    }
    if (count > MOST_EDGES)
        buf_printf(out, "      and %d more\n", count - MOST_EDGES);
}

/* `detail` is empty for none. */
static void add_item(const cJSON *item, const char *label, const char *detail, struct buf *out)
{
    buf_printf(out, "  %-7s ", label);
    terminal_add_text(out, remote_text(item, "setting"));
    buf_add_text(out, detail[0] != '\0' ? ": " : "");
    terminal_add_text(out, detail);
    buf_add_text(out, "\n");
    add_edges(item, out);
}

static const char *verb_of(const cJSON *change)
{
    const char *kind = remote_text(change, "change");

    return strcmp(kind, "added") == 0 ? "add" : strcmp(kind, "removed") == 0 ? "remove" : "change";
}

void apply_describe(const cJSON *report, struct buf *out)
{
    const cJSON *changes = remote_member(report, "changes"), *kept = remote_member(report, "kept");
    const cJSON *warnings = remote_member(report, "warnings"), *item;

    add_heading(report, out);
    cJSON_ArrayForEach (item, changes)
        add_item(item, verb_of(item), "", out);
    cJSON_ArrayForEach (item, kept)
        add_item(item, "keep", remote_text(item, "why"), out);
    cJSON_ArrayForEach (item, warnings) {
        buf_add_text(out, "warning: ");
        terminal_add_text(out, cJSON_IsString(item) ? item->valuestring : "");
        buf_add_text(out, "\n");
    }
}
