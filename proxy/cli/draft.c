#include "proxy/cli/draft.h"

#include "proxy/base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    SUFFIX_BYTES = 6
};

static bool failed(const struct draft *draft, struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot write %s: %s", draft->path.data,
                 strerror(errno));
}

bool draft_open(struct draft *draft, const char *folder, const char *name, struct fault *fault)
{
    char suffix[2 * SUFFIX_BYTES + 1];

    if (!text_random(suffix, SUFFIX_BYTES))
        return FAULT(fault, FAULT_UNAVAILABLE, "the system has no randomness");
    buf_printf(&draft->path, "%s/%s", folder, name);
    buf_printf(&draft->temporary, "%s/.%s.%s", folder, name, suffix);
    if (draft->path.failed || draft->temporary.failed)
        return FAULT_NO_MEMORY(fault);
    /* Not mkstemp, whose files ignore the umask: an export is made to be handed on. */
    draft->file = fopen(draft->temporary.data, "wxe");
    return draft->file != NULL || failed(draft, fault);
}

bool draft_sync(struct draft *draft, struct fault *fault)
{
    return (fflush(draft->file) == 0 && fsync(fileno(draft->file)) == 0) || failed(draft, fault);
}

bool draft_clear_way(struct draft *draft, struct fault *fault)
{
    return unlink(draft->path.data) == 0 || errno == ENOENT || failed(draft, fault);
}

bool draft_publish(struct draft *draft, struct fault *fault)
{
    return rename(draft->temporary.data, draft->path.data) == 0 || failed(draft, fault);
}

void draft_close(struct draft *draft)
{
    if (draft->file != NULL) {
        fclose(draft->file);
        unlink(draft->temporary.data);
    }
    buf_free(&draft->path);
    buf_free(&draft->temporary);
}
