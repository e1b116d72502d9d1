/* `cordon tail`: prints entries as they are written. As in the console, the live tail only says
 * when there is more, and the timeline gives those entries with their sentences. */
#include "proxy/cli/print.h"
#include "proxy/cli/target.h"
#include "proxy/http/events.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    PAGE_ENTRIES = 1000,
    GATHER_MS = 100, /* A busy run is then read in pages, and not entry by entry. */
    RETRY_MS = 500,
};

static struct {
    size_t last;
    int64_t from_seq;
    bool no_follow;
} options = {.last = 10, .from_seq = -1};

static const struct flag flags[] = {
    {"--last", "N", &flag_count, &options.last, 0, INT32_MAX, "start with the last N entries"},
    {"--from-seq", "N", &flag_position, &options.from_seq, .help = "start with this entry instead"},
    {"--no-follow", NULL, &flag_switch, &options.no_follow,
     .help = "stop at the newest entry, and wait for no more"},
    TARGET_FLAGS,
    {0},
};

struct tail {
    struct target *target; /* Its run is an id, since a seq belongs to one run. */
    int64_t seen;          /* The last seq that has been printed or skipped. */
    int64_t last;          /* The seq to stop at. */
    bool is_over;
    bool is_lost; /* The user has been told that the server is away. */
    struct event_reader reader;
    bool has_event;
};

static void enter(struct tail *tail, const char *run_id, int64_t from_seq)
{
    buf_clear(&tail->target->run);
    buf_add_text(&tail->target->run, run_id);
    tail->seen = from_seq - 1;
}

static void print_item(const struct tail *tail, cJSON *item)
{
    const cJSON *entry = remote_member(item, "entry");

    if (target_options.json)
        print_json(cJSON_AddStringToObject(item, "runId", buf_text(&tail->target->run)) != NULL
                       ? item
                       : NULL);
    else
        print_text(stdout, "%s %6" PRId64 "  %s", remote_text(entry, "at"),
                   remote_number(entry, "seq"), remote_text(item, "sentence"));
}

static bool print_page(struct tail *tail, int *count)
{
    const cJSON *items;
    char path[96];
    cJSON *item;

    snprintf(path, sizeof path, "/timeline?after=%" PRId64 "&limit=%d", tail->seen, PAGE_ENTRIES);
    if (!target_try(tail->target, (struct remote_request){"GET", .path = path}))
        return false;
    if (tail->is_lost)
        fputs("cordon: the server is back\n", stderr);
    tail->is_lost = false;
    items = remote_member(tail->target->answer.json, "timeline");
    cJSON_ArrayForEach (item, items) {
        if (tail->seen >= tail->last)
            break;
        print_item(tail, item);
        tail->seen = remote_number(remote_member(item, "entry"), "seq");
        ++*count;
    }
    tail->is_over = fflush(stdout) != 0 || tail->seen >= tail->last;
    return true;
}

/* Breaks off at the first event. */
static bool hear(void *context, const char *bytes, size_t len)
{
    const struct buf input = {.data = (char *)bytes, .len = len};
    struct tail *tail = context;

    for (size_t at = 0; at < len && !tail->has_event;) {
        const enum event_step step = events_read(&tail->reader, &input, &at);

        tail->has_event = step == EVENT_COMPLETE;
        if (step == EVENT_BLANK)
            buf_clear(&tail->reader.event);
    }
    return !tail->has_event;
}

static void follow_seal(struct tail *tail)
{
    struct buf data = {0};
    const char *successor;
    cJSON *seal;

    event_data(&tail->reader.event, &data);
    seal = cJSON_Parse(buf_text(&data));
    successor = remote_text(seal, "successor");
    tail->is_over = successor[0] == '\0';
    print_text(target_options.json ? stderr : stdout, "The run %s is sealed%s%s.",
               buf_text(&tail->target->run), tail->is_over ? "" : ", and the team goes on in ",
               successor);
    enter(tail, successor, 0);
    cJSON_Delete(seal);
    buf_free(&data);
}

/* A stream that the server ends with no event is no failure: the next request tells why it did. */
static bool await_more(struct tail *tail)
{
    static const char sealed[] = "event: sealed\n";
    char path[64];
    bool ok;

    snprintf(path, sizeof path, "/entries?after=%" PRId64, tail->seen);
    tail->has_event = false;
    ok = target_try(tail->target,
                    (struct remote_request){"GET", path, .header = "Accept: text/event-stream",
                                            .receive = hear, .context = tail}) ||
         tail->has_event;
    if (tail->has_event && strncmp(buf_text(&tail->reader.event), sealed, strlen(sealed)) == 0)
        follow_seal(tail);
    buf_free(&tail->reader.event);
    tail->reader = (struct event_reader){0};
    return ok;
}

/* Waits out a failure that may pass. False for any other. */
static bool recover(struct tail *tail)
{
    struct target *target = tail->target;

    if (options.no_follow || (target->answer.status != 0 && target->answer.status <= 500))
        return target_complain(target, &target->answer);
    if (!tail->is_lost)
        command_failed("%s; trying again", buf_text(&target->answer.error));
    tail->is_lost = true;
    do
        usleep(RETRY_MS * 1000);
    while (!target_find_again(target));
    return true;
}

static bool advance(struct tail *tail)
{
    int count = 0;

    if (!print_page(tail, &count))
        return false;
    if (tail->is_over || count == PAGE_ENTRIES)
        return true;
    if (count == 0 && !await_more(tail))
        return false;
    if (!tail->is_over && !options.no_follow && (count > 0 || !tail->has_event))
        usleep(GATHER_MS * 1000);
    return true;
}

static bool follow(struct target *target)
{
    struct tail tail = {.target = target, .last = INT64_MAX};
    cJSON *state = target_get(target, "");
    const int64_t entries = remote_number(state, "entries");
    int64_t from = entries > (int64_t)options.last ? entries - (int64_t)options.last : 0;
    bool ok = state != NULL;

    if (options.from_seq >= 0)
        from = options.from_seq;
    if (options.no_follow)
        tail.last = entries - 1;
    enter(&tail, remote_text(state, "runId"), from);
    cJSON_Delete(state);
    while (ok && !tail.is_over)
        ok = advance(&tail) || recover(&tail);
    return ok;
}

static int run(void)
{
    return target_run(follow);
}

const struct command tail_command = {
    .name = "tail",
    .summary = "Follow a team's journal, in sentences",
    .flags = flags,
    .makes_requests = true,
    .run = run,
};
