/* The texts that vouch for destinations: trusted results, the members that "vouches" names, and the
 * principal's words. They belong to the team, and take at most --max-vouch-bytes. */
#ifndef CORDON_PROXY_FLOW_VOUCHES_H
#define CORDON_PROXY_FLOW_VOUCHES_H

#include "proxy/flow/destinations.h"
#include "proxy/run/run.h"

enum {
    VOUCHING_TEXT_BYTES = 1024 * 1024 /* The rest of a longer text vouches for nothing. */
};

/* These letters are stored. */
enum voucher {
    VOUCHER_RESULT = 'r',
    VOUCHER_MEMBERS = 'm', /* Only a whole value of the text vouches. */
    VOUCHER_PRINCIPAL = 'p',
};

/* The text is a voucher's letter and then marked text, as proxy/flow/words.h makes it. Returns
 * whether it has queued a write. */
bool vouches_add(struct run *run, const struct buf *text, const struct digest *digest);
/* The number that the next text will get, which is the time of a taint. */
uint32_t vouches_time(const struct run *run);
size_t vouches_bytes(const struct run *run);

/* A search for destinations in the texts as they were when it began, whatever becomes of them. */
struct search {
    struct destinations *destinations;
    struct vouching_text *oldest[2], *newest[2];
    size_t work; /* The bytes that it may have to look through. */
};

/* On the loop. */
void search_begin(struct search *search, const struct run *run, struct destinations *destinations);
/* On any thread. Marks each destination that is vouched for, and ends the search. */
void search_finish(struct search *search);

#endif
