#include "proxy/cli/key_files.h"

#include "proxy/base/atomic_file.h"
#include "proxy/base/log.h"

#include <unistd.h>

bool key_file_write(const char *folder, const char *name, const struct key *key, bool private,
                    struct fault *fault)
{
    struct buf pem = {0};
    bool ok;

    key_write(key, private, &pem);
    ok = atomic_file_write(folder, name, &pem, private, fault);
    buf_free(&pem);
    return ok;
}

bool key_text_store(struct store *store, const char *kind, const struct buf *text, bool replace,
                    struct fault *fault)
{
    struct change change = {.row.key = SHARED_RUN};
    bool ok;

    change_add(&change, &(struct write){replace ? WRITE_FACT : WRITE_FIRST,
                                        .fact = {{.kind = kind}, text->data, text->len}});
    ok = text->failed || change.writes.failed ? FAULT_NO_MEMORY(fault)
                                              : store_commit(store, &change, fault);
    buf_free(&change.writes);
    return ok;
}

bool key_store(struct store *store, const struct key *key, bool replace, struct fault *fault)
{
    struct buf pem = {0};
    bool ok;

    key_write(key, true, &pem);
    ok = key_text_store(store, FACT_SIGNING_KEY, &pem, replace, fault);
    buf_free(&pem);
    return ok;
}

static bool make(const char *folder, struct store *store, bool replace, struct fault *fault)
{
    struct key key = {0};
    bool ok = (key_make(&key) || FAULT_NO_MEMORY(fault)) &&
              (store != NULL ? key_store(store, &key, replace, fault)
                             : key_file_write(folder, SIGNER_FILE, &key, true, fault));

    key_free(&key);
    return ok;
}

bool key_file_make(const char *folder, struct store *store, struct fault *fault)
{
    return make(folder, store, true, fault);
}

static bool make_unless_present(const char *folder, struct fault *fault)
{
    struct buf path = {0};
    bool ok;

    buf_printf(&path, "%s/" SIGNER_FILE, folder);
    ok = (!path.failed || FAULT_NO_MEMORY(fault)) &&
         (access(path.data, F_OK) == 0 || make(folder, NULL, false, fault));
    buf_free(&path);
    return ok;
}

bool key_file_prepare(const char *place, const char *supplied, struct fault *fault)
{
    struct store *store = NULL;
    struct key key = {0};
    bool ok;

    signer_choose(place, supplied);
    if (signer_is_stored())
        ok = (store = store_open(place, STORE_WRITE, fault)) != NULL &&
             make(NULL, store, false, fault);
    else
        ok = supplied != NULL || make_unless_present(place, fault);
    if ((ok = ok && signer_load(&key, store, fault)))
        log_line(LOG_INFO, "signing with the key %s", key.id);
    key_free(&key);
    store_close(store);
    return ok;
}
