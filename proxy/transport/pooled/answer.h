/* Reads an HTTP/1.1 answer with llhttp, in pieces of any size, and reports it to its fetch. */
#ifndef CORDON_PROXY_TRANSPORT_POOLED_ANSWER_H
#define CORDON_PROXY_TRANSPORT_POOLED_ANSWER_H

#include "proxy/transport/transport.h"

#include <llhttp.h>

struct answer {
    struct fetch *fetch;
    bool is_to_head;
    bool ended;      /* Its last byte has been read. */
    bool keeps_open; /* The connection is fit for another request. */
    llhttp_t parser;
    bool has_status_line;
    bool has_body;
    struct buf line;           /* An unfinished line of the head. */
    struct inflater *inflater; /* NULL unless the body is compressed. */
};

/* After any of these the fetch may have a problem, and then only answer_free may follow. */
void answer_begin(struct answer *answer, struct fetch *fetch, bool is_to_head);
void answer_read(struct answer *answer, const char *bytes, size_t len);
/* The upstream has closed the connection in good order. */
void answer_read_end(struct answer *answer);
/* Whether compressed bytes wait. Until none do, answer_inflate takes the place of reading. */
bool answer_has_backlog(const struct answer *answer);
/* Hands the fetch a bounded part of them. */
void answer_inflate(struct answer *answer);
void answer_free(struct answer *answer);

#endif
