#include "journal/kept.h"

#include "journal/emit.h"
#include "journal/store/stored.h"

#include <stdio.h>

enum {
    PAGE_PIECES = 256
};

struct page {
    struct kept_piece pieces[PAGE_PIECES];
    size_t count;
    int64_t to;
};

static bool is_damaged(struct fault *fault)
{
    return FAULT(fault, FAULT_DAMAGED, "what the store says of the kept content cannot be read");
}

bool kept_ledger_parse(const char *text, size_t len, struct kept_ledger *out, struct fault *fault)
{
    cJSON *value = cJSON_ParseWithLength(text, len);
    const char *run_id = stored_string(value, "runId"), *key = stored_string(value, "key");
    const bool ok = run_id != NULL && key != NULL;

    *out = (struct kept_ledger){.lifetime = stored_int(value, "lifetime", 0),
                                .first_id = stored_int(value, "firstId", 0),
                                .next_id = stored_int(value, "nextId", 0),
                                .bytes = stored_int(value, "bytes", 0),
                                .missed = stored_int(value, "missed", 0),
                                .due = stored_int(value, "due", 0)};
    if (ok) {
        snprintf(out->run_id, sizeof out->run_id, "%s", run_id);
        snprintf(out->key, sizeof out->key, "%s", key);
    }
    cJSON_Delete(value);
    return ok || is_damaged(fault);
}

bool kept_ledger_read(struct store *store, int64_t run, struct kept_ledger *out, struct buf *stored,
                      struct fault *fault)
{
    struct buf own = {0}, *text = stored != NULL ? stored : &own;
    bool ok;

    *out = (struct kept_ledger){0};
    ok = store_read_value(store, run, (struct fact_key){FACT_KEPT_LEDGER, "", 0}, text, fault) &&
         (text->len == 0 || kept_ledger_parse(text->data, text->len, out, fault));
    buf_free(&own);
    return ok;
}

void kept_ledger_write(const struct kept_ledger *ledger, struct buf *out)
{
    emit_open(out, NULL, '{');
    emit_string(out, "runId", ledger->run_id);
    emit_int(out, "lifetime", ledger->lifetime);
    emit_string(out, "key", ledger->key);
    emit_int(out, "firstId", ledger->first_id);
    emit_int(out, "nextId", ledger->next_id);
    emit_int(out, "bytes", ledger->bytes);
    emit_int(out, "missed", ledger->missed);
    emit_int(out, "due", ledger->due);
    emit_close(out, '}');
}

void kept_piece_add(struct change *change, const struct kept_piece *piece)
{
    struct fact_key key = {FACT_KEPT_PIECE, "", piece->seq * KEPT_PARTS + piece->part};
    char name[DIGEST_TEXT_SIZE];
    struct buf value = {0};

    if (piece->seq < 0)
        key = (struct fact_key){FACT_KEPT_PIECE, digest_format(&piece->digest, name), 0};
    emit_open(&value, NULL, '{');
    emit_digest(&value, "digest", &piece->digest);
    emit_int(&value, "bytes", piece->bytes);
    emit_int(&value, "at", piece->at);
    emit_int(&value, "id", piece->id);
    emit_bool(&value, "mcp", piece->is_mcp);
    emit_close(&value, '}');
    change_add(change, &(struct write){WRITE_FACT, .fact = {key, value.data, value.len}});
    change->writes.failed |= value.failed;
    buf_free(&value);
}

static bool parse_piece(void *context, const struct fact *fact, struct fault *fault)
{
    cJSON *value = cJSON_ParseWithLength(fact->value, fact->len);
    struct kept_piece *out = context;

    *out = (struct kept_piece){.seq = *fact->key.name == '\0' ? fact->key.number / KEPT_PARTS : -1,
                               .part = fact->key.number % KEPT_PARTS,
                               .digest = stored_digest(value, "digest"),
                               .bytes = stored_int(value, "bytes", -1),
                               .at = stored_int(value, "at", 0),
                               .id = stored_int(value, "id", 0),
                               .is_mcp = stored_flag(value, "mcp")};
    cJSON_Delete(value);
    return out->bytes >= 0 || is_damaged(fault);
}

bool kept_piece_find_waiting(struct store *store, int64_t run, const struct digest *digest,
                             struct kept_piece *out, struct fault *fault)
{
    char name[DIGEST_TEXT_SIZE];
    const struct fact_key key = {FACT_KEPT_PIECE, digest_format(digest, name), 0};

    *out = (struct kept_piece){0};
    return store_read_facts(store, run, key, parse_piece, out, fault);
}

static bool add_to_page(void *context, const struct fact *fact, struct fault *fault)
{
    struct page *page = context;

    return fact->key.number / KEPT_PARTS < page->to &&
           parse_piece(&page->pieces[page->count], fact, fault) && ++page->count < PAGE_PIECES;
}

bool kept_pieces_visit(struct store *store, int64_t run, int64_t from, int64_t to,
                       piece_visitor *visit, void *context, struct fault *fault)
{
    struct fact_key next = {FACT_KEPT_PIECE, "", 0};
    struct page page = {.to = to};

    if (from >= to)
        return true;
    next.number = from * KEPT_PARTS;
    do {
        page.count = 0;
        if (!store_read_facts_from(store, run, next, add_to_page, &page, fault))
            return false;
        for (const struct kept_piece *each = page.pieces; each < page.pieces + page.count; each++) {
            if (!store_goes_on(store, fault) || !visit(context, each, fault))
                return fault->kind == FAULT_NONE;
            next.number = each->seq * KEPT_PARTS + each->part + 1;
        }
    } while (page.count == PAGE_PIECES);
    return true;
}
