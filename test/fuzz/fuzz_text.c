/* Text that is not JSON. The first part is read as a path, labels, a trace's context, a collector's
 * answer and an event stream, and held to the second as a pattern. All parts are a command line. */
#include "proxy/api/routes.h"
#include "proxy/base/text.h"
#include "proxy/cli/flags.h"
#include "proxy/gate/labels.h"
#include "proxy/http/address.h"
#include "proxy/http/events.h"
#include "proxy/telemetry/otlp.h"
#include "proxy/telemetry/w3c.h"
#include "test/fuzz/stage.h"
#include "verifier/base/vet.h"

#include <fnmatch.h>
#include <string.h>

static void check_path(const char *path, const char *query)
{
    struct call *call = stage_call(NULL, NULL, (struct buf){0});
    struct buf decoded = {0}, url = {0};
    size_t len;

    call->request->path = path;
    CHECK((routes_find(call) == NULL) == (call->problem.kind != PROBLEM_NONE));
    stage_end(call);
    if (*path == '/' && path_stays_inside(path, query, &(struct problem){0})) {
        path_decode(&decoded, path);
        CHECK(strlen(decoded.data) == decoded.len && strstr(decoded.data, "/../") == NULL);
        path_join(&url, "http://b.test/in/?k=v", path, query);
        CHECK(strncmp(url.data, "http://b.test/in/", 17) == 0 && !strpbrk(url.data, " \r\n#"));
    }
    CHECK(url_authority(path, &len) + len <= path + strlen(path));
    CHECK(url_path(path) != NULL);
    CHECK(!address_trusts(path) || *path != '\0');
    buf_free(&decoded);
    buf_free(&url);
}

static void check_labels(const struct run *run, const char *lines)
{
    struct problem problem = {0};
    struct labels labels = {0};
    struct buf headers = {0};

    stage_headers(&headers, lines);
    labels_read(&labels, &headers, run, &problem);
    /* The run has no entry that is data. */
    CHECK(!labels.from_data || problem.kind != PROBLEM_NONE);
    buf_free(&headers);
}

static void check_telemetry(const char *text)
{
    enum {
        HEAD_BYTES = 2,
        MOST_BYTES = 100
    };
    struct w3c_context context, again;
    char written[TRACEPARENT_SIZE];
    struct buf field = {0};

    if (traceparent_read(text, &context)) {
        CHECK(traceparent_read(traceparent_write(&context, written), &again));
        CHECK(memcmp(&context, &again, sizeof context) == 0);
    }
    protobuf_add_text(&field, 1, text, MOST_BYTES);
    CHECK(field.data[1] <= MOST_BYTES && (size_t)field.data[1] == field.len - HEAD_BYTES);
    CHECK(utf8_is_valid(field.data + HEAD_BYTES, field.len - HEAD_BYTES));
    buf_free(&field);
}

static void check_replacement(struct buf *event)
{
    static char json[] = "{\r\n}";
    struct buf data = {0};

    event_data(event, &data);
    CHECK(data.len < event->len);
    buf_clear(&data);
    event_replace_data(event, &(struct buf){.data = json, .len = sizeof json - 1});
    event_data(event, &data);
    CHECK(same_bytes(&data, "{}", 2));
    buf_free(&data);
}

/* The stream as it would be passed on, if it came in pieces of this size. */
static struct buf split_events(const struct buf *stream, size_t size)
{
    struct event_reader reader = {0};
    struct buf out = {0};

    for (size_t from = 0; from < stream->len; from += size) {
        size_t left = stream->len - from;
        struct buf piece = tight_copy(stream->data + from, left < size ? left : size);

        for (size_t at = 0; at < piece.len;) {
            enum event_step step = events_read(&reader, &piece, &at);

            if (step == EVENT_INCOMPLETE)
                continue;
            buf_add(&out, reader.event.data, reader.event.len);
            if (step == EVENT_COMPLETE)
                check_replacement(&reader.event);
            buf_clear(&reader.event);
        }
        buf_free(&piece);
    }
    buf_free(&reader.event);
    return out;
}

static void check_events(const struct buf *stream)
{
    struct buf whole = split_events(stream, stream->len);
    struct buf others[] = {split_events(stream, 1 + stream->len % 7),
                           split_events(&whole, whole.len)};

    for (size_t i = 0; i < COUNT_OF(others); i++) {
        CHECK(same_bytes(&others[i], whole.data, whole.len));
        buf_free(&others[i]);
    }
    buf_free(&whole);
}

static void check_flags(char *const *arguments)
{
    size_t size = 2, count = 2;
    int64_t position = 0;
    const char *text = "unset", *operand = NULL;
    bool on;
    const struct flag flags[] = {
        {"--size", "SIZE", &flag_size, &size, 2, (size_t)2 << 30, ""},
        {"--count", "N", &flag_count, &count, 2, 900, ""},
        {"--from", "N", &flag_position, &position, .help = ""},
        {"--name", "TEXT", &flag_text, &text, .help = ""},
        {"--listen", "HOST:PORT", &flag_address, &text, .help = ""},
        {"--url", "URL", &flag_url, &text, .help = ""},
        {"--json", NULL, &flag_switch, &on, .help = ""},
        {0},
    };
    struct buf error = {0};

    CHECK(flags_read(flags, arguments, &operand, &error) != FLAGS_WRONG || error.len > 0);
    CHECK(size >= 2 && size <= flags[0].max && count >= 2 && count <= flags[1].max);
    CHECK(position >= 0 && *text != '\0');
    buf_free(&error);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    static struct call *creation;
    const char *text = parts[0].data, *pattern = parts[1].data;
    char *arguments[MOST_PARTS + 1] = {0};
    char journaled[ENTRY_TEXT_MAX + 1];

    if (creation == NULL)
        creation = stage_example();
    check_path(text, pattern);
    check_labels(creation->run, text);
    check_telemetry(text);
    CHECK(otlp_count_rejected(&parts[0], count) <= count);
    check_events(&parts[0]);
    if (strpbrk(pattern, "?[\\") == NULL)
        CHECK(text_matches(pattern, text) == (fnmatch(pattern, text, 0) == 0));
    CHECK(text_is_printable(text_for_journal(text, journaled), 0, ENTRY_TEXT_MAX));
    for (size_t i = 0; i < count; i++)
        arguments[i] = parts[i].data;
    check_flags(arguments);
}
