/* Asking the person at the terminal. */
#include "proxy/cli/target.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

bool target_asks(void)
{
    return !target_options.yes && isatty(STDIN_FILENO);
}

bool target_confirm(const char *question)
{
    char line[64] = "", word[sizeof line] = "";

    if (!target_asks())
        return true;
    fflush(stdout);
    fprintf(stderr, "%s [y/N] ", question);
    if (fgets(line, sizeof line, stdin) == NULL)
        fputc('\n', stderr);
    if (sscanf(line, "%63s", word) == 1 &&
        (strcasecmp(word, "y") == 0 || strcasecmp(word, "yes") == 0))
        return true;
    fputs("Nothing was done.\n", stderr);
    return false;
}
