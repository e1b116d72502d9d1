#include "proxy/retention/archive_audit.h"

#include "journal/export/calls.h"
#include "journal/export/evidence.h"
#include "proxy/base/signer.h"
#include "verifier/evidence/audit.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_KEYS = 256
};

struct check {
    struct key keys[MOST_KEYS];
    size_t key_count;
    struct demands demands;
    struct audit audit;
};

/* A file that holds no key is passed over: an export that needs it is then denied. */
static void add_key(struct check *check, const char *folder, const char *name)
{
    struct key *key = &check->keys[check->key_count];
    struct buf path = {0}, pem = {0};
    struct source source;

    buf_printf(&path, "%s/%s", folder, name);
    source_open(&source, buf_text(&path));
    if (source_read_all(&source, &pem) && key_read(key, &pem, false) == NULL)
        check->key_count++;
    else
        key_free(key);
    source_close(&source);
    buf_free(&path);
    buf_free(&pem);
}

/* A run's intent records, and an archive from before a rotation, were signed with one of these. */
static void add_retired_keys(struct check *check, const char *data)
{
    DIR *folder = opendir(data);

    if (folder == NULL)
        return;
    for (const struct dirent *file;
         check->key_count < MOST_KEYS && (file = readdir(folder)) != NULL;) {
        if (fnmatch("retired-*.pem", file->d_name, 0) == 0)
            add_key(check, data, file->d_name);
    }
    closedir(folder);
}

/* These two end the audit when its job is cancelled. */
static bool begin_pass(void *store, const struct header *header)
{
    (void)header;
    return store_goes_on(store, &(struct fault){0});
}

static bool pass_entry(void *store, const struct shaped_entry *shaped, const struct walk *walk)
{
    (void)shaped;
    (void)walk;
    return begin_pass(store, NULL);
}

/* A tool's result is noted with its call, even if it comes after that run was sealed. */
static bool has_every_result(const struct audit *audit, struct store *store,
                             const struct run_row *row, struct fault *fault)
{
    const struct node *files = node_member(audit_manifest(audit), "files");
    const struct node *listed =
        files != NULL ? node_member(files, export_file_names[FILE_CALLS]) : NULL;
    char digest[DIGEST_TEXT_SIZE];
    struct lines calls = {0};

    return calls_write(&calls, store, row->key, row->entries, fault) &&
           (calls.count == 0 || node_is(listed, digest_format(&calls.digest, digest)) ||
            FAULT(fault, FAULT_DAMAGED, "%s lacks a tool's result that came later", audit->path));
}

static bool judge(struct audit *audit, struct store *store, const struct run_row *row,
                  struct fault *fault)
{
    const struct record_outcome *record = &audit->verdict.record;
    const bool judged = audit_run(audit);
    const char *culprit = audit->culprit != NULL ? audit->culprit : audit->path;

    if (!store_goes_on(store, fault))
        return false;
    if (!judged)
        return FAULT(fault, FAULT_DAMAGED, "%s cannot be verified: %s", culprit, audit->error);
    if (audit->verdict.finding.rule != RULE_NONE)
        return FAULT(fault, FAULT_DAMAGED, "%s is denied, %s: %s", culprit,
                     verdict_reason(&audit->verdict), audit->verdict.finding.detail);
    if (audit_manifest(audit) == NULL || !audit->vouching.has_proof)
        return FAULT(fault, FAULT_DAMAGED, "%s lacks its signed manifest or its log proof",
                     audit->path);
    return (strcmp(record->header.run_id, row->run_id) == 0 &&
            record->chain.count == row->entries && digest_equal(&record->chain.head, &row->head)) ||
           FAULT(fault, FAULT_DAMAGED, "%s holds another journal than the store", audit->path);
}

bool archive_audit(struct store *store, const struct run_row *row, const char *folder,
                   const char *data, struct fault *fault)
{
    const struct record_observer observer = {begin_pass, pass_entry, store, NULL};
    struct check *check = calloc(1, sizeof *check);
    bool ok;

    if (check == NULL)
        return FAULT_NO_MEMORY(fault);
    if ((ok = signer_load(&check->keys[check->key_count++], store, fault))) {
        add_retired_keys(check, data);
        check->demands.sealed = true;
        check->audit.path = folder;
        check->audit.keys = (struct keys){check->keys, .count = check->key_count};
        check->audit.demands = &check->demands;
        check->audit.observer = &observer;
        ok = judge(&check->audit, store, row, fault) &&
             has_every_result(&check->audit, store, row, fault);
        audit_free(&check->audit);
    }
    for (size_t i = 0; i < check->key_count; i++)
        key_free(&check->keys[i]);
    free(check);
    return ok;
}
