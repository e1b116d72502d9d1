/* `cordon holds`: all that waits for a person, in full. */
#include "proxy/cli/print.h"
#include "proxy/cli/target.h"

#include <inttypes.h>

static const struct flag flags[] = {TARGET_FLAGS, {0}};

/* Adds the hold with its description, unless it has been answered or has lapsed meanwhile. */
static bool add_described(struct target *target, const cJSON *hold, cJSON *list)
{
    char path[48];

    snprintf(path, sizeof path, "/holds/%" PRId64, remote_number(hold, "id"));
    if (target_try(target, (struct remote_request){"GET", .path = path}))
        return cJSON_AddItemToArray(list, target_take_json(target));
    return target->answer.status == 404 || target->answer.status == 409 ||
           target_complain(target, &target->answer);
}

static void print_holds(const cJSON *holds)
{
    const cJSON *hold;

    cJSON_ArrayForEach (hold, holds) {
        print_text(stdout, "Hold %" PRId64 " (%s), since %s:", remote_number(hold, "id"),
                   remote_text(hold, "kind"), remote_text(hold, "since"));
        print_lines(stdout, hold);
        putchar('\n');
    }
    puts(holds->child != NULL ? "Answer with `cordon approve ID` or `cordon reject ID`."
                              : "Nothing waits for a person.");
}

static bool list(struct target *target)
{
    cJSON *pending = target_get(target, "/holds");
    cJSON *shown = cJSON_CreateObject();
    cJSON *described = cJSON_AddArrayToObject(shown, "holds");
    const cJSON *holds = remote_member(pending, "holds");
    bool ok = pending != NULL;
    const cJSON *hold;

    if (ok && described == NULL) {
        command_failed("out of memory");
        ok = false;
    }
    cJSON_ArrayForEach (hold, holds)
        ok = ok && add_described(target, hold, described);
    if (ok && target_options.json)
        print_json(shown);
    else if (ok)
        print_holds(described);
    cJSON_Delete(shown);
    cJSON_Delete(pending);
    return ok;
}

static int run(void)
{
    return target_run(list);
}

const struct command holds_command = {
    .name = "holds",
    .summary = "Show the actions that wait for a person",
    .flags = flags,
    .makes_requests = true,
    .run = run,
};
