/* llhttp checks the head and finds the end of the body. The head's lines also go to fetch.c as they
 * were written, so that its rules of framing hold whatever a version of llhttp lets pass. */
#include "proxy/transport/pooled/answer.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

enum {
    LINE_BYTES = 64 * 1024,
    INFLATED_BYTES = 64 * 1024,
    GZIP_OR_ZLIB = MAX_WBITS + 32,
    NO_BODY = 1, /* From on_headers_complete. */
};

struct inflater {
    z_stream stream;
    struct buf input;
    bool has_more;
    bool ended;
};

static void fail(struct answer *answer, const char *why)
{
    problem_set(&answer->fetch->problem, PROBLEM_UPSTREAM_FAILED, "the upstream's answer %s", why);
}

static bool is_well(const struct answer *answer)
{
    return answer->fetch->problem.kind == PROBLEM_NONE;
}

static int on_head(llhttp_t *parser)
{
    struct answer *answer = parser->data;
    const unsigned status = parser->status_code;
    const bool chunked = parser->flags & F_CHUNKED;

    if (status < 100 || status == 101)
        fail(answer, "has no status from 200 to 599");
    if (!fetch_got_head(answer->fetch, status) || (!chunked && parser->flags & F_TRANSFER_ENCODING))
        return -1;
    answer->keeps_open = true;
    if (status == 204 || status == 304)
        answer->keeps_open = !chunked && parser->content_length == 0;
    else if (status >= 200 && !answer->is_to_head)
        return 0;
    return NO_BODY;
}

/* Some servers compress although they were asked not to, and the gates must read what is meant. */
static void choose_coding(struct answer *answer)
{
    const char *coding = fetch_header(answer->fetch, "Content-Encoding");

    if (coding == NULL || *coding == '\0' || strcasecmp(coding, "identity") == 0 ||
        strcasecmp(coding, "none") == 0)
        return;
    if (strcasecmp(coding, "gzip") != 0 && strcasecmp(coding, "x-gzip") != 0 &&
        strcasecmp(coding, "deflate") != 0)
        fail(answer, "has a Content-Encoding that was not asked for");
    else if ((answer->inflater = calloc(1, sizeof *answer->inflater)) == NULL ||
             inflateInit2(&answer->inflater->stream, GZIP_OR_ZLIB) != Z_OK)
        problem_no_memory(&answer->fetch->problem);
}

static int on_body(llhttp_t *parser, const char *bytes, size_t len)
{
    struct answer *answer = parser->data;

    if (len == 0)
        return 0;
    if (!answer->has_body)
        choose_coding(answer);
    answer->has_body = true;
    if (!is_well(answer))
        return -1;
    if (answer->inflater == NULL)
        return fetch_got_body(answer->fetch, bytes, len) ? 0 : -1;
    buf_add(&answer->inflater->input, bytes, len);
    answer->inflater->has_more = true;
    if (answer->inflater->input.failed)
        problem_no_memory(&answer->fetch->problem);
    return is_well(answer) ? 0 : -1;
}

static int on_end(llhttp_t *parser)
{
    struct answer *answer = parser->data;

    answer->ended = answer->fetch->status != 0;
    answer->keeps_open &= llhttp_should_keep_alive(parser) != 0;
    return HPE_PAUSED;
}

static void expect_head(struct answer *answer)
{
    static const llhttp_settings_t settings = {
        .on_headers_complete = on_head, .on_body = on_body, .on_message_complete = on_end};

    llhttp_init(&answer->parser, HTTP_RESPONSE, &settings);
    answer->parser.data = answer;
    answer->has_status_line = false;
}

void answer_begin(struct answer *answer, struct fetch *fetch, bool is_to_head)
{
    *answer = (struct answer){.fetch = fetch, .is_to_head = is_to_head};
    expect_head(answer);
}

