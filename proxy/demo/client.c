#include "proxy/demo/client.h"

#include "proxy/demo/say.h"

#include <curl/curl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TIMEOUT_SECONDS = 30
};

static size_t collect(char *bytes, size_t size, size_t count, void *context)
{
    struct buf *answer = context;

    buf_add(answer, bytes, size * count);
    return answer->failed ? 0 : size * count;
}

long demo_request(const struct demo_peer *peer, const char *path, const char *body,
                  struct buf *answer)
{
    char url[sizeof peer->url * 2];
    long status = 0;
    CURL *curl = curl_easy_init();

    snprintf(url, sizeof url, "%s%s", peer->url, path);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* http_proxy would divert even loopback. */
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    if (peer->token[0] != '\0') {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, peer->token);
    }
    if (body != NULL)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);

    CURLcode result = curl_easy_perform(curl);
    if (result == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    else
        demo_complain("%s: %s", url, curl_easy_strerror(result));
    curl_easy_cleanup(curl);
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

const cJSON *demo_member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

const char *demo_text(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(demo_member(object, name));

    return text != NULL ? text : "";
}

int demo_number(const cJSON *object, const char *name)
{
    const cJSON *member = demo_member(object, name);

    return cJSON_IsNumber(member) ? member->valueint : -1;
}

bool demo_lists(const cJSON *object, const char *name, const char *text)
{
    const cJSON *list = demo_member(object, name);
    const cJSON *item;

    cJSON_ArrayForEach (item, list) {
        if (cJSON_IsString(item) && strcmp(item->valuestring, text) == 0)
            return true;
    }
    return false;
}
