#include "proxy/cli/key_files.h"

#include "proxy/base/log.h"
#include "proxy/cli/staged.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool key_file_write(const char *folder, const char *name, const struct key *key, bool private,
                    struct fault *fault)
{
    struct staged staged = {0};
    struct buf pem = {0};
    bool ok;

    key_write(key, private, &pem);
    ok = (!pem.failed || FAULT_NO_MEMORY(fault)) && staged_open(&staged, folder, name, fault) &&
         (!private || fchmod(fileno(staged.file), S_IRUSR | S_IWUSR) == 0 ||
          FAULT(fault, FAULT_UNAVAILABLE, "cannot keep the key private: %s", strerror(errno)));
    if (ok)
        fputs(pem.data, staged.file);
    ok = ok && staged_sync(&staged, fault) && staged_publish(&staged, fault);
    staged_close(&staged);
    buf_free(&pem);
    return ok;
}

bool key_file_make(const char *folder, struct fault *fault)
{
    struct key key = {0};
    bool ok = (key_make(&key) || FAULT_NO_MEMORY(fault)) &&
              key_file_write(folder, SIGNER_FILE, &key, true, fault);

    key_free(&key);
    return ok;
}

bool key_file_prepare(const char *folder, const char *supplied, struct fault *fault)
{
    struct buf path = {0};
    struct key key = {0};
    bool ok;

    signer_choose(folder, supplied);
    buf_printf(&path, "%s/" SIGNER_FILE, folder);
    ok = (!path.failed || FAULT_NO_MEMORY(fault)) &&
         (supplied != NULL || access(path.data, F_OK) == 0 || key_file_make(folder, fault)) &&
         signer_load(&key, fault);
    if (ok)
        log_line(LOG_INFO, "signing with the key %s", key.id);
    key_free(&key);
    buf_free(&path);
    return ok;
}
