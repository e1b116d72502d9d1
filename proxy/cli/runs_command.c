/* `cordon runs`: lists the runs in a store. */
#include "journal/journal.h"
#include "proxy/cli/command.h"
#include "proxy/cli/stored_runs.h"
#include "proxy/run/run_summary.h"
#include "verifier/base/instant.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *data = DEFAULT_DATA;
static const char *url;
static bool as_json;

static const struct flag flags[] = {
    DATA_FLAG(&data),
    STORE_FLAG(&url),
    {"--json", NULL, &flag_switch, &as_json, .help = "print {\"runs\": [...]}, as the API does"},
    {0},
};

/* The name comes last, since it is the one column of no fixed width. */
static bool print_line(void *context, const struct run_row *row, struct fault *fault)
{
    char created[INSTANT_TEXT_SIZE];

    (void)context;
    (void)fault;
    printf("%s  %-6s  %10" PRId64 "  %s", instant_format(row->created_at, created),
           row->sealed ? "sealed" : "open", row->entries, row->run_id);
    if (row->alias[0] != '\0')
        printf(" (%s)", row->alias);
    putchar('\n');
    return true;
}

static bool print_table(struct store *store, struct fault *fault)
{
    printf("%-20s  %-6s  %10s  %s\n", "CREATED", "STATE", "ENTRIES", "RUN (ALIAS)");
    return stored_runs_visit(store, print_line, NULL, fault);
}

struct list {
    struct buf text;
    struct buf summary; /* Of the run that is being visited. */
    int64_t now;
};

static bool add_item(void *context, const struct run_row *row, struct fault *fault)
{
    struct list *list = context;
    const struct run_summary summary = run_summary_read(&list->summary, list->now);

    run_summary_emit_item(&list->text, row, &summary, list->now);
    return !list->text.failed || FAULT_NO_MEMORY(fault);
}

static bool print_json(struct store *store, struct fault *fault)
{
    struct list list = {.now = journal_clock_ms()};
    const bool ok =
        store_list_summaries(store, 0, INT64_MAX, &list.summary, add_item, &list, fault);

    if (ok)
        printf("{\"runs\":[%s]}\n", buf_text(&list.text));
    buf_free(&list.text);
    buf_free(&list.summary);
    return ok;
}

static int run(void)
{
    struct fault fault = {0};
    struct store *store = store_open(url != NULL ? url : data, STORE_READ, &fault);
    bool ok = store != NULL && (as_json ? print_json : print_table)(store, &fault);

    store_close(store);
    return ok ? EXIT_SUCCESS : command_failed("%s", fault.detail);
}

const struct command runs_command = {
    .name = "runs",
    .summary = "List the runs",
    .flags = flags,
    .run = run,
};
