/* Splitting and rewriting server-sent events. */
#include "proxy/http/events.h"
#include "test/unit/run_tests.h"

#include <string.h>

#define MARK "\xEF\xBB\xBF"

/* In `steps`, each complete event is followed by '|' and each blank by '~'. */
static const struct {
    const char *input;
    const char *steps;
} streams[] = {
    {"data: a\n\ndata: b\n\n", "data: a\n\n|data: b\n\n|"},
    {"data: a\r\rdata: b\r\n\r\n", "data: a\n\n|data: b\n\n|"},
    {"data: a\n\rid: 1\r\n\n", "data: a\n\n|id: 1\n\n|"},
    {MARK MARK "data: " MARK "\n\n", "data: " MARK "\n\n|"},
    {MARK ": secret\n\n", ":\n~\n~"},
    {"data: a\r: secret\r\r", "data: a\n:\n\n|"},
    {"data: unfinished\r\n", ""},
};

static void feed(struct event_reader *reader, const char *bytes, size_t len, struct buf *steps)
{
    struct buf input = {0};

    buf_add(&input, bytes, len);
    for (size_t at = 0; at < len;) {
        enum event_step step = events_read(reader, &input, &at);

        if (step == EVENT_INCOMPLETE)
            continue;
        buf_printf(steps, "%s%c", reader->event.data, step == EVENT_BLANK ? '~' : '|');
        buf_clear(&reader->event);
    }
    buf_free(&input);
}

START_TEST(a_stream_reads_the_same_wherever_it_is_split)
{
    const char *input = streams[_i].input;

    for (size_t split = 0; split < strlen(input); split++) {
        struct event_reader reader = {0};
        struct buf steps = {0};

        feed(&reader, input, split, &steps);
        feed(&reader, input + split, strlen(input) - split, &steps);
        ck_assert_str_eq(buf_text(&steps), streams[_i].steps);
        buf_free(&steps);
        buf_free(&reader.event);
    }
}
END_TEST

START_TEST(data_is_joined_and_replaced)
{
    struct buf event = {0}, data = {0};

    buf_add_text(&event, "id: 7\ndata:a\ndata\ndatas: x\ndata:  b\n\n");
    event_data(&event, &data);
    ck_assert_str_eq(buf_text(&data), "a\n\n b");
    buf_clear(&data);
    buf_add_text(&data, "\n{\r\n\r\n\"a\":1\r}\n");
    event_replace_data(&event, &data);
    ck_assert_str_eq(buf_text(&event), "id: 7\ndatas: x\ndata: {\"a\":1}\n\n");
    buf_free(&event);
    buf_free(&data);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(a_stream_reads_the_same_wherever_it_is_split, streams),
                     ONCE(data_is_joined_and_replaced));
}
