#include "proxy/remote/remote.h"

#include "proxy/base/system_bundle.h"
#include "proxy/base/terminal.h"
#include "proxy/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <strings.h>

enum {
    CONNECT_SECONDS = 10,
    SILENCE_SECONDS = 60,
    MOST_BODY_BYTES = 256 * 1024 * 1024,
};

struct transfer {
    CURL *curl;
    const struct remote_request *request;
    struct remote_answer *answer;
    int64_t heard_at; /* When a byte last moved, in microseconds from the start. */
    curl_off_t moved;
};

static bool is_success(long status)
{
    return status >= 200 && status <= 299;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    const struct transfer *transfer = context;
    const struct remote_request *request = transfer->request;
    struct buf *body = &transfer->answer->body;
    long status = 0;

    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    if (request->receive != NULL && is_success(status))
        return request->receive(request->context, bytes, size * count) ? size * count : 0;
    buf_add(body, bytes, size * count);
    return body->failed || body->len > MOST_BODY_BYTES ? 0 : size * count;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    static const char name[] = "ETag: ";
    const size_t skipped = sizeof name - 1;
    size_t len = size * count;

    while (len > 0 && isspace((unsigned char)bytes[len - 1]))
        len--;
    if (len > skipped && strncasecmp(bytes, name, skipped) == 0)
        buf_add(context, bytes + skipped, len - skipped);
    return size * count;
}

/* libcurl's own limit is on the average speed, which a quiet event stream would fall below. */
static int mind_silence(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                        curl_off_t sent)
{
    struct transfer *transfer = context;
    const long given = transfer->request->silence_seconds;
    curl_off_t now = 0;

    (void)to_get;
    (void)to_send;
    curl_easy_getinfo(transfer->curl, CURLINFO_TOTAL_TIME_T, &now);
    if (got + sent != transfer->moved)
        transfer->heard_at = now;
    transfer->moved = got + sent;
    return (now - transfer->heard_at) / 1000000 >= (given > 0 ? given : SILENCE_SECONDS);
}

/* A server that listens on every address names itself by the address of zeros. */
static bool is_this_machine(const char *host)
{
    const char *dot = strrchr(host, '.');
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return address.s_addr == INADDR_ANY || ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return strcasecmp(dot != NULL ? dot + 1 : host, "localhost") == 0 ||
           strcmp(host, "[::1]") == 0 || strcmp(host, "[::]") == 0;
}

static bool may_use_proxy(const char *url)
{
    CURLU *parsed = curl_url();
    char *host = NULL;
    const bool may = strncmp(url, "https://", strlen("https://")) == 0 && parsed != NULL &&
                     curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
                     curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                     !is_this_machine(host);

    curl_free(host);
    curl_url_cleanup(parsed);
    return may;
}

static bool add_header(struct curl_slist **headers, const char *line)
{
    struct curl_slist *longer = curl_slist_append(*headers, line);

    if (longer != NULL)
        *headers = longer;
    return longer != NULL;
}

/* False when memory runs out. */
static bool prepare(struct transfer *transfer, const struct remote *remote, const char *url,
                    struct curl_slist **headers)
{
    const struct remote_request *request = transfer->request;
    const char *bundle = system_bundle(curl_version_info(CURLVERSION_NOW)->cainfo);
    CURL *curl = transfer->curl;
    bool ok = add_header(headers, "Expect:") &&
              add_header(headers, request->body != NULL ? "Content-Type: application/json"
                                                        : "Content-Type:") &&
              (request->header == NULL || add_header(headers, request->header)) &&
              curl_easy_setopt(curl, CURLOPT_URL, url) == CURLE_OK &&
              curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method) == CURLE_OK &&
              ((remote->pinned_key == NULL && may_use_proxy(url)) ||
               curl_easy_setopt(curl, CURLOPT_PROXY, "") == CURLE_OK);

    if (remote->token != NULL && remote->token[0] != '\0') {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        ok = ok && curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, remote->token) == CURLE_OK;
    }
    if (bundle != NULL)
        ok = ok && curl_easy_setopt(curl, CURLOPT_CAINFO, bundle) == CURLE_OK &&
             curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, bundle) != CURLE_OUT_OF_MEMORY;
    if (remote->ca_file != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
        ok = ok && curl_easy_setopt(curl, CURLOPT_CAINFO, remote->ca_file) == CURLE_OK;
    }
    if (remote->pinned_key != NULL) {
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
        ok = ok && curl_easy_setopt(curl, CURLOPT_PINNEDPUBLICKEY, remote->pinned_key) == CURLE_OK;
    }
    if (request->body != NULL || strcmp(request->method, "POST") == 0)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body != NULL ? request->body : "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, *headers);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, mind_silence);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer->answer->etag);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    return ok;
}

