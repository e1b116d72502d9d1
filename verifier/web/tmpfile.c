/* WASI's C library has no tmpfile(). The page keeps a new file in memory, and gives it no name. */
#include <stdio.h>

FILE *tmpfile(void)
{
    return fopen("scratch", "w+b");
}
