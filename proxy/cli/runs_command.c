/* `cordon runs`: lists the runs in a store. */
#include "journal/export/export.h"
#include "proxy/cli/command.h"
#include "proxy/cli/stored_runs.h"
#include "verifier/base/instant.h"

#include <inttypes.h>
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

static bool print_object(void *context, const struct run_row *row, struct fault *fault)
{
    const char **separator = context;
    struct buf object = {0};
    bool ok;

    export_summary(&object, row);
    ok = !object.failed || FAULT_NO_MEMORY(fault);
    if (ok)
        printf("%s%s", *separator, object.data);
    *separator = ",";
    buf_free(&object);
    return ok;
}

static bool print_json(struct store *store, struct fault *fault)
{
    const char *separator = "";

    fputs("{\"runs\":[", stdout);
    if (!stored_runs_visit(store, print_object, &separator, fault))
        return false;
    puts("]}");
    return true;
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
