#include "verifier/evidence/tar.h"

#include "verifier/base/quote.h"

#include <inttypes.h>

enum {
    BLOCK = 512,
    MOST_EXTENSION_BYTES = 1 << 20,
};

#define MOST_OCTAL_SIZE UINT64_C(077777777777)
#define SIZE_LIMIT (UINT64_C(1) << 56)

struct block {
    char name[100], mode[8], owners[16], size[12], time[12], checksum[8], type, link[100];
    char magic[8], names[64], device[16], prefix[155], padding[12];
};
_Static_assert(sizeof(struct block) == BLOCK, "a header is one block");

/* One member's reading. */
struct reading {
    struct source *file;
    uint64_t at;
    struct buf bytes;
    struct block header;
    /* What pax and GNU headers have said of it. */
    char path[TAR_PATH_SIZE];
    uint64_t size;
    bool has_path, has_size, has_pax;
};

/* The pax keywords that change neither a member's name nor its bytes. A dot ends a family. */
static const char *const idle_keywords[] = {
    "atime",
    "ctime",
    "mtime",
    "uid",
    "gid",
    "uname",
    "gname",
    "comment",
    "hdrcharset",
    "SCHILY.dev",
    "SCHILY.ino",
    "SCHILY.nlink",
    "SCHILY.acl.",
    "SCHILY.fflags",
    "SCHILY.xattr.",
    "LIBARCHIVE.creationtime",
    "LIBARCHIVE.xattr.",
    "MSWINDOWS.",
    "RHT.security.",
    "linkpath",
};

bool tar_refuse(struct source *file, const char *path, const char *cause)
{
    return source_fail(file, "%s %s: unpack the archive, and name the export's folder",
                       quote_text(path).text, cause);
}

static bool damaged(struct reading *reading)
{
    return source_fail(reading->file, "the archive is damaged near byte %" PRIu64 ": get it again",
                       reading->at);
}

static bool cut_short(struct reading *reading)
{
    return source_fail(reading->file, "the archive is cut short: get it again");
}

static bool read_bytes(struct reading *reading, size_t len)
{
    buf_clear(&reading->bytes);
    return source_read(reading->file, reading->at, len, &reading->bytes) &&
           (reading->bytes.len == len || cut_short(reading));
}

