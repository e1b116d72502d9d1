/* An export's archive. The first part is read as it is. Then each part becomes a block with a true
 * checksum, so that the code behind one is reached: its first byte is the type, and the rest is the
 * name, or else the data of a pax or GNU header. */
#include "test/fuzz/fuzz.h"
#include "verifier/evidence/archive.h"

static void check_extent(void *archive, const char *name, struct extent extent)
{
    CHECK(strchr(name, '/') == NULL && strcmp(name, "..") != 0);
    CHECK(extent.offset % 512 == 0 && extent.offset + extent.size <= ((struct buf *)archive)->len);
}

static void check(struct buf *bytes)
{
    struct archive archive;
    struct source file;

    source_open(&file, as_file(bytes));
    if (archive_is(&file) && archive_open(&archive, &file)) {
        CHECK(archive_list_content(&archive, check_extent, bytes));
        for (int i = 0; i < FILE_ANY_COUNT; i++)
            check_extent(bytes, "", archive.files[i]);
    }
    source_close(&file);
}

static void add_member(struct buf *out, char type, const char *text, size_t len)
{
    const bool has_data = type == 'x' || type == 'g' || type == 'L';
    char header[512] = {0};
    unsigned sum = 0;

    memcpy(header, text, len < 100 ? len : 100);
    (void)snprintf(header + 124, 12, "%011o", has_data ? (unsigned)len : 0);
    memset(header + 148, ' ', 8);
    header[156] = type;
    memcpy(header + 257, "ustar\00000", 9);
    for (size_t i = 0; i < sizeof header; i++)
        sum += (uint8_t)header[i];
    (void)snprintf(header + 148, 8, "%06o", sum);
    buf_add(out, header, sizeof header);
    buf_add(out, text, has_data ? len : 0);
    buf_add(out, (char[512]){0}, -out->len % 512);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct buf made = {0};

    check(&parts[0]);
    for (size_t i = 0; i < count; i++) {
        if (parts[i].len > 0)
            add_member(&made, parts[i].data[0], parts[i].data + 1, parts[i].len - 1);
    }
    buf_add(&made, (char[1024]){0}, 1024);
    check(&made);
    buf_free(&made);
}
