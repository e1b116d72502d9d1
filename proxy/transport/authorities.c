#include "proxy/transport/authorities.h"

#include "proxy/base/system_bundle.h"
#include "proxy/transport/errand.h"

#include <openssl/ssl.h>
#include <sched.h>
#include <string.h>

enum {
    FRESH_MS = 60 * 1000
};

static struct {
    const char *file;
    const char *folder;
    const char *system_file; /* An outgoing proxy on HTTPS is checked against this. */
    bool shared;             /* Only a libcurl on our own OpenSSL can take the store. */
    X509_STORE *store;
    int64_t fresh_until;
    struct errand reading;
    X509_STORE *next; /* The errand's, while that runs. */
    void (*read)(void);
} authorities;

/* A file that cannot be read adds no authority, so the handshake fails. The flags are libcurl's. */
static void read_store(struct errand *errand)
{
    X509_STORE *store = authorities.next = X509_STORE_new();

    (void)errand;
    if (store != NULL && authorities.file != NULL)
        X509_STORE_load_file(store, authorities.file);
    if (store != NULL && authorities.folder != NULL)
        X509_STORE_load_path(store, authorities.folder);
    if (store != NULL)
        X509_STORE_set_flags(store, X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
    OPENSSL_thread_stop();
}

static void take_store(struct errand *errand)
{
    (void)errand;
    if (authorities.next != NULL) {
        X509_STORE_free(authorities.store);
        authorities.store = authorities.next;
        authorities.fresh_until = loop_now() + FRESH_MS;
    }
    authorities.read();
}

void authorities_open(const char *ca_file, void (*read)(void))
{
    const curl_version_info_data *library = curl_version_info(CURLVERSION_NOW);

    authorities.system_file = system_bundle(library->cainfo);
    authorities.file = ca_file != NULL ? ca_file : authorities.system_file;
    authorities.folder = ca_file != NULL ? NULL : library->capath;
    authorities.shared = library->ssl_version != NULL &&
                         strncmp(library->ssl_version, "OpenSSL/3.", 10) == 0 &&
                         (authorities.file != NULL || authorities.folder != NULL);
    authorities.reading.work = read_store;
    authorities.reading.done = take_store;
    authorities.read = read;
}

/* OpenSSL is torn down at exit, so no thread may still be inside it. */
void authorities_close(void)
{
    while (authorities.reading.running && !authorities.reading.worked)
        sched_yield();
    X509_STORE_free(authorities.store);
}

bool authorities_are_awaited(void)
{
    if (!authorities.shared || loop_now() < authorities.fresh_until)
        return false;
    return (authorities.reading.running || errand_start(&authorities.reading)) &&
           authorities.store == NULL;
}

static CURLcode lend_store(CURL *easy, void *context, void *unused)
{
    (void)easy;
    (void)unused;
    return authorities.store != NULL && SSL_CTX_set1_verify_cert_store(context, authorities.store)
               ? CURLE_OK
               : CURLE_OUT_OF_MEMORY;
}

bool authorities_adopt(CURL *easy)
{
    if (authorities.system_file != NULL &&
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, authorities.system_file) ==
            CURLE_OUT_OF_MEMORY)
        return false;
    if (authorities.shared)
        return curl_easy_setopt(easy, CURLOPT_CAINFO, NULL) == CURLE_OK &&
               curl_easy_setopt(easy, CURLOPT_CAPATH, NULL) == CURLE_OK &&
               curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, lend_store) == CURLE_OK;
    if (authorities.file == NULL)
        return true;
    if (authorities.folder == NULL)
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    return curl_easy_setopt(easy, CURLOPT_CAINFO, authorities.file) == CURLE_OK;
}
