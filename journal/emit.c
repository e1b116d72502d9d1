#include "journal/emit.h"

#include "verifier/base/vet.h"

#include <ctype.h>

/* A control byte takes six in JSON. A body that is full of them is no text, whatever its coding. */
static bool is_text(const struct buf *body)
{
    size_t controls = 0;

    for (size_t i = 0; i < body->len; i++)
        controls += (unsigned char)body->data[i] < ' ' && !isspace((unsigned char)body->data[i]);
    return controls <= 1024 + body->len / 8 && utf8_is_valid(body->data, body->len);
}

void emit_body(struct buf *out, const struct buf *body)
{
    if (is_text(body))
        emit_text(out, "body", buf_text(body), body->len);
    else
        emit_base64(out, "bodyBase64", body->data, body->len);
}

size_t emit_body_size(const struct buf *body)
{
    size_t size = sizeof ",\"bodyBase64\":\"\"";

    if (!is_text(body))
        return size + (body->len + 2) / 3 * 4;
    for (size_t i = 0; i < body->len; i++) {
        const unsigned char byte = (unsigned char)body->data[i];

        if (byte >= ' ')
            size += byte == '"' || byte == '\\' ? 2 : 1;
        else
            size += byte >= '\b' && byte <= '\r' && byte != '\v' ? 2 : 6;
    }
    return size;
}

void emit_edges(struct buf *out, const char *key, const struct graph *graph,
                const struct names *agents)
{
    emit_open(out, key, '[');
    for (size_t i = 0; i < graph->count; i++) {
        emit_open(out, NULL, '[');
        emit_string(out, NULL, agents->items[graph->edges[i].from]);
        emit_string(out, NULL, agents->items[graph->edges[i].to]);
        emit_close(out, ']');
    }
    emit_close(out, ']');
    out->failed |= graph->failed;
}

void emit_entry(struct buf *out, const struct shaped_entry *shaped)
{
    emit_int(out, "seq", shaped->entry.seq);
    emit_digest(out, "digest", &shaped->digest);
    emit_raw(out, "entry", shaped->canonical, shaped->canonical_len);
}
