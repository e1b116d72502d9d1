/* `cordon report`: a page about any record, whether it is allowed or denied. */
#include "proxy/cli/command.h"
#include "proxy/console/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    const char *record;
    const char *out;
} options;

static const struct flag flags[] = {
    {"--out", "FILE", &flag_text, &options.out,
     .help = "where to write the page, in place of standard output"},
    {0},
};

static bool same_file(const char *one, const char *other)
{
    struct stat a, b;

    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static int deliver(const char *page, size_t len)
{
    if (options.out == NULL) {
        fwrite(page, 1, len, stdout);
        return EXIT_SUCCESS;
    }
    FILE *file = fopen(options.out, "we");
    bool ok = file != NULL && fwrite(page, 1, len, file) == len;

    if ((file != NULL && fclose(file) != 0) || !ok)
        return command_failed("cannot write %s: %s", options.out, strerror(errno));
    return EXIT_SUCCESS;
}

/* The page is made in memory, so that a file which cannot be read costs no older page. */
static int report(const char *receipt_path)
{
    struct source record, receipt = {0};
    struct report_request request = {.record = &record};
    struct fault fault = {0};
    char *page = NULL;
    size_t len = 0;
    FILE *memory = open_memstream(&page, &len);
    int status;

    if (memory == NULL)
        return command_failed("out of memory");
    source_open(&record, options.record);
    if (access(receipt_path, F_OK) == 0)
        source_open(request.receipt = &receipt, receipt_path);
    if (report_write(&request, memory, &fault))
        status = deliver(page, len);
    else
        status = command_failed(
            "%s: %s",
            record.error[0] == '\0' && receipt.error[0] != '\0' ? receipt_path : options.record,
            fault.detail);
    source_close(&record);
    source_close(&receipt);
    fclose(memory);
    free(page);
    return status;
}

static int run(void)
{
    struct buf receipt = {0};
    int status;

    if (options.record == NULL)
        return command_misused(&report_command, "name the record, such as export/record.json");
    buf_printf(&receipt, "%.*sreceipt.json", (int)(basename(options.record) - options.record),
               options.record);
    if (receipt.failed)
        status = command_failed("out of memory");
    else if (options.out != NULL &&
             (same_file(options.out, options.record) || same_file(options.out, receipt.data)))
        status = command_misused(&report_command, "--out would overwrite the evidence");
    else
        status = report(receipt.data);
    buf_free(&receipt);
    return status;
}

const struct command report_command = {
    .name = "report",
    .synopsis = "RECORD",
    .summary = "Write a page about a record, allowed or denied",
    .flags = flags,
    .operand = &options.record,
    .run = run,
};