static void parse(struct answer *answer, const char *bytes, size_t len)
{
    const llhttp_errno_t result = llhttp_execute(&answer->parser, bytes, len);

    if (result == HPE_PAUSED && !answer->ended)
        expect_head(answer);
    else if (result == HPE_PAUSED)
        answer->keeps_open &= llhttp_get_error_pos(&answer->parser) == bytes + len;
    else if (result != HPE_OK)
        fail(answer, "is malformed, or gives no single length for its body");
}

/* The line ends in LF, with or without a CR before it. */
static void read_line(struct answer *answer, const char *line, size_t whole)
{
    const size_t len = whole - 1 - (whole > 1 && line[whole - 2] == '\r');
    const char *colon = memchr(line, ':', len);

    if (memchr(line, '\r', len) != NULL || *line == ' ' || *line == '\t' ||
        (answer->has_status_line ? len > 0 && colon == NULL
                                 : len < 5 || memcmp(line, "HTTP/", 5) != 0)) {
        fail(answer, "has a malformed head");
        return;
    }
    if (answer->has_status_line && colon != NULL &&
        !fetch_got_header(answer->fetch, line, (size_t)(colon - line), colon + 1,
                          (size_t)(line + len - colon - 1)))
        return;
    answer->has_status_line = true;
    parse(answer, line, whole - len == 2 ? whole : len);
    if (whole - len == 1 && is_well(answer))
        parse(answer, "\r\n", 2);
}

void answer_read(struct answer *answer, const char *bytes, size_t len)
{
    struct buf *line = &answer->line;

    while (len > 0 && answer->fetch->status == 0 && is_well(answer)) {
        const char *end = memchr(bytes, '\n', len);
        const size_t taken = end != NULL ? (size_t)(end + 1 - bytes) : len;

        if (line->len + taken > LINE_BYTES) {
            fail(answer, "has too long a line in its head");
        } else if (end != NULL && line->len == 0) {
            read_line(answer, bytes, taken);
        } else {
            buf_add(line, bytes, taken);
            if (line->failed) {
                problem_no_memory(&answer->fetch->problem);
            } else if (end != NULL) {
                read_line(answer, line->data, line->len);
                buf_clear(line);
            }
        }
        bytes += taken;
        len -= taken;
    }
    if (len > 0 && answer->ended)
        answer->keeps_open = false;
    else if (len > 0 && is_well(answer))
        parse(answer, bytes, len);
}

void answer_read_end(struct answer *answer)
{
    if (answer->fetch->status != 0 && !answer->ended)
        llhttp_finish(&answer->parser);
    if (!answer->ended)
        fail(answer, "broke off before its end");
    answer->keeps_open = false;
}

bool answer_has_backlog(const struct answer *answer)
{
    return answer->inflater != NULL &&
           (answer->inflater->has_more || (answer->ended && !answer->inflater->ended));
}

void answer_inflate(struct answer *answer)
{
    static char output[INFLATED_BYTES];
    struct inflater *inflater = answer->inflater;
    z_stream *stream = &inflater->stream;
    int result;

    stream->next_in = (Bytef *)inflater->input.data;
    stream->avail_in = (uInt)inflater->input.len;
    stream->next_out = (Bytef *)output;
    stream->avail_out = sizeof output;
    result = inflate(stream, Z_SYNC_FLUSH);
    buf_consume(&inflater->input, inflater->input.len - stream->avail_in);
    inflater->ended = result == Z_STREAM_END;
    inflater->has_more = !inflater->ended && stream->avail_out == 0;
    if (result == Z_MEM_ERROR)
        problem_no_memory(&answer->fetch->problem);
    else if (inflater->ended ? inflater->input.len > 0
                             : result != Z_OK && (result != Z_BUF_ERROR || answer->ended))
        fail(answer, "is not compressed as its Content-Encoding says");
    else if (stream->avail_out < sizeof output &&
             !fetch_got_body(answer->fetch, output, sizeof output - stream->avail_out))
        inflater->has_more = false;
}

void answer_free(struct answer *answer)
{
    buf_free(&answer->line);
    if (answer->inflater == NULL)
        return;
    inflateEnd(&answer->inflater->stream);
    buf_free(&answer->inflater->input);
    free(answer->inflater);
}
