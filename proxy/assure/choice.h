/* The choice to accept, modify or reject a safeguard, with the parameters that its type takes. */
#ifndef CORDON_PROXY_ASSURE_CHOICE_H
#define CORDON_PROXY_ASSURE_CHOICE_H

#include "proxy/assure/decision.h"
#include "proxy/intent/scope.h"

enum choice_status {
    CHOICE_ACCEPTED,
    CHOICE_MODIFIED,
    CHOICE_REJECTED,
};
extern const char *const choice_status_names[];

/* What has been decided of a safeguard in this run. All zeros until then. */
struct choice {
    bool made;
    bool by_operator;
    enum choice_status status;
    cJSON *parameters;
    struct scope scope; /* What is allowed, or else what needs approval. */
    bool *listed;       /* By agent: to whom the target may still send. */
    int64_t allowance;  /* How many actions may come before the checkpoint. */
    int64_t used;
    bool released;
};

/* Reads "status" and "parameters". Free *out whatever happens, or hand it to safeguard_decide. */
void choice_read(const struct names *agents, struct input in, enum safeguard_type type,
                 const cJSON *value, struct choice *out);
void choice_free(struct choice *choice);

#endif
