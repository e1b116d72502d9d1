/* The `cordon` program: finds the command and runs it. */
#include "proxy/bridge/bridge.h"
#include "proxy/cli/command.h"
#include "verifier/base/quote.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const commands[] = {
    &init_command,     &check_command,          &up_command,
    &apply_command,    &serve_command,          &demo_command,
    &status_command,   &tail_command,           &holds_command,
    &approve_command,  &reject_command,         &isolate_command,
    &restore_command,  &seal_command,           &env_command,
    &runs_command,     &export_command,         &report_command,
    &backup_command,   &move_command,           &key_command,
    &snapshot_command, &layer_contract_command, &assure_command,
};

static void print_overview(FILE *out)
{
    fputs("Usage: cordon COMMAND [FLAGS]\n\n"
          "Cordon is a proxy between agents. It enforces who may talk to whom, and keeps a\n"
          "journal that anyone can check with cordon-verify.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-15s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`cordon COMMAND --help` lists its flags. `cordon --version` prints the version.\n",
          out);
}

static int dispatch(const char *word, char *const *arguments)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(word, BRIDGE_ARGUMENT) == 0)
        return bridge_main();
    if (strcmp(word, "--version") == 0) {
        puts("cordon " CORDON_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(word, commands[i]->name) == 0)
            return command_run(commands[i], arguments);
    }
    if (flags_is_secret(word))
        return command_misused(NULL, "the command comes first, and then --store URL");
    return command_misused(NULL, "there is no command \"%s\"%s", quote_text(word).text,
                           word[0] == '-' ? ": flags go after the command" : "");
}

int main(int argc, char **argv)
{
    int status;

    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    status = dispatch(argv[1], argv + 2);
    if (status == EXIT_SUCCESS && (fflush(stdout) != 0 || ferror(stdout)))
        return command_failed("cannot write to standard output: %s", strerror(errno));
    return status;
}
