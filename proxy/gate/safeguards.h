/* The gates of accepted safeguards. Like the others, they change nothing. */
#ifndef CORDON_PROXY_GATE_SAFEGUARDS_H
#define CORDON_PROXY_GATE_SAFEGUARDS_H

#include "proxy/gate/proposal.h"
#include "proxy/run/assurances.h"

struct restraint {
    const struct safeguard *by; /* NULL when none stops the attempt. */
    bool held;                  /* Otherwise it is refused. */
    enum reason_code reason;
    enum hold_kind hold_kind;
    int64_t hold; /* Its id, or 0 while none is open. */
};

struct restraint safeguards_judge(const struct run *run, const struct proposal *proposal);
/* Whether one of them has a person approve the acting agent's attempts of this kind. */
bool safeguards_need_approval(const struct run *run, const struct proposal *proposal);
/* Whether a safeguard in the acting agent's list has anything to say of the attempt. */
bool safeguard_covers(const struct safeguard *safeguard, const struct proposal *proposal);

#endif
