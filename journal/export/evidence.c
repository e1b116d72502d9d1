#include "journal/export/evidence.h"

#include "journal/export/calls.h"
#include "journal/export/lines.h"
#include "journal/export/manifest.h"
#include "journal/export/output.h"
#include "verifier/base/base64.h"
#include "verifier/evidence/checkpoint.h"
#include "verifier/evidence/envelope.h"
#include "verifier/evidence/statement.h"
#include "verifier/rules/reach.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

const char *const export_file_names[] = {ALL_FILE_NAMES, NULL};

enum {
    PREDICATE_OFFSET = ENVELOPE_HEADROOM + sizeof STATEMENT_OPENING - 1,
    SLICE_BYTES = 3 * 64 * 1024,
};

/* A Statement under way: room for DSSE's prefix, the opening, and what has been written since. */
struct spool {
    FILE *file;
    char *bytes;
    size_t len;
};

struct signing {
    const struct key *key;
    struct export_outline outline;
    struct subjects subjects;
    struct buf digests; /* The members of the manifest's "files". */
    struct fault *fault;
};

static bool spool_open(struct spool *spool, struct fault *fault)
{
    return ((spool->file = tmpfile()) != NULL &&
            fprintf(spool->file, "%*s%s", ENVELOPE_HEADROOM, "", STATEMENT_OPENING) > 0) ||
           FAULT(fault, FAULT_UNAVAILABLE, "cannot spool the export: %s", strerror(errno));
}

static void spool_unmap(struct spool *spool)
{
    if (spool->bytes != NULL)
        munmap(spool->bytes, spool->len);
    spool->bytes = NULL;
}

static bool spool_map(struct spool *spool, struct fault *fault)
{
    void *bytes;

    spool_unmap(spool);
    spool->len = (size_t)ftello(spool->file);
    if ((bytes = mmap(NULL, spool->len, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(spool->file),
                      0)) == MAP_FAILED)
        return output_failed(fault);
    spool->bytes = bytes;
    return true;
}

static void spool_close(struct spool *spool)
{
    spool_unmap(spool);
    if (spool->file != NULL)
        fclose(spool->file);
}

static bool write_bare(struct spool *spool, FILE *out, struct fault *fault)
{
    if (out == NULL || spool->file == NULL)
        return true;
    if (!spool_map(spool, fault))
        return false;
    fwrite(spool->bytes + PREDICATE_OFFSET, 1, spool->len - PREDICATE_OFFSET, out);
    return output_write(out, &(struct buf){0}, fault);
}

static bool write_envelope(struct signing *signing, struct spool *spool, const char *type,
                           FILE *out)
{
    uint8_t signature[SIGNATURE_BYTES];
    struct buf text = {0};
    size_t len, prefix;
    char *payload;

    if (out == NULL)
        return true;
    statement_write_closing(&text, type, signing->outline.header.run_id, &signing->subjects);
    if (!output_write(spool->file, &text, signing->fault) || !spool_map(spool, signing->fault))
        return false;
    payload = spool->bytes + ENVELOPE_HEADROOM;
    len = spool->len - ENVELOPE_HEADROOM;
    prefix = envelope_add_prefix(payload, len);
    if (!key_sign(signing->key, payload - prefix, prefix + len, signature))
        return FAULT_NO_MEMORY(signing->fault);
    buf_add_text(&text, "{\"payload\":\"");
    for (size_t at = 0; at < len; at += SLICE_BYTES) {
        base64_add(&text, payload + at, len - at < SLICE_BYTES ? len - at : SLICE_BYTES);
        if (!output_write(out, &text, signing->fault))
            return false;
    }
    buf_printf(&text,
               "\",\"payloadType\":\"" ENVELOPE_PAYLOAD_TYPE
               "\",\"signatures\":[{\"keyid\":\"%s\",\"sig\":\"",
               signing->key->id);
    base64_add(&text, signature, sizeof signature);
    buf_add_text(&text, "\"}]}");
    return output_write(out, &text, signing->fault);
}

