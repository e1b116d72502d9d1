#include "proxy/base/atomic_file.h"

#include "proxy/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SUFFIX_BYTES = 6
};

bool folder_make(const char *folder, struct fault *fault)
{
    char *parent = strdup(folder);

    for (char *slash = parent; slash != NULL && (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(parent, 0777);
        *slash = '/';
    }
    free(parent);
    return mkdir(folder, 0777) == 0 || errno == EEXIST ||
           FAULT(fault, FAULT_UNAVAILABLE, "cannot make %s: %s", folder, strerror(errno));
}

static bool failed(const struct atomic_file *output, struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot write %s: %s", output->path.data,
                 strerror(errno));
}

bool atomic_file_open(struct atomic_file *output, const char *folder, const char *name,
                      struct fault *fault)
{
    char suffix[2 * SUFFIX_BYTES + 1];

    if (!text_random(suffix, SUFFIX_BYTES))
        return FAULT(fault, FAULT_UNAVAILABLE, "the system has no randomness");
    buf_printf(&output->path, "%s/%s", folder, name);
    buf_printf(&output->temporary, "%s/.%s.%s", folder, name, suffix);
    if (output->path.failed || output->temporary.failed)
        return FAULT_NO_MEMORY(fault);
    /* mkstemp would ignore the umask, and an export is meant for others to read. */
    output->file = fopen(output->temporary.data, "wxe");
    return output->file != NULL || failed(output, fault);
}

bool atomic_file_sync(struct atomic_file *output, struct fault *fault)
{
    return (fflush(output->file) == 0 && !ferror(output->file) &&
            fsync(fileno(output->file)) == 0) ||
           failed(output, fault);
}

bool atomic_file_remove_old(struct atomic_file *output, struct fault *fault)
{
    return unlink(output->path.data) == 0 || errno == ENOENT || failed(output, fault);
}

bool atomic_file_publish(struct atomic_file *output, struct fault *fault)
{
    return rename(output->temporary.data, output->path.data) == 0 || failed(output, fault);
}

void atomic_file_close(struct atomic_file *output)
{
    if (output->file != NULL) {
        fclose(output->file);
        unlink(output->temporary.data);
    }
    buf_free(&output->path);
    buf_free(&output->temporary);
}

bool atomic_file_write(const char *folder, const char *name, const struct buf *text, bool private,
                       struct fault *fault)
{
    struct atomic_file output = {0};
    bool ok = (!text->failed || FAULT_NO_MEMORY(fault)) &&
              atomic_file_open(&output, folder, name, fault) &&
              (!private || fchmod(fileno(output.file), S_IRUSR | S_IWUSR) == 0 ||
               FAULT(fault, FAULT_UNAVAILABLE, "cannot keep the key private: %s", strerror(errno)));

    if (ok)
        fwrite(buf_text(text), 1, text->len, output.file);
    ok = ok && atomic_file_sync(&output, fault) && atomic_file_publish(&output, fault);
    atomic_file_close(&output);
    return ok;
}

bool atomic_file_put(const char *folder, const char *name, const char *bytes, size_t len,
                     struct fault *fault)
{
    struct atomic_file output = {0};
    const bool ok = atomic_file_open(&output, folder, name, fault) &&
                    (fwrite(bytes, 1, len, output.file) == len || failed(&output, fault)) &&
                    atomic_file_sync(&output, fault) && atomic_file_publish(&output, fault);

    atomic_file_close(&output);
    return ok;
}
