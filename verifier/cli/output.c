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

/* Leaves the list of facts open, for more to come. False when memory runs out, and nothing is
 * written then. */
static bool print_full(const char *decision, const char *reason, const struct facts *facts)
{
    struct buf json = {0};
    bool ok;

    facts_emit(facts, NULL, &json);
    if ((ok = !json.failed) && !is_begun)
        printf("{\"decision\":\"%s\",\"reason\":\"%s\",\"facts\":[", decision, reason);
    if (ok && json.len > 2)
        printf("%s%.*s", is_begun ? "," : "", (int)(json.len - 2), json.data + 1);
    buf_free(&json);
    return ok;
}

void output_no_verdict(const char *cause)
{
    struct facts facts = {0};

    facts_tell(&facts, "cause", "%s", cause);
    /* An answer that has begun stays unfinished, so that no program takes it for JSON. */
    if (output_form == OUTPUT_JSON_FULL && !is_begun && print_full("none", "no_verdict", &facts))
        puts("]}");
    facts_free(&facts);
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
    bool ok = !answer->failed && !facts_failed(&answer->facts);

    if (ok && output_form == OUTPUT_JSON_FULL) {
        ok = print_full(decision, answer->reason, &answer->facts);
    } else if (ok && output_form == OUTPUT_JSON && !is_begun) {
        printf("{\"decision\": \"%s\", \"reason\": \"%s\"}\n", decision, answer->reason);
    } else if (ok && output_form == OUTPUT_TEXT) {
        if (!is_begun)
            printf("%s: %s\n", decision, answer->reason);
        facts_print(&answer->facts, answer->label_width, answer->apart, stdout);
    }
    facts_free(&answer->facts);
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
