#include "proxy/team/saved_tokens.h"

#include "proxy/base/atomic_file.h"
#include "proxy/base/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static bool report(bool ok, const struct fault *fault, struct buf *error)
{
    if (!ok)
        buf_add_text(error, fault->detail);
    return ok;
}

/* A file that is not there reads as an empty object. */
static bool read_text(const char *path, struct buf *text, struct fault *fault)
{
    const int error = whole_file_read(path, SIZE_MAX, text);

    if (error == ENOENT)
        buf_add_text(text, "{}");
    return error == 0 || error == ENOENT ||
           FAULT(fault, FAULT_UNAVAILABLE, "cannot read %s: %s", path, strerror(error));
}

static bool has_its_shape(const cJSON *teams)
{
    const cJSON *team;

    cJSON_ArrayForEach (team, teams) {
        if (!cJSON_IsObject(member(team, "agents")))
            return false;
    }
    return cJSON_IsObject(teams);
}

/* The caller deletes *teams, whatever happens. */
static bool read_teams(const char *folder, cJSON **teams, struct fault *fault)
{
    struct buf path = {0}, text = {0};
    bool ok;

    buf_printf(&path, "%s/" SAVED_TOKENS_FILE, folder);
    ok = (!path.failed || FAULT_NO_MEMORY(fault)) && read_text(path.data, &text, fault) &&
         (!text.failed || FAULT_NO_MEMORY(fault)) &&
         (has_its_shape(*teams = cJSON_ParseWithLength(text.data, text.len)) ||
          FAULT(fault, FAULT_DAMAGED, "%s is not as Cordon wrote it: mend it, or move it away",
                path.data));
    buf_free(&path);
    buf_free(&text);
    return ok;
}

/* Without `publish`, it only finds out whether the file could be written. */
static bool write_teams(const char *folder, const cJSON *teams, bool publish, struct fault *fault)
{
    const mode_t mask = umask(S_IRWXG | S_IRWXO);
    struct atomic_file output = {0};
    char *text = cJSON_Print(teams);
    bool ok = (text != NULL || FAULT_NO_MEMORY(fault)) && folder_make(folder, fault) &&
              atomic_file_open(&output, folder, SAVED_TOKENS_FILE, fault);

    umask(mask);
    ok = ok &&
         (fprintf(output.file, "%s\n", text) > 0 ||
          FAULT(fault, FAULT_UNAVAILABLE, "cannot write %s: %s", output.path.data,
                strerror(errno))) &&
         atomic_file_sync(&output, fault) && (!publish || atomic_file_publish(&output, fault));
    atomic_file_close(&output);
    free(text);
    return ok;
}

bool saved_tokens_read(const char *folder, const char *alias, cJSON **tokens, struct buf *error)
{
    struct fault fault = {0};
    cJSON *teams = NULL;
    const bool ok = read_teams(folder, &teams, &fault);

    *tokens = ok ? cJSON_DetachItemFromObjectCaseSensitive(teams, alias) : NULL;
    cJSON_Delete(teams);
    return report(ok, &fault, error);
}

bool saved_tokens_prepare(const char *folder, struct buf *error)
{
    struct fault fault = {0};
    cJSON *teams = NULL;
    const bool ok = read_teams(folder, &teams, &fault) && write_teams(folder, teams, false, &fault);

    cJSON_Delete(teams);
    return report(ok, &fault, error);
}

static bool set_copy(cJSON *object, const char *name, const cJSON *value)
{
    cJSON *copy = cJSON_Duplicate(value, true);

    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    if (cJSON_AddItemToObject(object, name, copy))
        return true;
    cJSON_Delete(copy);
    return false;
}

/* False when memory runs out. */
static bool merge(cJSON *teams, const char *alias, const cJSON *tokens)
{
    const cJSON *team = member(teams, alias), *agents = member(tokens, "agents"), *token;
    struct buf previous = {0};
    bool ok = true;

    if (team != NULL && member(tokens, "defence") == NULL) {
        cJSON_ArrayForEach (token, agents)
            ok = ok && set_copy(member(team, "agents"), token->string, token);
        return ok;
    }
    /* The same alias may live on at another server. */
    buf_printf(&previous, "%s.previous", alias);
    ok = !previous.failed && (team == NULL || set_copy(teams, previous.data, team)) &&
         set_copy(teams, alias, tokens);
    buf_free(&previous);
    return ok;
}

/* The lock keeps two commands from losing each other's tokens. */
static bool lock(const char *folder, int *descriptor, struct fault *fault)
{
    struct buf path = {0};
    bool ok;

    buf_printf(&path, "%s/." SAVED_TOKENS_FILE ".lock", folder);
    *descriptor = open(buf_text(&path), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ok = (*descriptor >= 0 && flock(*descriptor, LOCK_EX) == 0) ||
         FAULT(fault, FAULT_UNAVAILABLE, "cannot lock %s: %s", buf_text(&path), strerror(errno));
    buf_free(&path);
    return ok;
}

bool saved_tokens_add(const char *folder, const char *alias, const cJSON *tokens, struct buf *error)
{
    struct fault fault = {0};
    cJSON *teams = NULL;
    int descriptor;
    const bool ok = lock(folder, &descriptor, &fault) && read_teams(folder, &teams, &fault) &&
                    (merge(teams, alias, tokens) || FAULT_NO_MEMORY(&fault)) &&
                    write_teams(folder, teams, true, &fault);

    if (descriptor >= 0)
        close(descriptor);
    cJSON_Delete(teams);
    return report(ok, &fault, error);
}