/* The flight recorder is read first, so that a chain which it says is sealed is there whole. */
static bool write_lines(struct signing *signing, struct store *store, const struct run_row *row,
                        FILE *const files[FILE_COUNT])
{
    for (enum export_file file = FILE_CALLS; file < FILE_COUNT; file++) {
        struct lines lines = {.out = files[file]};
        char text[DIGEST_TEXT_SIZE];

        if (lines.out == NULL && files[FILE_MANIFEST] == NULL)
            continue;
        if (!(file == FILE_CALLS ? calls_write(&lines, store, row->key,
                                               (int64_t)signing->outline.log.size, signing->fault)
                                 : lines_write(&lines, file, store, row->key, &signing->outline,
                                               signing->fault)) ||
            (lines.out != NULL && !output_write(lines.out, &(struct buf){0}, signing->fault)))
            return false;
        if (lines.count > 0 || lines.always_listed)
            buf_printf(&signing->digests, "%s\"%s\":\"%s\"", signing->digests.len > 0 ? "," : "",
                       export_file_names[file], digest_format(&lines.digest, text));
    }
    return !signing->digests.failed || FAULT_NO_MEMORY(signing->fault);
}

static bool write_manifest(struct signing *signing, struct store *store, const struct run_row *row,
                           FILE *out)
{
    struct spool spool = {0};
    struct buf text = {0};
    bool ok =
        out == NULL ||
        (manifest_write(store, row, &signing->outline, &signing->digests, &text, signing->fault) &&
         spool_open(&spool, signing->fault) && output_write(spool.file, &text, signing->fault) &&
         write_envelope(signing, &spool, MANIFEST_TYPE, out));

    buf_free(&text);
    spool_close(&spool);
    return ok;
}

static bool write_checkpoint(const struct signing *signing, FILE *out)
{
    const struct export_outline *outline = &signing->outline;
    struct buf text = {0};

    if (out == NULL)
        return true;
    text.failed =
        !checkpoint_write(&text, &outline->header, &outline->declared, &outline->log, signing->key);
    return output_write(out, &text, signing->fault);
}

static bool find_subjects(struct signing *signing, struct spool *record)
{
    if (record->file == NULL)
        return true;
    if (!spool_map(record, signing->fault))
        return false;
    signing->subjects = (struct subjects){
        digest_of(record->bytes + PREDICATE_OFFSET, record->len - PREDICATE_OFFSET),
        signing->outline.head};
    return true;
}

bool evidence_write(struct store *store, const struct export_request *request,
                    const struct key *key, FILE *const files[FILE_COUNT], struct fault *fault)
{
    bool envelopes = files[FILE_SIGNED_RECORD] != NULL || files[FILE_SIGNED_RECEIPT] != NULL ||
                     files[FILE_MANIFEST] != NULL;
    struct signing signing = {.key = key, .fault = fault};
    struct export_request bare = *request;
    struct spool record = {0}, receipt = {0};
    bool ok = (!envelopes || spool_open(&record, fault)) &&
              (files[FILE_SIGNED_RECEIPT] == NULL || spool_open(&receipt, fault));

    bare.record = record.file != NULL ? record.file : files[FILE_RECORD];
    bare.receipt = receipt.file != NULL ? receipt.file : files[FILE_RECEIPT];
    bare.outline = envelopes || files[FILE_CHECKPOINT] != NULL || files[FILE_FLIGHT] != NULL ||
                           files[FILE_TRAJECTORIES] != NULL || files[FILE_CALLS] != NULL
                       ? &signing.outline
                       : NULL;
    ok = ok && export_run(store, &bare, fault) && find_subjects(&signing, &record) &&
         write_bare(&record, files[FILE_RECORD], fault) &&
         write_bare(&receipt, files[FILE_RECEIPT], fault) &&
         write_envelope(&signing, &record, JOURNAL_CONTRACT_ID, files[FILE_SIGNED_RECORD]) &&
         write_envelope(&signing, &receipt, RECEIPT_CONTRACT_ID, files[FILE_SIGNED_RECEIPT]) &&
         write_lines(&signing, store, request->row, files) &&
         write_manifest(&signing, store, request->row, files[FILE_MANIFEST]) &&
         write_checkpoint(&signing, files[FILE_CHECKPOINT]);
    spool_close(&record);
    spool_close(&receipt);
    buf_free(&signing.digests);
    header_free(&signing.outline.header);
    return ok;
}

bool evidence_digest_checkpoint(struct store *store, const struct run_row *row, int64_t entries,
                                const struct key *key, struct digest *out, struct fault *fault)
{
    struct export_outline outline = {0};
    const struct export_request request = {row, entries, .from_seq = EXPORT_DEFAULT,
                                           .outline = &outline};
    struct buf text = {0};
    const bool ok =
        export_run(store, &request, fault) &&
        (checkpoint_write(&text, &outline.header, &outline.declared, &outline.log, key) ||
         FAULT_NO_MEMORY(fault));

    *out = digest_of(buf_text(&text), text.len);
    buf_free(&text);
    header_free(&outline.header);
    return ok;
}
