#include "proxy/http/head_room.h"

#include <microhttpd.h>
#include <string.h>

enum {
    RECORD_BYTES = 64, /* What the library adds for each header, cookie and query parameter. */
    OWN_HEADER_BYTES = 1536, /* Cordon's own headers, at their longest, take less. */
    LEAST_ROOM_BYTES = 512,
    REFUSAL_BYTES = 768,
    MOST_PARAMETERS = 32,
};

/* The library has no option for this. It shows the URL as const, but that is its own read buffer,
 * which it goes on to cut up in place, so an emptied query gives it nothing to index. */
void head_room_spare_query(struct request *request, char *query)
{
    size_t count = 1;

    for (const char *at = query; (at = strchr(at, '&')) != NULL; at++)
        count++;
    if ((request->has_long_query = count > MOST_PARAMETERS))
        *query = '\0';
}

/* The library makes a copy of the cookies. */
static size_t bytes_taken(const struct request *request)
{
    const char *cookies = request_header(request, MHD_HTTP_HEADER_COOKIE);
    const int records = MHD_get_connection_values(
        request->connection, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, NULL, NULL);

    return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)
               ->header_size +
           (size_t)records * RECORD_BYTES + (cookies != NULL ? strlen(cookies) : 0);
}

bool head_room_measure(struct request *request, struct problem *problem)
{
    const size_t most = CONNECTION_BYTES - OWN_HEADER_BYTES - LEAST_ROOM_BYTES;
    const size_t taken = bytes_taken(request);

    if (taken > most)
        return PROBLEM(problem, PROBLEM_HEAD_TOO_LARGE,
                       "the URL and the headers are over %zu bytes, with %d more for each header",
                       most, RECORD_BYTES);
    request->header_room = most - taken + LEAST_ROOM_BYTES;
    return true;
}

bool head_room_is_gone(const struct request *request)
{
    return bytes_taken(request) > CONNECTION_BYTES - REFUSAL_BYTES;
}
