#include "proxy/team/apply.h"

#include "proxy/base/pointer.h"
#include "proxy/team/saved_tokens.h"

#include <string.h>

static bool was_refused(const struct apply_result *result, const char *code)
{
    return strcmp(remote_text(result->answer.json, "code"), code) == 0;
}

/* The file as one request. NULL when memory runs out. */
static cJSON *body_of(const struct team_file *team)
{
    cJSON *body = cJSON_Duplicate(team->settings, true);

    if (cJSON_GetArraySize(team->intents) == 0 ||
        cJSON_AddItemReferenceToObject(body, "intents", team->intents))
        return body;
    cJSON_Delete(body);
    return NULL;
}

/* Adds a copy of the answer's list, or an empty one. */
static bool copy_list(cJSON *report, const cJSON *answer, const char *name)
{
    const cJSON *list = remote_member(answer, name);
    cJSON *copy = list != NULL ? cJSON_Duplicate(list, true) : cJSON_CreateArray();

    if (cJSON_AddItemToObject(report, name, copy))
        return true;
    cJSON_Delete(copy);
    return false;
}

/* A new team's changes are its members. */
static bool list_members(cJSON *changes, const cJSON *settings, const char *kind)
{
    const cJSON *members = remote_member(settings, kind), *each;
    struct buf pointer = {0};
    bool ok = true;

    cJSON_ArrayForEach (each, members) {
        const char *name = each->string != NULL ? each->string : cJSON_GetStringValue(each);
        cJSON *change = cJSON_CreateObject();

        buf_clear(&pointer);
        buf_printf(&pointer, "/%s", kind);
        pointer_add(&pointer, name != NULL ? name : "");
        ok &= cJSON_AddItemToArray(changes, change) && !pointer.failed &&
              cJSON_AddStringToObject(change, "setting", pointer.data) != NULL &&
              cJSON_AddStringToObject(change, "change", "added") != NULL;
    }
    buf_free(&pointer);
    return ok;
}

/* Its saved tokens may be all that is left of a team that was sealed and deleted. */
static bool warn_of_earlier_team(const struct apply_request *request, cJSON *warnings)
{
    struct buf error = {0};
    cJSON *tokens = NULL;
    const bool had_team =
        saved_tokens_read(request->data, request->team->alias, &tokens, &error) && tokens != NULL;

    cJSON_Delete(tokens);
    buf_free(&error);
    return !had_team ||
           cJSON_AddItemToArray(warnings,
                                cJSON_CreateString("an earlier team had this alias, and the new "
                                                   "one has none of its cuts and isolations"));
}

static bool write_report(const struct apply_request *request, bool creates, bool dry_run,
                         struct apply_result *result)
{
    const struct team_file *team = request->team;
    const cJSON *answer = result->answer.json;
    cJSON *report = cJSON_CreateObject();
    bool ok =
        cJSON_AddStringToObject(report, "alias", team->alias) != NULL &&
        (creates && dry_run
             ? cJSON_AddNullToObject(report, "runId")
             : cJSON_AddStringToObject(report, "runId", remote_text(answer, "runId"))) != NULL &&
        cJSON_AddStringToObject(report, "action",
                                creates ? "create" : remote_text(answer, "action")) != NULL &&
        cJSON_AddBoolToObject(report, "dryRun", dry_run) != NULL &&
        copy_list(report, answer, "changes") && copy_list(report, answer, "kept") &&
        copy_list(report, answer, "warnings");
    cJSON *changes = cJSON_GetObjectItemCaseSensitive(report, "changes");

    ok = ok &&
         (!creates ||
          (list_members(changes, team->settings, "agents") &&
           list_members(changes, team->settings, "tools") &&
           warn_of_earlier_team(request, cJSON_GetObjectItemCaseSensitive(report, "warnings"))));
    cJSON_Delete(result->report);
    result->report = report;
    if (!ok)
        buf_add_text(&result->error, "out of memory");
    return ok;
}

