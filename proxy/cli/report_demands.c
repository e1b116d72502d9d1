#include "proxy/cli/report_demands.h"

#include "proxy/base/terminal.h"
#include "verifier/base/decimal.h"
#include "verifier/base/source.h"

#include <stdlib.h>

void add_file_flag(struct buf *out, const char *flag, const char *path)
{
    char *whole = realpath(path, NULL);

    buf_printf(out, " %s ", flag);
    terminal_add_word(out, whole != NULL ? whole : path);
    free(whole);
}

/* Returns NULL, or else what is wrong with the value. That may be the source's error. */
static const char *add_demand(struct demands *demands, const char *name, const char *text,
                              struct source *source)
{
    uint64_t quorum;

    if (strcmp(name, "--witness") == 0)
        return demands_add_witness(demands, text);
    if (strcmp(name, "--quorum") == 0)
        return demands_set_quorum(demands, decimal_read(text, strlen(text), &quorum) ? quorum : 0);
    if (strcmp(name, "--log") == 0)
        return demands_set_log(demands, text);
    if (strcmp(name, "--log-origin") == 0)
        return demands_set_log_origin(demands, text);
    source_open(source, text);
    return demands_add_authority(demands, source);
}

static bool read_demand(const struct flag *flag, const char *text, struct buf *expected)
{
    struct report_demands *given = flag->target;
    struct source source = {0};
    const char *problem;

    if (text == NULL) {
        buf_printf(&given->arguments, " %s", flag->name);
        return given->demands.sealed = true;
    }
    problem = add_demand(&given->demands, flag->name, text, &source);
    buf_printf(expected, "a usable %s (%s)", flag->placeholder, problem != NULL ? problem : "");
    source_close(&source);
    if (strcmp(flag->placeholder, "FILE") == 0) {
        add_file_flag(&given->arguments, flag->name, text);
        buf_add(&given->files, (const void *)&text, sizeof text);
    } else {
        buf_printf(&given->arguments, " %s ", flag->name);
        terminal_add_word(&given->arguments, text);
    }
    return problem == NULL && !given->arguments.failed && !given->files.failed;
}

const struct flag_type flag_demand = {read_demand, NULL, false};

void report_demands_free(struct report_demands *given)
{
    demands_free(&given->demands);
    buf_free(&given->arguments);
    buf_free(&given->files);
}
