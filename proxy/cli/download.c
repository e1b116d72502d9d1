#include "proxy/cli/download.h"

#include "journal/export/evidence.h"
#include "proxy/base/atomic_file.h"
#include "proxy/console/report.h"
#include "proxy/export/content.h"

enum {
    FILE_REPORT = FILE_ANY_COUNT,
    FILE_KEY,
    ALL_FILES,
    SPOOL_SECONDS = 15 * 60, /* The server writes a whole file before it sends the first byte. */
};

static bool report_fault(const struct fault *fault)
{
    if (fault->kind != FAULT_NONE)
        command_failed("%s", fault->detail);
    return false;
}

bool download_prepare(const char *folder)
{
    struct atomic_file trial = {0};
    struct fault fault = {0};
    const bool ok = folder_make(folder, &fault) &&
                    atomic_file_open(&trial, folder, export_file_names[FILE_RECORD], &fault);

    atomic_file_close(&trial);
    return ok || report_fault(&fault);
}

static bool save(void *file, const char *bytes, size_t len)
{
    return fwrite(bytes, 1, len, file) == len;
}

static bool fetch(struct target *target, size_t which, const char *folder,
                  struct atomic_file *output, struct fault *fault)
{
    const char *name = which == FILE_KEY      ? DOWNLOAD_KEY_NAME
                       : which == FILE_REPORT ? REPORT_FILE_NAME
                                              : export_file_names[which];
    struct remote_request request = {"GET", "/v1/key", .receive = save,
                                     .silence_seconds = SPOOL_SECONDS};
    char path[64];
    bool ok;

    if (!atomic_file_open(output, folder, name, fault))
        return false;
    request.context = output->file;
    snprintf(path, sizeof path, "/%s", name);
    if (which == FILE_KEY) {
        ok = remote_send(&target->remote, &request, &target->answer);
    } else {
        request.path = path;
        ok = target_try(target, request);
    }
    if (ferror(output->file))
        return FAULT(fault, FAULT_UNAVAILABLE, "cannot write %s: is the disk full?",
                     output->path.data);
    /* An export is good without these two. A 404 for the second means that no authority is set. */
    if (!ok && (which == FILE_PROOF || which == FILE_TIMESTAMP) && target->answer.status != 0) {
        if (which != FILE_TIMESTAMP || target->answer.status != 404)
            fprintf(stderr, "Left out %s: %s\n", name, buf_text(&target->answer.error));
        return true;
    }
    return (ok || target_complain(target, &target->answer)) && atomic_file_sync(output, fault);
}

bool download_export(struct target *target, const char *folder)
{
    struct atomic_file output[ALL_FILES] = {0};
    struct fault fault = {0};
    cJSON *state = target_get(target, "");
    bool ok = state != NULL;

    for (size_t i = 0; i < ALL_FILES; i++)
        ok = ok && fetch(target, i, folder, &output[i], &fault);
    /* The old files go first, so that none is left beside a record that it does not describe. */
    for (size_t i = 0; i < ALL_FILES; i++)
        ok = ok && atomic_file_remove_old(&output[i], &fault);
    if (ok)
        export_content_drop_draft(folder);
    ok = ok && export_content_publish(folder, &fault);
    for (size_t i = 0; i < ALL_FILES; i++) {
        /* An empty file of records is left out, unless the manifest lists it. */
        const bool is_listed = i == FILE_CALLS && remote_member(state, "keep") != NULL;

        ok = ok && ((ftello(output[i].file) == 0 && !is_listed) ||
                    atomic_file_publish(&output[i], &fault));
        atomic_file_close(&output[i]);
    }
    cJSON_Delete(state);
    return ok || report_fault(&fault);
}
