#include "proxy/cli/content_key_file.h"

#include "proxy/base/atomic_file.h"
#include "proxy/base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SECRET_BYTES = 32
};

static bool keep_in_store(struct store *store, const struct buf *secret, struct fault *fault)
{
    struct change change = {.row.key = SHARED_RUN};
    bool ok;

    change_add(&change,
               &(struct write){WRITE_FIRST,
                               .fact = {{.kind = FACT_CONTENT_KEY}, secret->data, secret->len}});
    ok = change.writes.failed ? FAULT_NO_MEMORY(fault) : store_commit(store, &change, fault);
    buf_free(&change.writes);
    return ok;
}

static bool write_file(const char *folder, const struct buf *secret, struct fault *fault)
{
    struct atomic_file output = {0};
    bool ok = atomic_file_open(&output, folder, CONTENT_KEY_FILE, fault) &&
              (fchmod(fileno(output.file), S_IRUSR | S_IWUSR) == 0 ||
               FAULT(fault, FAULT_UNAVAILABLE, "cannot keep the key private: %s", strerror(errno)));

    if (ok)
        fwrite(secret->data, 1, secret->len, output.file);
    ok = ok && atomic_file_sync(&output, fault) && atomic_file_publish(&output, fault);
    atomic_file_close(&output);
    return ok;
}

bool content_secret_keep(const char *folder, struct store *store, const struct buf *secret,
                         struct fault *fault)
{
    struct buf path = {0};
    bool ok;

    if (store != NULL)
        return keep_in_store(store, secret, fault);
    buf_printf(&path, "%s/" CONTENT_KEY_FILE, folder);
    ok = (!path.failed || FAULT_NO_MEMORY(fault)) &&
         (access(path.data, F_OK) == 0 || write_file(folder, secret, fault));
    buf_free(&path);
    return ok;
}

bool content_key_prepare(const char *place, const char *supplied, struct fault *fault)
{
    char text[2 * SECRET_BYTES + 1];
    struct store *store = NULL;
    bool ok =
        supplied != NULL ||
        ((text_random(text, SECRET_BYTES) || FAULT_NO_MEMORY(fault)) &&
         (!store_is_shared(place) || (store = store_open(place, STORE_WRITE, fault)) != NULL) &&
         content_secret_keep(place, store, &(struct buf){.data = text, .len = sizeof text - 1},
                             fault));

    ok = ok && content_key_load(place, supplied, store, fault);
    store_close(store);
    return ok;
}
