/* Printing what a server has said. Agents chose some of it, so none of it can drive a terminal. */
#ifndef CORDON_PROXY_CLI_PRINT_H
#define CORDON_PROXY_CLI_PRINT_H

#include "verifier/base/base.h"

#include <cjson/cJSON.h>
#include <stdio.h>

/* Prints one line, and ends it. */
void print_text(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prints a value as one line on standard output. NULL is one that memory had no room for. */
void print_json(const cJSON *value);
/* Prints the member "lines" of a preview or a hold, indented. */
void print_lines(FILE *out, const cJSON *object);

#endif
