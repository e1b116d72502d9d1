#include "proxy/team/yaml_text.h"

#include "proxy/base/input.h"
#include "proxy/team/variables.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <strings.h>

static bool needs_quotes(const char *text)
{
    for (const char *const *word =
             WORDS("null", "true", "false", "yes", "no", "on", "off", "y", "n");
         *word != NULL; word++) {
        if (strcasecmp(text, *word) == 0)
            return true;
    }
    return (!isalpha((unsigned char)text[0]) && text[0] != '/') ||
           text[strspn(text, VARIABLE_CHARACTERS "./*-")] != '\0';
}

/* These break a line, steer a terminal, reorder text or do not show. */
static bool needs_escape(uint32_t code)
{
    return code < ' ' || (code >= 0x7F && code <= 0xA0) || (code >= 0x2000 && code <= 0x206F) ||
           code >= 0xFEFF;
}

void yaml_add_string(struct buf *out, const char *text)
{
    if (!needs_quotes(text)) {
        buf_add_text(out, text);
        return;
    }
    buf_add_text(out, "\"");
    for (size_t left = strlen(text), len; left > 0; text += len, left -= len) {
        uint32_t code = 0xFFFD;

        if ((len = utf8_char_len(text, left)) > 0)
            utf8_decode(text, &code);
        else
            len = 1;
        if (needs_escape(code))
            buf_printf(out, code > 0xFFFF ? "\\U%08X" : "\\u%04X", code);
        else
            buf_printf(out, code == '"' || code == '\\' ? "\\%.*s" : "%.*s", (int)len, text);
    }
    buf_add_text(out, "\"");
}

void yaml_add_name(struct buf *out, int depth, const char *name)
{
    /* YAML wants a "?" before a name of over 1024 characters, which escapes can make of this. */
    const bool is_long = strlen(name) > 168;
    struct buf escaped = {0};

    variables_escape(&escaped, name, strlen(name));
    buf_printf(out, "%*s%s", 2 * depth, "", is_long ? "? " : "");
    yaml_add_string(out, buf_text(&escaped));
    if (is_long)
        buf_printf(out, "\n%*s", 2 * depth, "");
    buf_add_text(out, ":");
    out->failed |= escaped.failed;
    buf_free(&escaped);
}

void yaml_add_list(struct buf *out, const cJSON *list)
{
    const cJSON *item;

    buf_add_text(out, "[");
    cJSON_ArrayForEach (item, list) {
        yaml_add_string(out, item->valuestring);
        buf_add_text(out, item->next != NULL ? ", " : "");
    }
    buf_add_text(out, "]");
}
