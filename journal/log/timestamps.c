#include "journal/log/timestamps.h"

struct fact_key timestamp_key(const struct digest *checkpoint, char name[DIGEST_TEXT_SIZE])
{
    return (struct fact_key){FACT_TIMESTAMP, digest_format(checkpoint, name), 0};
}

bool timestamp_read(struct store *store, const struct digest *checkpoint, struct buf *out,
                    struct fault *fault)
{
    char name[DIGEST_TEXT_SIZE];

    return store_read_value(store, SHARED_RUN, timestamp_key(checkpoint, name), out, fault);
}
