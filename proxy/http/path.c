#include "proxy/http/path.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DECODINGS = 4
};

static void decode_parameter(const char *segment, size_t len, char out[PATH_PARAMETER_MAX + 1])
{
    char text[3 * PATH_PARAMETER_MAX + 1];

    out[0] = '\0';
    if (len >= sizeof text)
        return;
    memcpy(text, segment, len);
    text[len] = '\0';
    len = MHD_http_unescape(text);
    if (len <= PATH_PARAMETER_MAX && len == strlen(text))
        memcpy(out, text, len + 1);
}

bool path_matches(const char *pattern, const char *path, struct path_match *out)
{
    const char *segments[PATH_PARAMETERS];
    size_t count = 0;

    for (; *pattern != '\0' && *pattern != '*'; pattern++) {
        if (*pattern == '?' && *path != '/' && *path != '\0' && count < PATH_PARAMETERS) {
            segments[count++] = path;
            path += strcspn(path, "/");
        } else if (*pattern != *path++) {
            return false;
        }
    }
    if (*path != '\0' && (*path != '/' || (*pattern != '*' && path[1] != '\0')))
        return false;
    for (size_t i = 0; i < count; i++)
        decode_parameter(segments[i], strcspn(segments[i], "/"), out->parameters[i]);
    out->rest = path;
    return true;
}

/* Some servers take a backslash for a slash, and some drop what follows a ';' in a segment. */
static bool has_dot_segment(const char *path)
{
    while (*path != '\0') {
        size_t dots;

        path += strspn(path, "/\\");
        dots = strspn(path, ".");
        if ((dots == 1 || dots == 2) && strchr("/\\;?#", path[dots]) != NULL)
            return true;
        path += strcspn(path, "/\\");
    }
    return false;
}

static bool is_url_text(const char *text)
{
    for (; text != NULL && *text != '\0'; text++) {
        if ((unsigned char)*text <= ' ' || *text == 0x7F || *text == '#')
            return false;
    }
    return true;
}

bool path_stays_inside(const char *path, const char *query, struct problem *problem)
{
    size_t len = strlen(path);
    bool inside = false;
    char *text;

    if (!is_url_text(path) || !is_url_text(query))
        return PROBLEM(problem, PROBLEM_INVALID_PATH,
                       "percent-encode spaces, control characters and '#' in the path and query");
    if (len == 0)
        return true;
    if ((text = strdup(path)) == NULL) {
        problem_no_memory(problem);
        return false;
    }
    for (int round = 0; !inside && round <= MOST_DECODINGS; round++) {
        size_t before = len;

        if (strlen(text) != len || has_dot_segment(text))
            break;
        len = MHD_http_unescape(text);
        inside = len == before;
    }
    free(text);
    return inside || PROBLEM(problem, PROBLEM_INVALID_PATH,
                             "the path may not hold a \".\" or \"..\" segment or a NUL, however "
                             "they are encoded");
}

void path_decode(struct buf *out, const char *path)
{
    buf_add(out, path, strlen(path) + 1);
    if (!out->failed)
        out->len = MHD_http_unescape(out->data);
}

void path_join(struct buf *out, const char *url, const char *path, const char *query)
{
    const char *own_query = url + strcspn(url, "?");
    size_t len = (size_t)(own_query - url);

    if (*path != '\0' && url[len - 1] == '/')
        len--;
    buf_add(out, url, len);
    buf_add_text(out, path);
    buf_add_text(out, own_query);
    if (query != NULL && *query != '\0')
        buf_printf(out, "%c%s", *own_query != '\0' ? '&' : '?', query);
}
