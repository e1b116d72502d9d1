#include "proxy/api/new_snapshot.h"

#include "journal/emit.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/unused_parts.h"

/* A list in the request becomes a part like any other. */
void new_snapshot_read(struct new_snapshot *snapshot, struct input in, const cJSON *value,
                       struct store *store)
{
    struct buf documents = {0};
    struct buf *out = &snapshot->fact;
    const cJSON *parts = NULL;
    struct fault fault = {0};

    if (cJSON_IsObject(value)) {
        parts = input_strings(in, input_need(in, input_object(in, value, WORDS("parts")), "parts"));
        if (input_ok(in) && store != NULL &&
            !(parts_admit(store, parts, &fault) && parts_fetch(store, parts, &documents, &fault)) &&
            fault.kind == FAULT_NOT_FOUND)
            problem_set(in.problem, in.invalid, "%s", fault.detail);
        if (fault.kind != FAULT_NONE)
            problem_of_fault(in.problem, &fault);
    } else {
        part_read(&snapshot->part, in, value);
        buf_add(&documents, buf_text(&snapshot->part.documents), snapshot->part.documents.len);
    }
    emit_open(out, NULL, '{');
    emit_int(out, "documents", (int64_t)(documents.len / DIGEST_BYTES));
    if (parts != NULL) {
        emit_canonical(out, "parts", parts);
    } else {
        emit_open(out, "parts", '[');
        emit_string(out, NULL, snapshot->part.name);
        emit_close(out, ']');
    }
    emit_close(out, '}');
    if (input_ok(in) && !snapshot_root_of(&documents, &snapshot->root))
        problem_no_memory(in.problem);
    buf_free(&documents);
}

const struct digest *new_snapshot_root(const struct new_snapshot *snapshot)
{
    return snapshot->fact.len > 0 || snapshot->fact.failed ? &snapshot->root : NULL;
}

void new_snapshot_queue(struct new_snapshot *snapshot, struct run *run)
{
    if (new_snapshot_root(snapshot) == NULL)
        return;
    unused_parts_keep(&snapshot->fact);
    queue_put(run_queue(run), (struct fact_key){.kind = FACT_SNAPSHOT}, &snapshot->fact);
}

void new_snapshot_free(struct new_snapshot *snapshot)
{
    buf_free(&snapshot->fact);
    buf_free(&snapshot->part.documents);
}