static uint64_t padded(uint64_t size)
{
    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static bool is_zero(const struct buf *bytes)
{
    return bytes->len == 0 ||
           (bytes->data[0] == 0 && memcmp(bytes->data, bytes->data + 1, bytes->len - 1) == 0);
}

static bool is_ustar(const struct block *header)
{
    return memcmp(header->magic, "ustar\00000", sizeof header->magic) == 0;
}

/* Either magic has a NUL, which no JSON has. */
static bool has_magic(const struct block *header)
{
    return is_ustar(header) || memcmp(header->magic, "ustar  ", sizeof header->magic) == 0;
}

bool tar_is(struct source *file)
{
    struct buf bytes = {0};
    const bool is = source_read(file, 0, BLOCK, &bytes) && bytes.len == BLOCK &&
                    has_magic((const void *)bytes.data);

    buf_free(&bytes);
    return is;
}

/* Takes the digits at *at, of which there must be some. */
static bool take_number(const char **at, const char *end, unsigned base, uint64_t *out)
{
    const char *start = *at;

    for (*out = 0; *at < end && (unsigned)(**at - '0') < base && *out < SIZE_LIMIT; ++*at)
        *out = *out * base + (unsigned)(**at - '0');
    return *at > start && *out < SIZE_LIMIT;
}

/* A field is in octal, or else has a first byte of 0x80 and is in base 256. */
static bool read_field(const char *at, size_t len, uint64_t *out)
{
    const char *end = at + len;

    if ((uint8_t)*at == 0x80) {
        for (*out = 0; ++at < end && *out < SIZE_LIMIT;)
            *out = *out << 8 | (uint8_t)*at;
        return *out < SIZE_LIMIT;
    }
    while (at < end && *at == ' ')
        at++;
    if (!take_number(&at, end, 8, out))
        return false;
    while (at < end && (*at == ' ' || *at == '\0'))
        at++;
    return at == end;
}

static bool checksum_holds(struct block header)
{
    uint64_t stated, sum = 0;

    if ((uint8_t)*header.checksum == 0x80 ||
        !read_field(header.checksum, sizeof header.checksum, &stated))
        return false;
    memset(header.checksum, ' ', sizeof header.checksum);
    for (size_t i = 0; i < BLOCK; i++)
        sum += ((const uint8_t *)&header)[i];
    return sum == stated;
}

/* Some programs read on past the block of zeros that ends an archive. */
static void check_end(struct reading *reading)
{
    while (reading->bytes.len > 0 && is_zero(&reading->bytes)) {
        reading->at += reading->bytes.len;
        buf_clear(&reading->bytes);
        if (!source_read(reading->file, reading->at, 1 << 16, &reading->bytes))
            return;
    }
    if (reading->bytes.len > 0)
        tar_refuse(reading->file, "something", "follows the archive's end");
}

static bool set_path(struct reading *reading, const char *path, size_t len)
{
    if (reading->has_path || len == 0 || len >= TAR_PATH_SIZE || memchr(path, '\0', len) != NULL)
        return tar_refuse(reading->file, "a member", "has two names, or an empty or long one");
    memcpy(reading->path, path, len);
    return reading->has_path = true;
}

static bool is_idle(const char *keyword)
{
    for (size_t i = 0; i < COUNT_OF(idle_keywords); i++) {
        const size_t len = strlen(idle_keywords[i]);

        if (strncmp(keyword, idle_keywords[i], len + (idle_keywords[i][len - 1] != '.')) == 0)
            return true;
    }
    return false;
}

static bool take_keyword(struct reading *reading, const char *keyword, const char *value,
                         const char *end)
{
    const bool is_own = reading->header.type == 'x';

    if (is_own && strcmp(keyword, "path") == 0)
        return set_path(reading, value, (size_t)(end - value));
    if (is_own && strcmp(keyword, "size") == 0 && !reading->has_size) {
        reading->has_size = true;
        return (take_number(&value, end, 10, &reading->size) && value == end) || damaged(reading);
    }
    return is_idle(keyword) ||
           tar_refuse(reading->file, keyword, "is a pax keyword that is not taken here");
}

/* Each record is "LENGTH KEYWORD=VALUE\n". */
static bool read_pax(struct reading *reading)
{
    char *record = reading->bytes.data;

    for (size_t left = reading->bytes.len; left > 0;) {
        const char *space = record;
        char *equals;
        uint64_t len;

        if (!take_number(&space, record + left, 10, &len) || *space != ' ' || len > left ||
            len == 0 || record[len - 1] != '\n' ||
            (equals = memchr(record, '=', (size_t)len)) == NULL ||
            memchr(record, '\0', (size_t)(equals - record)) != NULL)
            return damaged(reading);
        *equals = '\0';
        if (!take_keyword(reading, space + 1, equals + 1, record + len - 1))
            return false;
        record += len;
        left -= (size_t)len;
    }
    return true;
}

static bool read_extension(struct reading *reading, uint64_t size)
{
    const char type = reading->header.type;

    /* Of two pax headers, some programs take the last and some take both. */
    if (size > MOST_EXTENSION_BYTES || (type != 'L' && reading->has_pax) ||
        (type == 'g' && reading->has_path))
        return damaged(reading);
    reading->has_pax |= type == 'x';
    if (!read_bytes(reading, (size_t)size))
        return false;
    reading->at += padded(size);
    return type == 'L' ? set_path(reading, reading->bytes.data, strlen(reading->bytes.data))
                       : read_pax(reading);
}

/* Drops empty and "." parts. False if the path could lead out of the folder it is unpacked in. */
static bool tidy(const char *path, char *out)
{
    const char *start = out;
    bool stays = *path != '/' && strchr(path, '\\') == NULL;

    for (size_t len; *path != '\0'; path += len + (path[len] == '/')) {
        len = strcspn(path, "/");
        stays &= len != 2 || memcmp(path, "..", 2) != 0;
        if (len == 0 || (len == 1 && *path == '.'))
            continue;
        if (out > start)
            *out++ = '/';
        memcpy(out, path, len);
        out += len;
    }
    *out = '\0';
    return stays;
}

static bool read_member(struct reading *reading, uint64_t size, struct tar_member *member)
{
    const struct block *header = &reading->header;
    const bool has_prefix = is_ustar(header) && header->prefix[0] != '\0';
    char own[TAR_PATH_SIZE];
    const char *path = reading->has_path ? reading->path : own, *last;

    (void)snprintf(own, sizeof own, "%.*s%s%.100s", has_prefix ? 155 : 0, header->prefix,
                   has_prefix ? "/" : "", header->name);
    (void)tidy(own, member->short_path);
    if (!tidy(path, member->path))
        return tar_refuse(reading->file, path, "has a backslash or leads out of the folder");
    if (header->type == '1' || header->type == '2')
        return tar_refuse(reading->file, path, "is a link");
    member->is_folder = header->type == '5';
    member->offset = reading->at;
    member->size = reading->has_size ? reading->size : size;
    last = strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
    if (member->is_folder ? member->size > 0
                          : (header->type != '0' && header->type != '\0') || *last == '\0' ||
                                strcmp(last, ".") == 0)
        return tar_refuse(reading->file, path, "is neither a plain file nor a folder");
    if (member->size != size && member->size <= MOST_OCTAL_SIZE)
        return tar_refuse(reading->file, path, "has two sizes");
    /* Some programs take a prefix from a GNU header too. */
    if (!is_ustar(header) && header->prefix[0] != '\0')
        return tar_refuse(reading->file, path, "has the header of an incremental backup");
    reading->at += padded(member->size);
    return true;
}

static bool read_headers(struct reading *reading, struct tar_member *member)
{
    struct block *header = &reading->header;
    uint64_t size;

    while (read_bytes(reading, BLOCK)) {
        if (is_zero(&reading->bytes)) {
            check_end(reading);
            break;
        }
        memcpy(header, reading->bytes.data, BLOCK);
        if (!has_magic(header) || !checksum_holds(*header) ||
            !read_field(header->size, sizeof header->size, &size))
            return damaged(reading);
        reading->at += BLOCK;
        if (header->type != 'x' && header->type != 'g' && header->type != 'L')
            return read_member(reading, size, member);
        if (!read_extension(reading, size))
            break;
    }
    return false;
}

bool tar_next(struct source *file, uint64_t *offset, struct tar_member *member)
{
    struct reading reading = {.file = file, .at = *offset};
    const bool found = read_headers(&reading, member);

    *offset = reading.at;
    buf_free(&reading.bytes);
    return found;
}
