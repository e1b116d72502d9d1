/* Writing to the files of an export. */
#ifndef CORDON_JOURNAL_EXPORT_OUTPUT_H
#define CORDON_JOURNAL_EXPORT_OUTPUT_H

#include "journal/store/fault.h"
#include "verifier/base/buf.h"

#include <stdio.h>

/* Sets the fault from errno, and returns false. */
bool output_failed(struct fault *fault);
/* Whether every write to the file has succeeded so far. */
MUST_USE bool output_check(FILE *file, struct fault *fault);
/* Writes the text, frees it, and flushes the file. */
MUST_USE bool output_write(FILE *file, struct buf *text, struct fault *fault);

#endif
