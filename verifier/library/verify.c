/* The public interface of the shared library, over an audit. */
#include "verifier/library/cordon/verify.h"

#include "verifier/base/quote.h"
#include "verifier/evidence/audit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct cordon_verifier {
    struct key keys[MOST_REQUIREMENTS];
    size_t key_count;
    char *checkpoints[MOST_REQUIREMENTS];
    size_t checkpoint_count;
    bool claims[CLAIM_ANY_COUNT];
    struct demands demands;
    char misuse[200]; /* The first setting that failed. */

    struct audit audit;
    const char *reason;
    const char *run_id;
    struct buf detail;
};

static void refuse(struct cordon_verifier *verifier, const char *subject, const char *cause)
{
    if (verifier->misuse[0] == '\0')
        (void)snprintf(verifier->misuse, sizeof verifier->misuse, "%.100s %s", subject, cause);
}

/* Whether one more setting can be taken, beside `count` of its kind. */
static bool takes(struct cordon_verifier *verifier, const char *subject, const char *value,
                  size_t count)
{
    if (value == NULL)
        refuse(verifier, subject, "is NULL");
    else if (count == MOST_REQUIREMENTS)
        refuse(verifier, subject, "can be given at most 64 times");
    return value != NULL && count < MOST_REQUIREMENTS;
}

struct cordon_verifier *cordon_verifier_new(void)
{
    return calloc(1, sizeof(struct cordon_verifier));
}

void cordon_verifier_free(struct cordon_verifier *verifier)
{
    if (verifier == NULL)
        return;
    audit_free(&verifier->audit);
    for (size_t i = 0; i < verifier->key_count; i++)
        key_free(&verifier->keys[i]);
    for (size_t i = 0; i < verifier->checkpoint_count; i++)
        free(verifier->checkpoints[i]);
    demands_free(&verifier->demands);
    buf_free(&verifier->detail);
    free(verifier);
}

void cordon_verifier_trust_key(struct cordon_verifier *verifier, const char *pem, size_t len)
{
    struct buf text = {0};
    const char *error = "does not fit in memory";

    if (verifier == NULL || !takes(verifier, "a key", pem, verifier->key_count))
        return;
    buf_add(&text, pem, len);
    crypto_errors_mark();
    if (!text.failed)
        error = key_read(&verifier->keys[verifier->key_count++], &text, false);
    crypto_errors_drop();
    if (error != NULL)
        refuse(verifier, "a key", error);
    buf_free(&text);
}

void cordon_verifier_require_checkpoint(struct cordon_verifier *verifier, const char *path)
{
    if (verifier == NULL || !takes(verifier, "a checkpoint", path, verifier->checkpoint_count))
        return;
    if ((verifier->checkpoints[verifier->checkpoint_count++] = strdup(path)) == NULL)
        refuse(verifier, "a checkpoint", "does not fit in memory");
}

void cordon_verifier_require_claim(struct cordon_verifier *verifier, const char *name)
{
    if (verifier == NULL || !takes(verifier, "a claim", name, 0))
        return;
    for (int claim = 0; claim < CLAIM_ANY_COUNT; claim++) {
        if (strcmp(name, claim_name(claim)) == 0) {
            verifier->claims[claim] = true;
            return;
        }
    }
    refuse(verifier, quote_text(name).text, "is not one of the claims");
}

static void accept_if(struct cordon_verifier *verifier, const char *subject, const char *problem)
{
    if (problem != NULL)
        refuse(verifier, subject, problem);
}

void cordon_verifier_require_sealed(struct cordon_verifier *verifier)
{
    if (verifier != NULL)
        verifier->demands.sealed = true;
}

void cordon_verifier_require_witness(struct cordon_verifier *verifier, const char *vkey)
{
    if (verifier == NULL || !takes(verifier, "a witness", vkey, 0))
        return;
    crypto_errors_mark();
    accept_if(verifier, "a witness:", demands_add_witness(&verifier->demands, vkey));
    crypto_errors_drop();
}

