#include "proxy/console/report_stored.h"

#include "journal/export/links.h"
#include "journal/export/manifest.h"
#include "journal/log/logged_run.h"
#include "journal/replay.h"
#include "journal/store/stored.h"
#include "proxy/console/act_list.h"
#include "proxy/console/markup.h"
#include "proxy/console/report.h"
#include "proxy/flow/exposure_history.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    ACT_TEXT_MOST = 16 * 1024
};

struct gathering {
    const struct header *header;
    int64_t entries;
    struct report_extras extras;
    bool *is_named; /* By agent: it is among the exposed. */
    bool failed;    /* Memory ran out. */
};

static void add_exposure(struct gathering *gathering, const char *name, const cJSON *exposure)
{
    const cJSON *path = cJSON_GetObjectItemCaseSensitive(exposure, "path");
    const cJSON *step = cJSON_GetArrayItem(path, cJSON_GetArraySize(path) - 1);
    const char *via = stored_string(step, "via"), *run = stored_string(step, "runId");
    uint32_t agent;

    if (name == NULL || via == NULL || run == NULL ||
        !names_find(&gathering->header->agents, name, &agent))
        return;
    if (!gathering->is_named[agent])
        list_add(&gathering->extras.exposed, "%s", name);
    gathering->is_named[agent] = true;
    list_add(&gathering->extras.exposures, "%s by %s at entry %" PRId64 " of %s", name, via,
             stored_int(step, "seq", 0), run);
}

static bool add_past_exposure(void *context, const struct fact_key *key, const cJSON *value)
{
    struct gathering *gathering = context;

    if (key->number < gathering->entries)
        add_exposure(gathering, key->name, value);
    return true;
}

/* Those that a restart ended, and then those that lasted to the report's last entry. */
static bool gather_exposures(struct gathering *gathering, struct store *store,
                             const struct run_row *row, struct fault *fault)
{
    struct buf text = {0};
    cJSON *lasting = NULL;
    const cJSON *exposure;

    gathering->is_named = calloc(gathering->header->agents.count, sizeof *gathering->is_named);
    if (gathering->is_named == NULL)
        return FAULT_NO_MEMORY(fault);
    const bool ok =
        stored_objects(store, row->key, (struct fact_key){.kind = FACT_PAST_EXPOSURE},
                       add_past_exposure, gathering, fault) &&
        exposure_history_write(store, row, gathering->entries - 1, INT64_MAX, &text, fault) &&
        ((lasting = cJSON_Parse(buf_text(&text))) != NULL || FAULT_NO_MEMORY(fault));

    cJSON_ArrayForEach (exposure, cJSON_GetObjectItemCaseSensitive(lasting, "exposures"))
        add_exposure(gathering, stored_string(exposure, "agent"), exposure);
    cJSON_Delete(lasting);
    buf_free(&text);
    free(gathering->is_named);
    return ok;
}

static bool add_violation(void *context, const struct fact_key *key, const cJSON *value)
{
    struct gathering *gathering = context;

    gathering->extras.unvouched += key->number < gathering->entries && stored_flag(value, "passed");
    return true;
}

/* A placeholder would cut the text far sooner. */
static void add_whole(struct buf *out, const char *text)
{
    const size_t len = strlen(text);

    markup_escape(out, text, len < ACT_TEXT_MOST ? len : ACT_TEXT_MOST);
    if (len > ACT_TEXT_MOST)
        markup(out, "… <i>(the console has the other $c)</i>", (int64_t)len - ACT_TEXT_MOST,
               "byte");
}

static void add_act_words(struct buf *out, const struct act *act)
{
    markup(out, "$s", act->sentence);
    if (act->authority != NULL) {
        markup(out, " By <b><bdi>");
        add_whole(out, act->authority);
        markup(out, "</bdi></b>");
        if (act->subject != NULL)
            markup(out, ", verified as the subject <bdi>$s</bdi>", act->subject);
    } else if (act->role != NULL) {
        markup(out, " By the holder of the $s token", act->role);
    }
    markup(out, " ($s&nbsp;$e)$s", act->has_entry ? "entry" : "after entry", act->seq,
           act->authority != NULL || act->role != NULL ? "." : "");
    if (act->reason != NULL) {
        markup(out, " Reason: <q dir=auto>");
        add_whole(out, act->reason);
        markup(out, "</q>");
    }
}

