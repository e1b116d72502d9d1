#include "proxy/team/client_variables.h"

#include "proxy/base/input.h"
#include "proxy/team/variables.h"
#include "verifier/format/vocabulary.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_NAME_LEN = 64
};

void client_variable_name(struct buf *out, const char *text, size_t len)
{
    text += strspn(text, "-") < len ? strspn(text, "-") : 0;
    if (out->len == 0 && (len == 0 || isdigit((unsigned char)text[0])))
        buf_add_text(out, "_");
    for (size_t i = 0; i < len && i < MOST_NAME_LEN && text[i] != '\0' && text[i] != '}'; i++)
        buf_printf(out, "%c",
                   isalnum((unsigned char)text[i]) ? toupper((unsigned char)text[i]) : '_');
}

void wording_add_literal(struct wording *out, const char *text, size_t len)
{
    variables_escape(&out->text, text, len);
    buf_add(&out->literal, text, len);
}

/* `inside` is what stood between "${" and "}". False if it is no variable of a client's. */
static bool add_reference(struct wording *out, const char *inside, const char *workspace,
                          const cJSON *env)
{
    const char *name = strncmp(inside, "env:", 4) == 0 ? inside + 4 : inside;
    const size_t len = variable_name_length(name);
    struct buf made = {0};

    if (vocabulary_find(WORDS("workspaceFolder", "workspaceRoot", "cwd"), inside) >= 0) {
        variables_escape(&out->text, workspace, strlen(workspace));
    } else if (strcmp(inside, "workspaceFolderBasename") == 0) {
        variables_escape(&out->text, strrchr(workspace, '/') + 1,
                         strlen(strrchr(workspace, '/') + 1));
    } else if (strcmp(inside, "pathSeparator") == 0 || strcmp(inside, "/") == 0) {
        wording_add_literal(out, "/", 1);
    } else if (strcmp(inside, "userHome") == 0) {
        buf_add_text(&out->text, "${HOME}");
    } else if (input_get(env, inside) != NULL) {
        /* The server fills this in itself, from its "env". */
        buf_printf(&out->text, "$${%s}", inside);
    } else if (len > 0 && (name[len] == '\0' || strncmp(name + len, ":-", 2) == 0)) {
        buf_printf(&out->text, "${%s}", name);
        buf_add_text(&out->literal, name[len] != '\0' ? name + len + 2 : "");
    } else if (len > 0 && name[len] == ':') {
        client_variable_name(&made, name + len + 1, strlen(name + len + 1));
        buf_printf(&out->text, "${%s}", buf_text(&made));
        buf_free(&made);
    } else {
        return false;
    }
    return true;
}

void wording_add(struct wording *out, const char *at, const char *workspace, const cJSON *env)
{
    char inside[256];

    if (at[0] == '~' && (at[1] == '/' || at[1] == '\0')) {
        buf_add_text(&out->text, "${HOME}");
        at++;
    }
    while (*at != '\0') {
        const bool opens = strncmp(at, "${", 2) == 0;
        const size_t len = opens ? strcspn(at + 2, "{}") : 0;

        if (opens && at[2 + len] == '}' && len < sizeof inside &&
            snprintf(inside, sizeof inside, "%.*s", (int)len, at + 2) > 0 &&
            add_reference(out, inside, workspace, env)) {
            at += len + 3;
        } else {
            wording_add_literal(out, at, opens ? 2 : 1);
            at += opens ? 2 : 1;
        }
    }
}
