#include "verifier/cli/output.h"

#include <ctype.h>
#include <errno.h>

static enum output_form output_form;

void output_set_form(enum output_form form)
{
    output_form = form;
}

void add_path(struct buf *out, const char *path)
{
    for (; *path != '\0'; path++)
        buf_add(out, iscntrl((unsigned char)*path) ? "?" : path, 1);
}

/* False when memory runs out, and nothing is written then. */
static bool print_full(const char *decision, const char *reason, const struct facts *facts)
{
    struct buf json = {0};
    bool ok;

    emit_open(&json, NULL, '{');
    emit_string(&json, "decision", decision);
    emit_string(&json, "reason", reason);
    facts_emit(facts, "facts", &json);
    emit_close(&json, '}');
    if ((ok = !json.failed))
        puts(json.data);
    buf_free(&json);
    return ok;
}

void output_no_verdict(const char *cause)
{
    struct facts facts = {0};

    facts_tell(&facts, "cause", "%s", cause);
    if (output_form == OUTPUT_JSON_FULL)
        print_full("none", "no_verdict", &facts);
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

enum status output_answer(struct answer *answer)
{
    const char *decision = answer->allowed ? "allow" : "deny";
    bool ok = !facts_failed(&answer->facts);

    if (ok && output_form == OUTPUT_JSON_FULL) {
        ok = print_full(decision, answer->reason, &answer->facts);
    } else if (ok && output_form == OUTPUT_JSON) {
        printf("{\"decision\": \"%s\", \"reason\": \"%s\"}\n", decision, answer->reason);
    } else if (ok) {
        printf("%s: %s\n", decision, answer->reason);
        facts_print(&answer->facts, answer->label_width, answer->apart, stdout);
    }
    facts_free(&answer->facts);
    if (!ok)
        return no_verdict("standard output", "out of memory");
    if (fflush(stdout) != 0 || ferror(stdout))
        return no_verdict("standard output", strerror(errno));
    return answer->allowed ? STATUS_ALLOW : STATUS_DENY;
}
