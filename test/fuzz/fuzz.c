#include "test/fuzz/fuzz.h"

#include "verifier/base/vet.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Reaches the log even while standard error is closed. */
void __sanitizer_report_error_summary(const char *summary);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf parts[MOST_PARTS];
    size_t count = 1;

    for (size_t i = 0; i < MOST_PARTS; i++) {
        const uint8_t *gap = i + 1 < MOST_PARTS ? memchr(data, '\f', size) : NULL;
        size_t len = gap != NULL ? (size_t)(gap - data) : size;

        parts[i] = tight_copy(data, len);
        count += gap != NULL;
        data += len + (gap != NULL);
        size -= len + (gap != NULL);
    }
    fuzz(parts, count);
    for (size_t i = 0; i < MOST_PARTS; i++)
        buf_free(&parts[i]);
    return 0;
}

void check_failed(const char *condition)
{
    __sanitizer_report_error_summary("A check failed:");
    __sanitizer_report_error_summary(condition);
    abort();
}

bool same_bytes(const struct buf *a, const char *bytes, size_t len)
{
    return a->len == len && (len == 0 || memcmp(a->data, bytes, len) == 0);
}

bool is_json(const struct buf *text)
{
    const struct vet_options any = {128, .nul_in_values = true, .lone_surrogates = true};

    return json_vet(buf_text(text), text->len, any, &(struct vet_error){0});
}

struct buf tight_copy(const void *bytes, size_t len)
{
    struct buf copy = {.data = calloc(len + 1, 1), .len = len, .cap = len + 1};

    CHECK(copy.data != NULL);
    memcpy(copy.data, bytes, len);
    return copy;
}

const char *as_file(const struct buf *bytes)
{
    static char path[40];
    static int fd = -1;

    if (fd < 0) {
        fd = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    CHECK(pwrite(fd, buf_text(bytes), bytes->len, 0) == (ssize_t)bytes->len);
    CHECK(ftruncate(fd, (off_t)bytes->len) == 0);
    return path;
}
