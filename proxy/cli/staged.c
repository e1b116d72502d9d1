#include "proxy/cli/staged.h"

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

static bool failed(const struct staged *staged, struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot write %s: %s", staged->path.data,
                 strerror(errno));
}

bool staged_open(struct staged *staged, const char *folder, const char *name, struct fault *fault)
{
    char suffix[2 * SUFFIX_BYTES + 1];

    if (!text_random(suffix, SUFFIX_BYTES))
        return FAULT(fault, FAULT_UNAVAILABLE, "the system has no randomness");
    buf_printf(&staged->path, "%s/%s", folder, name);
    buf_printf(&staged->temporary, "%s/.%s.%s", folder, name, suffix);
    if (staged->path.failed || staged->temporary.failed)
        return FAULT_NO_MEMORY(fault);
    /* Not mkstemp, whose files ignore the umask: an export is made to be handed on. */
    staged->file = fopen(staged->temporary.data, "wxe");
    return staged->file != NULL || failed(staged, fault);
}

bool staged_sync(struct staged *staged, struct fault *fault)
{
    return (fflush(staged->file) == 0 && fsync(fileno(staged->file)) == 0) || failed(staged, fault);
}

bool staged_clear_way(struct staged *staged, struct fault *fault)
{
    return unlink(staged->path.data) == 0 || errno == ENOENT || failed(staged, fault);
}

bool staged_publish(struct staged *staged, struct fault *fault)
{
    return rename(staged->temporary.data, staged->path.data) == 0 || failed(staged, fault);
}

void staged_close(struct staged *staged)
{
    if (staged->file != NULL) {
        fclose(staged->file);
        unlink(staged->temporary.data);
    }
    buf_free(&staged->path);
    buf_free(&staged->temporary);
}
