#include "journal/withdrawals.h"

#include "journal/emit.h"
#include "journal/store/stored.h"

#include <stdio.h>
#include <string.h>

static bool read_one(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *why = stored_string(value, "why");

    for (int claim = 0; why != NULL && claim < CLAIM_COUNT; claim++) {
        struct withdrawal *withdrawal = &((struct withdrawals *)context)->of[claim];

        if (strcmp(key->name, claim_name(claim)) != 0)
            continue;
        withdrawal->seq = stored_int(value, "seq", 0);
        withdrawal->until = stored_int(value, "until", 0);
        snprintf(withdrawal->why, sizeof withdrawal->why, "%s", why);
        return true;
    }
    return false;
}

bool withdrawals_read(struct withdrawals *out, struct store *store, int64_t run,
                      struct fault *fault)
{
    return stored_objects(store, run, (struct fact_key){.kind = FACT_WITHDRAWN}, read_one, out,
                          fault);
}

void withdrawals_save(const struct withdrawals *withdrawals, enum claim claim,
                      struct write_queue *queue)
{
    const struct withdrawal *withdrawal = &withdrawals->of[claim];
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_int(&value, "seq", withdrawal->seq);
    emit_int(&value, "until", withdrawal->until);
    emit_string(&value, "why", withdrawal->why);
    emit_close(&value, '}');
    queue_put(queue, (struct fact_key){FACT_WITHDRAWN, claim_name(claim), 0}, &value);
}

bool withdrawal_stands(const struct withdrawal *withdrawal, int64_t entries)
{
    return withdrawal->why[0] != '\0' && withdrawal->seq < entries &&
           (withdrawal->until == 0 || withdrawal->until >= entries);
}

struct claims withdrawals_apply(const struct withdrawals *withdrawals, struct claims declared,
                                int64_t entries)
{
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        if (withdrawal_stands(&withdrawals->of[claim], entries))
            declared.stated[claim] = declared.made[claim] = false;
    }
    return declared;
}

void withdrawals_emit(struct buf *out, const char *key, const struct withdrawals *withdrawals,
                      int64_t entries)
{
    emit_open(out, key, '[');
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        const struct withdrawal *withdrawal = &withdrawals->of[claim];

        if (!withdrawal_stands(withdrawal, entries))
            continue;
        emit_open(out, NULL, '{');
        emit_string(out, "claim", claim_name(claim));
        emit_int(out, "seq", withdrawal->seq);
        emit_string(out, "why", withdrawal->why);
        emit_close(out, '}');
    }
    emit_close(out, ']');
}
