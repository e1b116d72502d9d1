#include "proxy/cli/admin_token.h"

#include "proxy/base/atomic_file.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/run/tokens.h"
#include "verifier/base/utf8.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VARIABLE "CORDON_ADMIN_TOKEN"
#define METRICS_VARIABLE "CORDON_METRICS_TOKEN"
#define SPACE " \t\r\n"

enum {
    TOKEN_MAX = 1024
};

/* Less the white space and the byte order mark that an editor or a shell may have added. */
static bool take(const char *text, const char *source, struct buf *out, struct fault *fault)
{
    size_t len;

    text += utf8_mark_len(text, strlen(text));
    text += strspn(text, SPACE);
    len = strcspn(text, SPACE);
    buf_add(out, text, len);
    return (text[len + strspn(text + len, SPACE)] == '\0' &&
            text_is_printable(buf_text(out), 1, TOKEN_MAX)) ||
           FAULT(fault, FAULT_UNAVAILABLE,
                 "%s must hold one token: 1 to %d printable ASCII characters, with no spaces",
                 source, TOKEN_MAX);
}

static bool make_file(const char *folder, struct fault *fault)
{
    char token[TOKEN_TEXT_SIZE];
    struct buf line = {0};
    bool ok;

    if (!text_random(token, TOKEN_TEXT_SIZE / 2))
        return FAULT_NO_MEMORY(fault);
    buf_printf(&line, "%s\n", token);
    ok = folder_make(folder, fault) &&
         atomic_file_write(folder, ADMIN_TOKEN_FILE, &line, false, fault);
    if (ok)
        log_line(LOG_INFO, "wrote the admin token to %s/" ADMIN_TOKEN_FILE, folder);
    buf_free(&line);
    return ok;
}

static bool read_file(const char *path, struct buf *out, struct fault *fault)
{
    char text[2 * TOKEN_MAX] = "";
    FILE *file = fopen(path, "re");

    if (file == NULL)
        return FAULT(fault, FAULT_UNAVAILABLE, "cannot read %s: %s", path, strerror(errno));
    /* A NUL means another encoding, and would cut the token short. */
    if (fread(text, 1, sizeof text - 1, file) != strlen(text))
        text[0] = '\0';
    fclose(file);
    return take(text, path, out, fault);
}

/* An empty variable counts as unset. */
static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);

    return value != NULL && *value != '\0' ? value : NULL;
}

bool admin_token_is_given(void)
{
    return value_of(VARIABLE) != NULL;
}

bool token_from_variable(const char *variable, struct buf *out, struct fault *fault)
{
    const char *given = value_of(variable);

    return given == NULL || take(given, variable, out, fault);
}

static bool read_admin(const char *folder, bool may_make, struct buf *out, struct fault *fault)
{
    struct buf path = {0};
    bool ok;

    if (admin_token_is_given())
        return token_from_variable(VARIABLE, out, fault);
    buf_printf(&path, "%s/" ADMIN_TOKEN_FILE, folder);
    ok = (!path.failed || FAULT_NO_MEMORY(fault)) &&
         (!may_make || access(path.data, F_OK) == 0 || make_file(folder, fault)) &&
         read_file(path.data, out, fault);
    buf_free(&path);
    return ok;
}

bool admin_token_read(const char *folder, struct buf *out, struct fault *fault)
{
    return read_admin(folder, true, out, fault);
}

bool admin_token_find(const char *folder, struct buf *out, struct fault *fault)
{
    return read_admin(folder, false, out, fault);
}

bool metrics_token_read(const char *admin, struct buf *out, struct fault *fault)
{
    const char *given = value_of(METRICS_VARIABLE);

    if (given == NULL)
        return true;
    return take(given, METRICS_VARIABLE, out, fault) &&
           (strcmp(out->data, admin) != 0 ||
            FAULT(fault, FAULT_UNAVAILABLE,
                  METRICS_VARIABLE " is the admin token, and so would not be read-only"));
}
