#include "proxy/cli/content_key_file.h"

#include "proxy/base/atomic_file.h"
#include "proxy/base/text.h"
#include "proxy/cli/key_files.h"

#include <unistd.h>

enum {
    SECRET_BYTES = 32
};

bool content_secret_keep(const char *folder, struct store *store, const struct buf *secret,
                         struct fault *fault)
{
    struct buf path = {0};
    bool ok;

    if (store != NULL)
        return key_text_store(store, FACT_CONTENT_KEY, secret, false, fault);
    buf_printf(&path, "%s/" CONTENT_KEY_FILE, folder);
    ok = (!path.failed || FAULT_NO_MEMORY(fault)) &&
         (access(path.data, F_OK) == 0 ||
          atomic_file_write(folder, CONTENT_KEY_FILE, secret, true, fault));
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
