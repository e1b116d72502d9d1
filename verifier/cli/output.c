#include "verifier/cli/output.h"

#include <ctype.h>
#include <errno.h>

static enum output_form output_form;
static bool is_begun; /* A part of an answer has been written, but not its end. */

void output_set_form(enum output_form form)
{
    output_form = form;
}

void add_path(struct buf *out, const char *path)
{
    for (; *path != '\0'; path++)
        buf_add(out, iscntrl((unsigned char)*path) ? "?" : path, 1);
}

/* Leaves the list of remarks open, for more to come. False when memory runs out, and nothing is
 * written then. */
static bool print_full(const char *decision, const char *reason, const struct remarks *remarks)
{
    struct buf json = {0};
    bool ok;

    remarks_emit(remarks, NULL, &json);
    if ((ok = !json.failed) && !is_begun)
        printf("{\"decision\":\"%s\",\"reason\":\"%s\",\"remarks\":[", decision, reason);
    if (ok && json.len > 2)
        printf("%s%.*s", is_begun ? "," : "", (int)(json.len - 2), json.data + 1);
    buf_free(&json);
    return ok;
}

void output_no_verdict(const char *cause)
{
    struct remarks remarks = {0};

    remarks_tell(&remarks, "cause", "%s", cause);
    /* An answer that has begun stays unfinished, so that no program takes it for JSON. */
    if (output_form == OUTPUT_JSON_FULL && !is_begun && print_full("none", "no_verdict", &remarks))
        puts("]}");
    remarks_free(&remarks);
}

enum status no_verdict(const char *subject, const char *cause)
{
    struct buf line = {0};

    add_path(&line, subject);
    buf_printf(&line, ": %s", cause);
    fprintf(stderr, "cordon-verify: %s\n", line.failed ? cause : line.data);
    output_no_verdict(line.failed ? cause : line.data);
    buf_free(&line);
    return STATUS_NO_VERDICT;
}

void output_part(struct answer *answer)
{
    const char *decision = answer->allowed ? "allow" : "deny";
    bool ok = !answer->failed && !remarks_failed(&answer->remarks);

    if (ok && output_form == OUTPUT_JSON_FULL) {
        ok = print_full(decision, answer->reason, &answer->remarks);
    } else if (ok && output_form == OUTPUT_JSON && !is_begun) {
        printf("{\"decision\": \"%s\", \"reason\": \"%s\"}\n", decision, answer->reason);
    } else if (ok && output_form == OUTPUT_TEXT) {
        if (!is_begun)
            printf("%s: %s\n", decision, answer->reason);
        remarks_print(&answer->remarks, answer->label_width, answer->apart, stdout);
    }
    remarks_free(&answer->remarks);
    is_begun |= ok;
    answer->failed = !ok;
}

enum status output_answer(struct answer *answer)
{
    output_part(answer);
    if (answer->failed)
        return no_verdict("standard output", "out of memory");
    if (output_form == OUTPUT_JSON_FULL)
        puts("]}");
    is_begun = false;
    if (fflush(stdout) != 0 || ferror(stdout))
        return no_verdict("standard output", strerror(errno));
    return answer->allowed ? STATUS_ALLOW : STATUS_DENY;
}
