/* An upstream's answer, read whole and in pieces: both must end the same way. */
#include "proxy/transport/pooled/answer.h"
#include "test/fuzz/fuzz.h"

#include "proxy/base/limits.h"

static bool is_open(const struct answer *answer)
{
    return answer->fetch->problem.kind == PROBLEM_NONE && !answer->ended;
}

static void inflate_all(struct answer *answer)
{
    while (answer->fetch->problem.kind == PROBLEM_NONE && answer_has_backlog(answer))
        answer_inflate(answer);
}

/* Says whether the connection would be used again. */
static bool read_in_pieces(struct fetch *fetch, const struct buf *bytes, size_t size, bool to_head)
{
    struct answer answer;
    size_t at = 0;

    answer_begin(&answer, fetch, to_head);
    while (at < bytes->len && is_open(&answer)) {
        struct buf piece =
            tight_copy(bytes->data + at, size < bytes->len - at ? size : bytes->len - at);

        answer_read(&answer, piece.data, piece.len);
        inflate_all(&answer);
        at += piece.len;
        buf_free(&piece);
    }
    if (is_open(&answer))
        answer_read_end(&answer);
    inflate_all(&answer);
    answer_free(&answer);
    return answer.keeps_open && at == bytes->len;
}

/* The parts are the answer, a byte for the size of the pieces, and anything to make it a HEAD's. */
void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    const size_t size = 1 + (unsigned char)parts[1].data[0];
    struct fetch whole = {0}, cut = {0};
    bool whole_reuses, cut_reuses;

    limits.body_bytes = MIB;
    whole_reuses = read_in_pieces(&whole, &parts[0], SIZE_MAX, count > 2);
    cut_reuses = read_in_pieces(&cut, &parts[0], size, count > 2);
    CHECK((whole.problem.kind == PROBLEM_NONE) == (cut.problem.kind == PROBLEM_NONE));
    if (whole.problem.kind == PROBLEM_NONE) {
        CHECK(whole.status >= 200 && whole.status == cut.status && whole_reuses == cut_reuses);
        CHECK(same_bytes(&whole.reply_headers, cut.reply_headers.data, cut.reply_headers.len));
        CHECK(same_bytes(&whole.body, cut.body.data, cut.body.len));
    }
    fetch_end(&whole);
    fetch_end(&cut);
}
