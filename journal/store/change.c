/* Writes are packed one after another: the struct, the name with its NUL, then the value. */
#include "journal/store/change.h"

#include <string.h>

void change_add(struct change *change, const struct write *write)
{
    const char *name = write->fact.key.name != NULL ? write->fact.key.name : "";

    buf_add(&change->writes, write, sizeof *write);
    buf_add(&change->writes, name, strlen(name) + 1);
    if (write->fact.len > 0)
        buf_add(&change->writes, write->fact.value, write->fact.len);
}

bool change_next(const struct change *change, size_t *cursor, struct write *out)
{
    if (*cursor >= change->writes.len)
        return false;
    memcpy(out, change->writes.data + *cursor, sizeof *out);
    out->fact.key.name = change->writes.data + *cursor + sizeof *out;
    out->fact.value = out->fact.key.name + strlen(out->fact.key.name) + 1;
    *cursor = (size_t)(out->fact.value - change->writes.data) + out->fact.len;
    return true;
}