static void explain_failure(const struct remote *remote, CURLcode code, const char *detail,
                            struct buf *error)
{
    if (code == CURLE_COULDNT_CONNECT) {
        buf_printf(error, "no server answers at %s", remote->url);
        return;
    }
    buf_printf(error, "the request to %s failed: ", remote->url);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        buf_add_text(error, "the server was silent for too long");
    else
        terminal_add_text(error, detail[0] != '\0' ? detail : curl_easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION && remote->ca_file == NULL)
        buf_add_text(error, " (--ca-file names the authority to trust)");
}

/* Only a problem's detail is shown, since another body could hold anything. */
static void explain_status(const struct remote *remote, struct remote_answer *answer)
{
    const char *detail = remote_text(answer->json, "detail");

    if (detail[0] != '\0')
        terminal_add_text(&answer->error, detail);
    else if (answer->status >= 300 && answer->status <= 399)
        buf_printf(&answer->error, "%s answered with a redirect, which is not followed",
                   remote->url);
    else
        buf_printf(&answer->error, "%s answered %ld, and not as Cordon would", remote->url,
                   answer->status);
}

bool remote_send(const struct remote *remote, const struct remote_request *request,
                 struct remote_answer *answer)
{
    struct transfer transfer = {curl_easy_init(), request, answer, 0, 0};
    char detail[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = NULL;
    CURLcode code = CURLE_OUT_OF_MEMORY;
    struct buf url = {0};

    remote_answer_free(answer);
    buf_printf(&url, "%s%s", remote->url, request->path);
    if (transfer.curl != NULL && !url.failed && prepare(&transfer, remote, url.data, &headers)) {
        curl_easy_setopt(transfer.curl, CURLOPT_ERRORBUFFER, detail);
        code = curl_easy_perform(transfer.curl);
    }
    if (code == CURLE_OK) {
        curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &answer->status);
        answer->json = cJSON_ParseWithLength(buf_text(&answer->body), answer->body.len);
        if (!is_success(answer->status))
            explain_status(remote, answer);
    } else {
        explain_failure(remote, code, detail, &answer->error);
    }
    curl_easy_cleanup(transfer.curl);
    curl_slist_free_all(headers);
    buf_free(&url);
    return is_success(answer->status);
}

bool remote_call(const struct remote *remote, const char *method, const char *path,
                 const cJSON *body, struct remote_answer *answer)
{
    char *text = body != NULL ? cJSON_PrintUnformatted(body) : NULL;
    const struct remote_request request = {method, path, .body = text};
    bool ok;

    if (body != NULL && text == NULL) {
        remote_answer_free(answer);
        buf_add_text(&answer->error, "out of memory");
        return false;
    }
    ok = remote_send(remote, &request, answer);
    cJSON_free(text);
    return ok;
}

void remote_answer_free(struct remote_answer *answer)
{
    cJSON_Delete(answer->json);
    buf_free(&answer->body);
    buf_free(&answer->etag);
    buf_free(&answer->error);
    *answer = (struct remote_answer){0};
}

void remote_add_segment(struct buf *path, const char *name)
{
    buf_add_text(path, "/");
    text_add_encoded(path, name);
}
