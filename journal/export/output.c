#include "journal/export/output.h"

#include <errno.h>
#include <string.h>

bool output_failed(struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot write the export: %s", strerror(errno));
}

bool output_check(FILE *file, struct fault *fault)
{
    return !ferror(file) || output_failed(fault);
}

bool output_write(FILE *file, struct buf *text, struct fault *fault)
{
    const bool complete = !text->failed;

    fwrite(buf_text(text), 1, text->len, file);
    fflush(file);
    buf_free(text);
    return complete ? output_check(file, fault) : FAULT_NO_MEMORY(fault);
}
