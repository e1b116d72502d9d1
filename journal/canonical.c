/* RFC 8785 for any JSON value: for users' documents, which unlike a journal may hold fractions and
 * text outside ASCII. */
#include "journal/emit.h"

#include "verifier/base/decimal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As ECMAScript writes a number: the fewest digits that read back the same. */
static void add_number(struct buf *out, double value)
{
    static const char zeros[] = "000000000000000000000";
    char digits[DECIMAL_DIGITS_SIZE];
    int count;
    int point;

    if (!isfinite(value)) {
        buf_add_text(out, "null");
        return;
    }
    if (value < 0)
        buf_add_text(out, "-");
    point = decimal_shortest(fabs(value), digits);
    count = (int)strlen(digits);

    if (point > 21 || point <= -6)
        buf_printf(out, "%c%s%se%+d", digits[0], count > 1 ? "." : "", digits + 1, point - 1);
    else if (point >= count)
        buf_printf(out, "%s%.*s", digits, point - count, zeros);
    else if (point > 0)
        buf_printf(out, "%.*s.%s", point, digits, digits + point);
    else
        buf_printf(out, "0.%.*s%s", -point, zeros, digits);
}

/* Keys sort by UTF-16 code unit. That is UTF-8 byte order, except that characters from U+E000 to
 * U+FFFF (lead bytes EE and EF) come after the four-byte ones. */
static int utf16_rank(unsigned char byte)
{
    return byte == 0xEE || byte == 0xEF ? byte + 0x100 : byte;
}

static int compare_members(const void *left, const void *right)
{
    const unsigned char *a = (const unsigned char *)(*(const cJSON *const *)left)->string;
    const unsigned char *b = (const unsigned char *)(*(const cJSON *const *)right)->string;

    for (; *a != '\0' && *a == *b; a++)
        b++;
    return utf16_rank(*a) - utf16_rank(*b);
}

static void add_members(struct buf *out, const cJSON *object)
{
    const cJSON **members = calloc((size_t)cJSON_GetArraySize(object) + 1, sizeof(const cJSON *));
    const cJSON *member;
    size_t count = 0;

    if (members == NULL) {
        out->failed = true;
        return;
    }
    cJSON_ArrayForEach (member, object)
        members[count++] = member;
    qsort(members, count, sizeof(const cJSON *), compare_members);
    for (size_t i = 0; i < count; i++)
        emit_canonical(out, members[i]->string, members[i]);
    free(members);
}

void emit_canonical(struct buf *out, const char *key, const cJSON *value)
{
    const cJSON *item;

    if (cJSON_IsObject(value)) {
        emit_open(out, key, '{');
        add_members(out, value);
        emit_close(out, '}');
    } else if (cJSON_IsArray(value)) {
        emit_open(out, key, '[');
        cJSON_ArrayForEach (item, value)
            emit_canonical(out, NULL, item);
        emit_close(out, ']');
    } else if (cJSON_IsNumber(value)) {
        emit_key(out, key);
        add_number(out, value->valuedouble);
    } else if (cJSON_IsBool(value)) {
        emit_bool(out, key, cJSON_IsTrue(value));
    } else {
        emit_string(out, key, cJSON_GetStringValue(value));
    }
}

bool canonical_digest(const cJSON *value, struct digest *out)
{
    struct buf text = {0};
    bool ok;

    emit_canonical(&text, NULL, value);
    *out = digest_of(buf_text(&text), text.len);
    ok = !text.failed;
    buf_free(&text);
    return ok;
}

void emit_real(struct buf *out, const char *key, double value)
{
    emit_canonical(
        out, key, &(cJSON){.type = isnan(value) ? cJSON_NULL : cJSON_Number, .valuedouble = value});
}

void emit_figure(struct buf *out, const char *key, double value)
{
    emit_real(out, key, round(value * 1e6) / 1e6);
}