static bool put_settings(const struct apply_request *request, const cJSON *body, bool dry_run,
                         struct apply_result *result)
{
    struct buf path = {0};
    bool ok;

    buf_add_text(&path, "/v1/runs");
    remote_add_segment(&path, request->team->alias);
    buf_add_text(&path, dry_run ? "/settings?dryRun=true" : "/settings");
    ok = remote_call(request->remote, "PUT", path.failed ? "" : path.data, body, &result->answer);
    buf_free(&path);
    return ok;
}

/* Sends the file, as a change or else as a new team. Another command may make the team between the
 * two, and the file is then a change after all. */
static bool send_file(const struct apply_request *request, const cJSON *body, bool dry_run,
                      struct apply_result *result, bool *creates)
{
    *creates = false;
    if (put_settings(request, body, dry_run, result))
        return true;
    if (!was_refused(result, "run_not_found"))
        return false;
    *creates = remote_call(request->remote, "POST", dry_run ? "/v1/runs?dryRun=true" : "/v1/runs",
                           body, &result->answer);
    if (*creates || !was_refused(result, "run_exists"))
        return *creates;
    if (put_settings(request, body, dry_run, result))
        return true;
    if (was_refused(result, "run_not_found"))
        buf_add_text(&result->error, "another run has the file's runId: take that out of the file");
    return false;
}

static enum apply_outcome explain(const struct apply_request *request, struct apply_result *result)
{
    const char *alias = request->team->alias;

    if (!was_refused(result, "run_sealed")) {
        if (result->error.len == 0)
            buf_add_text(&result->error, buf_text(&result->answer.error));
        return APPLY_FAILED;
    }
    buf_printf(&result->error,
               "the team \"%s\" is sealed, and a new one would have none of its cuts and "
               "isolations. To start afresh, give the file another alias, or export the run and "
               "delete it with DELETE /v1/runs/%s",
               alias, alias);
    return APPLY_SEALED;
}

static bool save_tokens(const struct apply_request *request, struct apply_result *result)
{
    const cJSON *tokens = remote_member(result->answer.json, "tokens");

    if (cJSON_GetArraySize(remote_member(tokens, "agents")) == 0 ||
        saved_tokens_add(request->data, request->team->alias, tokens, &result->error))
        return true;
    buf_add_text(&result->error, ". The file was applied, but its new tokens are lost: replace "
                                 "them with POST R/tokens");
    return false;
}

static enum apply_outcome apply_body(const struct apply_request *request, const cJSON *body,
                                     struct apply_result *result)
{
    bool creates, reported;

    if (!send_file(request, body, true, result, &creates))
        return explain(request, result);
    if (!write_report(request, creates, true, result))
        return APPLY_FAILED;
    if (request->dry_run)
        return APPLY_DONE;
    if (strcmp(remote_text(result->report, "action"), "none") == 0)
        return write_report(request, false, false, result) ? APPLY_DONE : APPLY_FAILED;
    if (!saved_tokens_prepare(request->data, &result->error)) {
        buf_add_text(&result->error, ". Nothing was changed, since new tokens could not be saved");
        return APPLY_FAILED;
    }
    if (request->confirm != NULL && !request->confirm(result->report))
        return APPLY_DECLINED;
    if (!send_file(request, body, false, result, &creates))
        return explain(request, result);
    /* The report reads the saved tokens before the new ones replace them. */
    reported = write_report(request, creates, false, result);
    return save_tokens(request, result) && reported ? APPLY_DONE : APPLY_FAILED;
}

enum apply_outcome team_apply(const struct apply_request *request, struct apply_result *result)
{
    cJSON *body = body_of(request->team);
    enum apply_outcome outcome = APPLY_FAILED;

    if (body != NULL)
        outcome = apply_body(request, body, result);
    else
        buf_add_text(&result->error, "out of memory");
    cJSON_Delete(body);
    return outcome;
}

void apply_result_free(struct apply_result *result)
{
    cJSON_Delete(result->report);
    remote_answer_free(&result->answer);
    buf_free(&result->error);
}
