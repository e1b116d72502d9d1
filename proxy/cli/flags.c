#include "proxy/cli/flags.h"

#include "verifier/base/quote.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct variable {
    char name[64];
};

static bool is_flag(const char *argument)
{
    return strncmp(argument, "--", 2) == 0;
}

bool flags_is_secret(const char *text)
{
    const char *scheme_end = strstr(text, "://");
    const char *colon = scheme_end != NULL ? strchr(scheme_end + 1, ':') : NULL;

    return strcasestr(text, "postgresql:/") != NULL || strcasestr(text, "postgres:/") != NULL ||
           strstr(text, "password=") != NULL || (colon != NULL && strchr(colon, '@') != NULL);
}

/* `source` says where the text was given. */
static bool is_quotable(const char *source, const char *text, struct buf *error)
{
    if (text == NULL || !flags_is_secret(text))
        return true;
    buf_printf(error,
               "%s cannot be a database's URL or hold a password: only --store takes those, and "
               "--upstream-proxy a password",
               source);
    return false;
}

static const struct flag *find(const struct flag *flags, const char *name, size_t len)
{
    for (; flags->name != NULL; flags++) {
        if (strlen(flags->name) == len && memcmp(flags->name, name, len) == 0)
            return flags;
    }
    return NULL;
}

/* `source` is the flag's name or its variable's. */
static bool read_value(const struct flag *flag, const char *source, const char *value,
                       struct buf *error)
{
    struct buf expected = {0};
    bool ok;

    if (!flag->type->secret && !is_quotable(source, value, error))
        return false;
    ok = flag->type->read(flag, value, &expected);
    if (!ok)
        buf_printf(error, "%s takes %s", source, buf_text(&expected));
    if (!ok && !flag->type->secret)
        buf_printf(error, ", not \"%s\"", quote_text(value).text);
    buf_free(&expected);
    return ok;
}

/* How many arguments the flag at the front takes up, or 0 with an error. */
static size_t read_flag(const struct flag *flags, char *const *arguments, struct buf *error)
{
    const char *argument = arguments[0];
    size_t len = strcspn(argument, "=");
    const struct flag *flag = find(flags, argument, len);
    const char *value = argument[len] == '=' ? argument + len + 1 : NULL;
    size_t used = 1;

    if (flag == NULL) {
        buf_printf(error, "there is no flag %s",
                   quote_bytes(argument, strcspn(argument, "=:")).text);
        return 0;
    }
    if (flag->placeholder == NULL && value != NULL) {
        buf_printf(error, "%s takes no value", flag->name);
        return 0;
    }
    if (flag->placeholder != NULL && value == NULL && arguments[1] != NULL &&
        !is_flag(arguments[1]))
        value = arguments[used++];
    if (flag->placeholder != NULL && (value == NULL || value[0] == '\0')) {
        buf_printf(error, "%s needs a value: %s %s", flag->name, flag->name, flag->placeholder);
        return 0;
    }
    return read_value(flag, flag->name, value, error) ? used : 0;
}

static bool read_operand(const char *argument, const char **operand, struct buf *many,
                         struct buf *error)
{
    if (!is_quotable("an argument", argument, error))
        return false;
    if (many != NULL) {
        buf_add(many, &argument, sizeof argument);
        if (many->failed)
            buf_add_text(error, "out of memory");
        return !many->failed;
    }
    if (operand == NULL || *operand != NULL) {
        buf_printf(error, "unexpected argument \"%s\"", quote_text(argument).text);
        return false;
    }
    *operand = argument;
    return true;
}

/* This is asked before any flag is read, so the help shows defaults and no mistake hides it. */
static bool asks_for_help(char *const *arguments)
{
    for (; *arguments != NULL && strcmp(*arguments, "--") != 0; arguments++) {
        if (strcmp(*arguments, "--help") == 0 || strcmp(*arguments, "-h") == 0)
            return true;
    }
    return false;
}