static void add_act(void *context, const struct act *act)
{
    struct gathering *gathering = context;
    struct report_extras *extras = &gathering->extras;
    const bool isolates = strcmp(act->kind, "isolate") == 0 || strcmp(act->kind, "restore") == 0;
    struct buf words = {0};

    add_act_words(&words, act);
    extras->approvals += strcmp(act->kind, "approve") == 0;
    extras->rejections += strcmp(act->kind, "reject") == 0;
    if (act->has_entry && act->reason != NULL && extras->reason_count++ < REASONS_MOST) {
        buf_add(&extras->reasons[extras->reason_count - 1], words.data, words.len);
        words.failed |= extras->reasons[extras->reason_count - 1].failed;
    }
    gathering->failed |= !rows_add(&extras->acts, isolates ? GROUP_ISOLATION : GROUP_ACT,
                                   (struct moment){act->id, act->at}, &words);
    buf_free(&words);
}

static bool gather(struct gathering *gathering, struct store *store, const struct run_row *row,
                   struct fault *fault)
{
    return gather_exposures(gathering, store, row, fault) &&
           stored_objects(store, row->key, (struct fact_key){.kind = FACT_VIOLATION}, add_violation,
                          gathering, fault) &&
           acts_each(store, row, gathering->entries, add_act, gathering, fault) &&
           (!gathering->failed || FAULT_NO_MEMORY(fault));
}

bool report_write_run(struct store *store, const struct run_row *row, int64_t entries,
                      struct report_request request, FILE *out, struct fault *fault)
{
    const struct scan_options any_json = {.max_depth = SCAN_MAX_DEPTH};
    struct journal journal = {0};
    struct scanner manifest = {0};
    struct run_row successor = {0};
    struct logged_run logged = {0};
    struct buf text = {0};
    bool ok = links_read_successor(store, row, &successor, fault) &&
              logged_run_find(store, row->run_id, &logged, fault) &&
              replay_begin(&journal, store, row, entries, fault);
    const struct export_outline outline = {.declared = journal.declared,
                                           .log.size = (uint64_t)entries};
    struct gathering gathering = {.header = &journal.header, .entries = entries};

    ok = ok && gather(&gathering, store, row, fault);
    journal_free(&journal);
    ok = ok && manifest_write(store, row, &outline, &(struct buf){0}, &text, fault) &&
         ((!text.failed && scan_document(&manifest, text.data, text.len, any_json)) ||
          FAULT_NO_MEMORY(fault));
    request.manifest = manifest.nodes;
    request.use = logged.use + !logged_run_is_live(&logged); /* Its own leaf may be pending. */
    request.extras = &gathering.extras;
    request.successor = successor.run_id[0] != '\0' ? successor.run_id : NULL;
    ok = ok && report_write(&request, out, fault);
    rows_free(&gathering.extras.acts);
    for (size_t i = 0; i < REASONS_MOST; i++)
        buf_free(&gathering.extras.reasons[i]);
    scanner_free(&manifest);
    buf_free(&text);
    return ok;
}

bool report_export(struct store *store, const struct export_request *request, const struct key *key,
                   FILE *out, struct fault *fault)
{
    const struct run_row *row = request->row;
    struct export_request spooled = *request;
    struct source record, receipt;
    const struct report_request page = {&record, &receipt,
                                        .subject_is_chosen = request->subject != NULL,
                                        .is_signed = true, .key = key};

    source_of_file(&record, spooled.record = tmpfile());
    source_of_file(&receipt, spooled.receipt = tmpfile());
    bool ok = ((spooled.record != NULL && spooled.receipt != NULL) ||
               FAULT(fault, FAULT_UNAVAILABLE, "cannot spool the export: %s", strerror(errno))) &&
              export_run(store, &spooled, fault) &&
              report_write_run(store, row,
                               request->entries == EXPORT_DEFAULT ? row->entries : request->entries,
                               page, out, fault);

    source_close(&record);
    source_close(&receipt);
    return ok;
}
