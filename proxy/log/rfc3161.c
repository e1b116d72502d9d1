#include "proxy/log/rfc3161.h"

#include <openssl/err.h>
#include <openssl/ts.h>

/* NULL when memory runs out. */
static TS_REQ *make_query(struct digest digest, uint64_t nonce)
{
    TS_REQ *query = TS_REQ_new();
    TS_MSG_IMPRINT *imprint = TS_MSG_IMPRINT_new();
    X509_ALGOR *algorithm = X509_ALGOR_new();
    ASN1_INTEGER *number = ASN1_INTEGER_new();

    if (query == NULL || imprint == NULL || algorithm == NULL || number == NULL ||
        !X509_ALGOR_set0(algorithm, OBJ_nid2obj(NID_sha256), V_ASN1_NULL, NULL) ||
        !TS_MSG_IMPRINT_set_algo(imprint, algorithm) ||
        !TS_MSG_IMPRINT_set_msg(imprint, digest.bytes, DIGEST_BYTES) ||
        !ASN1_INTEGER_set_uint64(number, nonce) || !TS_REQ_set_version(query, 1) ||
        !TS_REQ_set_msg_imprint(query, imprint) || !TS_REQ_set_nonce(query, number) ||
        !TS_REQ_set_cert_req(query, 1)) {
        TS_REQ_free(query);
        query = NULL;
    }
    TS_MSG_IMPRINT_free(imprint);
    X509_ALGOR_free(algorithm);
    ASN1_INTEGER_free(number);
    return query;
}

bool rfc3161_write_query(struct buf *out, const struct digest *digest, uint64_t nonce)
{
    TS_REQ *query = make_query(*digest, nonce);
    unsigned char *bytes = NULL;
    const int len = query != NULL ? i2d_TS_REQ(query, &bytes) : 0;

    if (len > 0)
        buf_add(out, bytes, (size_t)len);
    OPENSSL_free(bytes);
    TS_REQ_free(query);
    ERR_clear_error();
    return len > 0 && !out->failed;
}

static bool answers(TS_RESP *response, const struct digest *digest, uint64_t nonce)
{
    TS_REQ *query = make_query(*digest, nonce);
    /* This asks for every check but that of the signature, which needs a trusted root. */
    TS_VERIFY_CTX *demands = query != NULL ? TS_REQ_to_TS_VERIFY_CTX(query, NULL) : NULL;
    const bool ok = demands != NULL && TS_RESP_verify_response(demands, response) == 1;

    TS_VERIFY_CTX_free(demands);
    TS_REQ_free(query);
    return ok;
}

const char *rfc3161_check_answer(const struct buf *answer, const struct digest *digest,
                                 uint64_t nonce)
{
    const unsigned char *start = (const unsigned char *)buf_text(answer), *at = start;
    TS_RESP *response = d2i_TS_RESP(NULL, &at, (long)answer->len);
    const char *wrong = NULL;

    if (response == NULL || at != start + answer->len)
        wrong = "its answer is no RFC 3161 response";
    else if (TS_RESP_get_token(response) == NULL)
        wrong = "it refused to give a token";
    else if (!answers(response, digest, nonce))
        wrong = "its token is not for the checkpoint and the nonce that it was sent";
    else if (PKCS7_verify(TS_RESP_get_token(response), NULL, NULL, NULL, NULL, PKCS7_NOVERIFY) != 1)
        wrong = "its token's signature does not verify with a certificate in the token";
    TS_RESP_free(response);
    ERR_clear_error();
    return wrong;
}
