#include "proxy/demo/client.h"

#include "proxy/demo/say.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

long demo_request(const struct demo_peer *peer, const char *path, const char *body,
                  struct buf *answer)
{
    const struct remote remote = {.url = peer->url, .token = peer->token};
    const struct remote_request request = {body != NULL ? "POST" : "GET", path, .body = body};
    struct remote_answer got = {0};
    long status;

    if (!remote_send(&remote, &request, &got) && got.status == 0)
        demo_complain("%s", buf_text(&got.error));
    status = got.status;
    buf_add(answer, got.body.data, got.body.len);
    remote_answer_free(&got);
    return status;
}

bool demo_fetch(const struct demo_peer *peer, const char *path, const char *body, long wanted,
                struct buf *answer)
{
    long status = demo_request(peer, path, body, answer);

    /* Only an error's body is shown, since a success may carry tokens. */
    if (status != wanted && status != 0)
        demo_complain("%s%s answered %ld, not %ld %s", peer->url, path, status, wanted,
                      status >= 400 ? buf_text(answer) : "");
    return status == wanted;
}

static cJSON *fetch_json(const struct demo_peer *peer, const char *path, const char *body,
                         long wanted)
{
    struct buf answer = {0};
    cJSON *json = NULL;

    if (demo_fetch(peer, path, body, wanted, &answer)) {
        json = cJSON_Parse(buf_text(&answer));
        if (json == NULL)
            demo_complain("%s%s did not answer with JSON", peer->url, path);
    }
    buf_free(&answer);
    return json;
}

cJSON *demo_get(const struct demo_peer *peer, const char *path)
{
    return fetch_json(peer, path, NULL, 200);
}

cJSON *demo_post(const struct demo_peer *peer, const char *path, long wanted, const char *format,
                 ...)
{
    char *body;
    va_list args;

    va_start(args, format);
    int len = vasprintf(&body, format, args);
    va_end(args);
    if (len < 0) {
        demo_complain("out of memory");
        return NULL;
    }
    cJSON *json = fetch_json(peer, path, body, wanted);
    free(body);
    return json;
}

int demo_number(const cJSON *object, const char *name)
{
    return (int)remote_number(object, name);
}