void cordon_verifier_set_quorum(struct cordon_verifier *verifier, size_t quorum)
{
    if (verifier != NULL)
        accept_if(verifier, "the quorum:", demands_set_quorum(&verifier->demands, quorum));
}

void cordon_verifier_require_log(struct cordon_verifier *verifier, const char *path)
{
    if (verifier != NULL && takes(verifier, "the log", path, 0))
        accept_if(verifier, "the log:", demands_set_log(&verifier->demands, path));
}

void cordon_verifier_require_log_origin(struct cordon_verifier *verifier, const char *origin)
{
    if (verifier != NULL && takes(verifier, "the origin", origin, 0))
        accept_if(verifier, "the origin:", demands_set_log_origin(&verifier->demands, origin));
}

void cordon_verifier_require_timestamp(struct cordon_verifier *verifier, const char *pem,
                                       size_t len)
{
    if (verifier == NULL || !takes(verifier, "an authority", pem, 0))
        return;
    crypto_errors_mark();
    accept_if(verifier, "an authority", authority_read(&verifier->demands.authority, pem, len));
    crypto_errors_drop();
}

static void start_audit(struct cordon_verifier *verifier, const char *path)
{
    struct audit *audit = &verifier->audit;

    audit_free(audit);
    *audit = (struct audit){.path = path, .keys = {verifier->keys, .count = verifier->key_count}};
    audit->demands = &verifier->demands;
    memcpy(audit->requirements.claims, verifier->claims, sizeof verifier->claims);
    audit->requirements.checkpoint_count = verifier->checkpoint_count;
    for (size_t i = 0; i < verifier->checkpoint_count; i++)
        audit->requirements.checkpoints[i].path = verifier->checkpoints[i];
}

static enum cordon_decision conclude(struct cordon_verifier *verifier, bool judged)
{
    const struct audit *audit = &verifier->audit;
    const struct finding *finding = &audit->verdict.finding;

    if (judged)
        verifier->reason = verdict_reason(&audit->verdict);
    if (judged && finding->rule == RULE_NONE) {
        verifier->run_id = audit->verdict.record.header.run_id;
        return CORDON_ALLOW;
    }
    if (audit->culprit != NULL)
        buf_printf(&verifier->detail, "%s: ", audit->culprit);
    else if (judged && finding->entry != FINDING_NO_ENTRY)
        buf_printf(&verifier->detail, "entry %" PRId64 ": ", finding->entry);
    buf_add_text(&verifier->detail, judged ? finding->detail : audit->error);
    return judged ? CORDON_DENY : CORDON_NO_VERDICT;
}

enum cordon_decision cordon_verify(struct cordon_verifier *verifier, const char *path)
{
    const char *problem;
    bool judged;

    if (verifier == NULL)
        return CORDON_NO_VERDICT;
    verifier->reason = verifier->run_id = NULL;
    buf_clear(&verifier->detail);
    problem = path == NULL                  ? "the path is NULL"
              : verifier->misuse[0] != '\0' ? verifier->misuse
                                            : demands_check_quorum(&verifier->demands);
    if (problem != NULL) {
        buf_add_text(&verifier->detail, problem);
        return CORDON_NO_VERDICT;
    }
    start_audit(verifier, path);
    crypto_errors_mark();
    judged = audit_run(&verifier->audit);
    crypto_errors_drop();
    return conclude(verifier, judged);
}

const char *cordon_verifier_reason(const struct cordon_verifier *verifier)
{
    return verifier != NULL && verifier->reason != NULL ? verifier->reason : "";
}

const char *cordon_verifier_detail(const struct cordon_verifier *verifier)
{
    return verifier == NULL || verifier->detail.failed ? "out of memory"
                                                       : buf_text(&verifier->detail);
}

const char *cordon_verifier_run_id(const struct cordon_verifier *verifier)
{
    return verifier != NULL && verifier->run_id != NULL ? verifier->run_id : "";
}
