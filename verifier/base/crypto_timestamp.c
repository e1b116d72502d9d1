#include "verifier/base/crypto_timestamp.h"

#include "verifier/base/instant.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ts.h>
#include <stdio.h>
#include <time.h>

enum {
    MOST_INPUT_BYTES = 1 << 22
};

const char *authority_read(struct authority *authority, const char *pem, size_t len)
{
    BIO *input = len < MOST_INPUT_BYTES ? BIO_new_mem_buf(pem, (int)len) : NULL;
    /* With a passphrase given, OpenSSL never asks the terminal for one. */
    STACK_OF(X509_INFO) *items =
        input != NULL ? PEM_X509_INFO_read_bio(input, NULL, NULL, (char[]){""}) : NULL;
    const char *problem = "holds no certificate in PEM, or a damaged one";

    for (int i = 0; i < sk_X509_INFO_num(items); i++) {
        X509 *certificate = sk_X509_INFO_value(items, i)->x509;

        if (certificate == NULL)
            continue;
        if (authority->certificates == NULL)
            authority->certificates = sk_X509_new_null();
        if (X509_add_cert(authority->certificates, certificate, X509_ADD_FLAG_UP_REF) != 1) {
            problem = "does not fit in memory";
            break;
        }
        problem = NULL;
    }
    sk_X509_INFO_pop_free(items, X509_INFO_free);
    BIO_free(input);
    return problem;
}

void authority_free(struct authority *authority)
{
    sk_X509_pop_free(authority->certificates, X509_free);
    authority->certificates = NULL;
}

static bool refuse(struct timestamp *out, const char *problem)
{
    (void)snprintf(out->problem, sizeof out->problem, "%s", problem);
    return false;
}

static bool read_contents(struct timestamp *out, TS_RESP *response)
{
    TS_TST_INFO *info = TS_RESP_get_tst_info(response);
    const ASN1_OCTET_STRING *hash;
    const ASN1_OBJECT *algorithm;
    TS_MSG_IMPRINT *imprint;
    struct tm time;

    /* OpenSSL reads a response only if it has a token exactly when its status is a grant. */
    if (info == NULL)
        return refuse(out, "it is the authority's refusal, and holds no token");
    if (TS_TST_INFO_get_version(info) != 1 ||
        ASN1_TIME_to_tm(TS_TST_INFO_get_time(info), &time) != 1)
        return refuse(out, "its token is not of version 1, or has no valid time");
    out->time = timegm(&time);
    imprint = TS_TST_INFO_get_msg_imprint(info);
    hash = TS_MSG_IMPRINT_get_msg(imprint);
    X509_ALGOR_get0(&algorithm, NULL, NULL, TS_MSG_IMPRINT_get_algo(imprint));
    if (OBJ_obj2nid(algorithm) != NID_sha256 || ASN1_STRING_length(hash) != DIGEST_BYTES)
        return refuse(out, "its token is not over a SHA-256 digest");
    memcpy(out->imprint.bytes, ASN1_STRING_get0_data(hash), DIGEST_BYTES);
    return true;
}

/* Any of the auditor's certificates may end a chain, be it a root or not. */
static X509_STORE *store_as_of(STACK_OF(X509) * certificates, int64_t time)
{
    X509_STORE *store = X509_STORE_new();
    bool ok = store != NULL && X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN) == 1;

    for (int i = 0; ok && i < sk_X509_num(certificates); i++)
        ok = X509_STORE_add_cert(store, sk_X509_value(certificates, i)) == 1;
    if (!ok) {
        X509_STORE_free(store);
        return NULL;
    }
    X509_VERIFY_PARAM_set_time(X509_STORE_get0_param(store), (time_t)time);
    return store;
}

static bool refuse_signature(struct timestamp *out)
{
    const char *detail = "";
    const char *reason = ERR_reason_error_string(ERR_peek_last_error_data(&detail, NULL));
    char time[INSTANT_TEXT_SIZE];

    (void)snprintf(out->problem, sizeof out->problem,
                   "the authority did not sign it, as of its time, %s: %.80s",
                   instant_format(out->time, time),
                   strncmp(detail, "Verify error:", 13) == 0 ? detail + 13
                   : reason != NULL                          ? reason
                                                             : "the signature is wrong");
    return false;
}

static bool check_signature(struct timestamp *out, const struct authority *authority, PKCS7 *token)
{
    X509_STORE *store = store_as_of(authority->certificates, out->time);
    X509 *signer = NULL;
    bool ok = store != NULL &&
              TS_RESP_verify_signature(token, authority->certificates, store, &signer) == 1;

    if (ok)
        X509_NAME_oneline(X509_get_subject_name(signer), out->signer, sizeof out->signer);
    else
        refuse_signature(out);
    X509_free(signer);
    X509_STORE_free(store);
    return ok;
}

bool timestamp_verify(struct timestamp *out, const struct authority *authority, const void *der,
                      size_t len)
{
    const unsigned char *at = der;
    TS_RESP *response =
        len > 0 && len < MOST_INPUT_BYTES ? d2i_TS_RESP(NULL, &at, (long)len) : NULL;
    bool ok;

    *out = (struct timestamp){0};
    if (response == NULL || at != (const unsigned char *)der + len)
        ok = refuse(out, "it is not an RFC 3161 response in DER");
    else
        ok = read_contents(out, response) &&
             check_signature(out, authority, TS_RESP_get_token(response));
    TS_RESP_free(response);
    return ok;
}
