#include "proxy/base/whole_file.h"

#include <errno.h>
#include <stdio.h>

int whole_file_read(const char *path, size_t most, struct buf *out)
{
    FILE *file = fopen(path, "re");
    char piece[8192];
    int error;

    if (file == NULL)
        return errno;
    while (!feof(file) && !ferror(file) && !out->failed && out->len <= most)
        buf_add(out, piece, fread(piece, 1, sizeof piece, file));
    error = ferror(file) ? errno : 0;
    fclose(file);
    return error;
}