static enum flags_result read_all(const struct flag *flags, char *const *arguments,
                                  const char **operand, struct buf *many, struct buf *error)
{
    bool flags_ended = false;

    if (asks_for_help(arguments))
        return FLAGS_HELP;
    while (*arguments != NULL) {
        size_t used = 1;

        if (flags_ended || !is_flag(*arguments))
            used = read_operand(*arguments, operand, many, error) ? 1 : 0;
        else if (strcmp(*arguments, "--") == 0)
            flags_ended = true;
        else
            used = read_flag(flags, arguments, error);
        if (used == 0)
            return FLAGS_WRONG;
        arguments += used;
    }
    return FLAGS_READ;
}

enum flags_result flags_read(const struct flag *flags, char *const *arguments, const char **operand,
                             struct buf *error)
{
    return read_all(flags, arguments, operand, NULL, error);
}

enum flags_result flags_read_many(const struct flag *flags, char *const *arguments,
                                  struct buf *operands, struct buf *error)
{
    return read_all(flags, arguments, NULL, operands, error);
}

static bool is_setting(const struct flag *flag, const struct flag *settings)
{
    return find(settings, flag->name, strlen(flag->name)) != NULL;
}

static struct variable variable_of(const struct flag *flag)
{
    struct variable variable;

    snprintf(variable.name, sizeof variable.name, "CORDON_%s", flag->name + strlen("--"));
    for (char *at = variable.name; *at != '\0'; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return variable;
}

static bool is_given(const struct flag *flags, const struct flag *flag, char *const *arguments)
{
    for (; *arguments != NULL && strcmp(*arguments, "--") != 0; arguments++) {
        if (find(flags, *arguments, strcspn(*arguments, "=")) == flag)
            return true;
    }
    return false;
}

static bool read_variable(const struct flag *flag, struct buf *error)
{
    const struct variable variable = variable_of(flag);
    const char *value = getenv(variable.name);

    if (value == NULL || value[0] == '\0')
        return true;
    if (flag->placeholder != NULL)
        return read_value(flag, variable.name, value, error);
    if (strcmp(value, "true") == 0)
        return read_value(flag, variable.name, NULL, error);
    if (strcmp(value, "false") == 0)
        return true;
    if (is_quotable(variable.name, value, error))
        buf_printf(error, "%s takes true or false, not \"%s\"", variable.name,
                   quote_text(value).text);
    return false;
}

bool flags_read_environment(const struct flag *flags, const struct flag *settings,
                            char *const *arguments, struct buf *error)
{
    for (const struct flag *flag = flags; flag->name != NULL; flag++) {
        if (is_setting(flag, settings) && !is_given(flags, flag, arguments) &&
            !read_variable(flag, error))
            return false;
    }
    return true;
}

static const char *placeholder_of(const struct flag *flag)
{
    return flag->placeholder != NULL ? flag->placeholder : "";
}

void flags_print(const struct flag *flags, const struct flag *settings)
{
    bool has_variables = false;
    size_t width = 0;

    for (const struct flag *flag = flags; flag->name != NULL; flag++) {
        size_t len = strlen(flag->name) + strlen(placeholder_of(flag));

        width = len > width ? len : width;
    }
    for (const struct flag *flag = flags; flag->name != NULL; flag++) {
        struct buf value = {0};

        printf("  %s %-*s  %s", flag->name, (int)(width - strlen(flag->name)), placeholder_of(flag),
               flag->help);
        if (flag->type->show != NULL)
            flag->type->show(flag, &value);
        if (value.len > 0)
            printf(" (default %s)", value.data);
        if (is_setting(flag, settings)) {
            printf(" [$%s]", variable_of(flag).name);
            has_variables = true;
        }
        putchar('\n');
        buf_free(&value);
    }
    if (has_variables)
        puts("\nA flag that is not given is read from the environment variable in brackets.");
}
