#include "proxy/cli/command.h"

#include "proxy/transport/fetch.h"
#include "verifier/rules/record.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The environment describes a server, so only the server's flags are read from it, by whichever
 * command has them. A stray CORDON_OUT or CORDON_ROTATE thus changes nothing. */
#define SETTINGS (up_command.flags)

static PRINTF_LIKE(1, 0) void complain(const char *format, va_list args)
{
    fputs("cordon: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
}

int command_misused(const struct command *command, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    complain(format, args);
    va_end(args);
    if (command != NULL)
        fprintf(stderr, "See `cordon %s --help`.\n", command->name);
    else
        fputs("See `cordon --help`.\n", stderr);
    return EXIT_USAGE;
}

int command_failed(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    complain(format, args);
    va_end(args);
    return EXIT_FAILURE;
}

int command_read_record(const char *path, const struct record_observer *observer,
                        struct record_outcome *out)
{
    struct source source;

    source_open(&source, path);
    bool read = record_judge(&source, observer, out);

    source_close(&source);
    if (!read)
        return command_failed("%s: %s", path, source.error);
    if (out->finding.rule != RULE_NONE)
        return command_failed("%s does not verify: %s: %s", path, rule_name(out->finding.rule),
                              out->finding.detail);
    return EXIT_SUCCESS;
}

static int print_help(const struct command *command)
{
    printf("Usage: cordon %s", command->name);
    if (command->synopsis != NULL)
        printf(" %s", command->synopsis);
    if (command->flags->name == NULL)
        printf("\n\n%s.\n", command->summary);
    else
        printf(" [FLAGS]\n\n%s.\n\nFlags:\n", command->summary);
    flags_print(command->flags, SETTINGS);
    return EXIT_SUCCESS;
}

static int run_with_client(const struct command *command)
{
    const char *why_not;
    int status;

    if (!fetch_library_open(&why_not))
        return command_failed("cannot start the HTTP client: %s", why_not);
    status = command->run();
    fetch_library_close();
    return status;
}

int command_run(const struct command *command, char *const *arguments)
{
    struct buf error = {0};
    enum flags_result result =
        command->operands != NULL
            ? flags_read_many(command->flags, arguments, command->operands, &error)
            : flags_read(command->flags, arguments, command->operand, &error);
    int status;

    if (result == FLAGS_READ &&
        !flags_read_environment(command->flags, SETTINGS, arguments, &error))
        result = FLAGS_WRONG;
    if (result == FLAGS_WRONG)
        status = command_misused(command, "%s", buf_text(&error));
    else if (result == FLAGS_HELP)
        status = print_help(command);
    else
        status = command->makes_requests ? run_with_client(command) : command->run();
    if (command->operands != NULL)
        buf_free(command->operands);
    buf_free(&error);
    return status;
}
