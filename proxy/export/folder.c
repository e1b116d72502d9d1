#include "proxy/export/folder.h"

#include "journal/export/evidence.h"
#include "journal/kept.h"
#include "proxy/base/atomic_file.h"
#include "proxy/console/report.h"
#include "proxy/export/content.h"
#include "proxy/export/proof.h"
#include "proxy/export/timestamp.h"

static bool write_report(struct store *store, const struct folder_export *export,
                         const struct atomic_file *evidence, struct atomic_file *page,
                         struct fault *fault)
{
    struct source record, receipt;
    const struct report_request request = {&record, &receipt,
                                           .subject_is_chosen = export->subject != NULL,
                                           .is_signed = export->key != NULL, .key = export->key};

    source_open(&record, evidence[FILE_RECORD].temporary.data);
    source_open(&receipt, evidence[FILE_RECEIPT].temporary.data);
    bool ok =
        report_write_run(store, export->row, export->row->entries, request, page->file, fault);

    source_close(&record);
    source_close(&receipt);
    return ok && atomic_file_sync(page, fault) && atomic_file_remove_old(page, fault);
}

/* All files are of the length in the row, however the run grows meanwhile. The old ones go first,
 * so that a crash between the renames cannot leave one beside a record that it does not describe.
 */
bool export_folder_write(struct store *store, const struct folder_export *export,
                         const char *folder, struct fault *fault)
{
    const struct run_row *row = export->row;
    const struct export_request request = {row, row->entries, export->subject,
                                           .from_seq = export->from_seq};
    const size_t count = export->key == NULL ? FILE_SIGNED_RECORD : FILE_ANY_COUNT;
    struct atomic_file output[FILE_ANY_COUNT] = {0}, page = {0};
    FILE *files[FILE_ANY_COUNT] = {0};
    struct kept_ledger ledger;
    bool ok = kept_ledger_read(store, row->key, &ledger, NULL, fault);

    for (size_t i = 0; i < FILE_ANY_COUNT; i++) {
        ok = ok && atomic_file_open(&output[i], folder, export_file_names[i], fault);
        files[i] = i < count ? output[i].file : NULL;
    }
    ok = ok && evidence_write(store, &request, export->key, files, fault) &&
         (export->key == NULL ||
          (export_proof_write(store, row, export->key, files[FILE_PROOF], export->notes, fault) &&
           export_timestamp_write(store, row, output[FILE_CHECKPOINT].temporary.data,
                                  files[FILE_TIMESTAMP], export->notes, fault)));
    for (size_t i = 0; i < count; i++)
        ok = ok && atomic_file_sync(&output[i], fault);
    ok = ok && store_goes_on(store, fault) &&
         atomic_file_open(&page, folder, REPORT_FILE_NAME, fault) &&
         write_report(store, export, output, &page, fault);
    for (size_t i = FILE_RECORD + 1; i < FILE_ANY_COUNT; i++)
        ok = ok && atomic_file_remove_old(&output[i], fault);
    ok = ok && export_content_publish(folder, fault);
    for (size_t i = 0; i < FILE_ANY_COUNT; i++) {
        /* An empty file is left out, unless the manifest lists it. */
        const bool is_listed = i == FILE_CALLS && ledger.lifetime > 0;

        ok = ok && (i >= count || (ftello(files[i]) == 0 && !is_listed) ||
                    atomic_file_publish(&output[i], fault));
        atomic_file_close(&output[i]);
    }
    ok = ok && atomic_file_publish(&page, fault);
    atomic_file_close(&page);
    return ok;
}
