#include "proxy/export/timestamp.h"

#include "journal/log/timestamps.h"
#include "verifier/base/source.h"
#include "verifier/evidence/files.h"

#include <inttypes.h>

bool export_timestamp_write(struct store *store, const struct run_row *row, const char *checkpoint,
                            FILE *out, FILE *notes, struct fault *fault)
{
    struct buf token = {0}, place = {0};
    struct source source;
    struct digest digest;
    bool ok;

    source_open(&source, checkpoint);
    ok = (source_digest(&source, &digest) ||
          FAULT(fault, FAULT_UNAVAILABLE, "cannot read %s: %s", checkpoint, source.error)) &&
         timestamp_read(store, &digest, &token, fault) &&
         store_read_value(store, SHARED_RUN, (struct fact_key){.kind = FACT_TIMESTAMPED_TO}, &place,
                          fault);
    if (ok && token.len > 0)
        fwrite(token.data, 1, token.len, out);
    else if (ok && place.len > 0)
        fprintf(notes,
                "%s: left out " TIMESTAMP_FILE_NAME ", since this checkpoint has no token yet. A "
                "server with --timestamp-url gets one: GET /v1/runs/%s/" TIMESTAMP_FILE_NAME
                "?entries=%" PRId64 "\n",
                row->run_id, row->run_id, row->entries);
    source_close(&source);
    buf_free(&token);
    buf_free(&place);
    return ok;
}
