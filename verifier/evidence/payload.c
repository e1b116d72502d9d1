#include "verifier/evidence/payload.h"

#include "verifier/base/base64.h"
#include "verifier/base/digest.h"

#include <stdlib.h>

enum {
    LEAST_BLOCK_SIZE = 3 << 15 /* Base64 spells three bytes at a time. */
};

/* Where a block's text starts, and the hashing of all the bytes before it. */
struct mark {
    uint64_t offset;
    struct hasher hasher;
};

bool payload_decode(struct buf *text)
{
    for (const char *pair = "-+_/"; text->len > 0 && *pair != '\0'; pair += 2) {
        char *end = text->data + text->len;

        for (char *at = text->data; (at = memchr(at, pair[0], (size_t)(end - at))) != NULL;)
            *at = pair[1];
    }
    buf_add(text, "===", -text->len % 4);
    return !text->failed && base64_decode(text);
}

/* The blocks grow with the payload, so that their marks never take more memory than one block. */
static bool plan_blocks(struct payload *payload)
{
    uint64_t count;

    for (payload->block_size = LEAST_BLOCK_SIZE;; payload->block_size *= 2) {
        const size_t digits = payload->block_size / 3 * 4;

        count = (payload->digits + digits - 1) / digits;
        if (count * sizeof(struct mark) <= payload->block_size)
            break;
    }
    payload->block_count = (size_t)count;
    if ((payload->marks = calloc(payload->block_count + 1, sizeof(struct mark))) == NULL)
        return source_fail(payload->file, "out of memory");
    payload->marks->offset = payload->start;
    hasher_start(&payload->marks->hasher);
    return true;
}

bool payload_find(struct payload *payload, struct source *file, size_t skip)
{
    uint64_t unpadded = 0;
    const char *piece;
    size_t len;

    payload_free(payload);
    *payload = (struct payload){.file = file, .start = source_tell(file), .skip = skip};
    do {
        if (!source_string_piece(file, SIZE_MAX, &piece, &len))
            return false;
        size_t kept = len;

        while (kept > 0 && piece[kept - 1] == '=')
            kept--;
        unpadded = kept > 0 ? payload->digits + kept : unpadded;
        payload->digits += len;
    } while (len > 0);
    source_skip(file, 1);
    payload->len = unpadded * 3 / 4;
    return plan_blocks(payload);
}

static size_t at_most(size_t most, uint64_t total, uint64_t used)
{
    return total < used ? 0 : total - used < most ? (size_t)(total - used) : most;
}

static bool read_digits(struct payload *payload, size_t number, struct buf *text)
{
    const size_t full = payload->block_size / 3 * 4;
    const size_t wanted = at_most(full, payload->digits, (uint64_t)number * full);
    const char *piece;
    size_t len = 1;

    if (source_tell(payload->file) != payload->marks[number].offset)
        source_seek(payload->file, payload->marks[number].offset);
    buf_clear(text);
    if (!buf_reserve(text, wanted + 8))
        return source_fail(payload->file, "out of memory");
    while (text->len < wanted && len > 0) {
        if (!source_string_piece(payload->file, wanted - text->len, &piece, &len))
            return false;
        buf_add(text, piece, len);
    }
    return true;
}

/* The hashing of all the bytes up to the first `len` of this block. */
static struct hasher hash_up_to(const struct payload *payload, size_t number,
                                const struct buf *block, size_t len)
{
    struct hasher hasher = payload->marks[number].hasher;
    const size_t skip = number == 0 ? payload->skip : 0;

    if (len > skip)
        hasher_add(&hasher, block->data + skip, len - skip);
    return hasher;
}

static bool end_alike(struct hasher one, struct hasher other)
{
    const struct digest digests[] = {hasher_end(&one), hasher_end(&other)};

    return digest_equal(&digests[0], &digests[1]);
}

static bool read_block(struct payload *payload, size_t number)
{
    struct buf *block = number == 0 ? &payload->first : &payload->block;
    const size_t size = payload->block_size;
    struct mark *next = &payload->marks[number + 1];
    bool decoded;

    payload->held = 0;
    if (payload->not_base64 || !read_digits(payload, number, block))
        return false;
    decoded =
        payload_decode(block) && block->len == at_most(size, payload->len, (uint64_t)number * size);
    if (number < payload->blocks_seen) {
        if (!decoded || !end_alike(hash_up_to(payload, number, block, block->len), next->hasher))
            return source_fail(payload->file, "it changed while it was being checked: copy it to "
                                              "a disk of your own, and check the copy");
    } else if (decoded) {
        *next = (struct mark){source_tell(payload->file),
                              hash_up_to(payload, number, block, block->len)};
        payload->blocks_seen++;
    } else {
        payload->not_base64 = true;
        return false;
    }
    payload->held = number;
    return true;
}

static bool see_blocks(struct payload *payload, size_t count)
{
    while (payload->blocks_seen < count) {
        if (!read_block(payload, payload->blocks_seen))
            return false;
    }
    return true;
}

/* NULL if it cannot be read. */
static const struct buf *block_at(struct payload *payload, size_t number)
{
    if (!see_blocks(payload, number + 1))
        return NULL;
    if (number == 0)
        return &payload->first;
    return payload->held == number || read_block(payload, number) ? &payload->block : NULL;
}

bool payload_piece(struct payload *payload, uint64_t offset, const char **bytes, size_t *len)
{
    const size_t at = (size_t)(offset % payload->block_size);
    const struct buf *block;

    *bytes = "";
    *len = 0;
    if (offset >= payload->len)
        return true;
    if ((block = block_at(payload, (size_t)(offset / payload->block_size))) == NULL)
        return false;
    *bytes = block->data + at;
    *len = block->len - at;
    return true;
}

bool payload_finish(struct payload *payload)
{
    return see_blocks(payload, payload->block_count);
}

bool payload_digest(struct payload *payload, uint64_t end, struct digest *out)
{
    const size_t number = (size_t)((end - 1) / payload->block_size);
    const struct buf *block = block_at(payload, number);
    struct hasher hasher;

    if (block == NULL)
        return false;
    hasher = hash_up_to(payload, number, block, (size_t)((end - 1) % payload->block_size) + 1);
    *out = hasher_end(&hasher);
    return true;
}

static const char *read_some(void *context, uint64_t offset, char *out, size_t *len)
{
    struct payload *payload = context;
    const char *bytes;
    size_t held;

    if (!payload_piece(payload, offset, &bytes, &held))
        return payload->not_base64 ? "it is not base64" : payload->file->error;
    *len = held < *len ? held : *len;
    memcpy(out, bytes, *len);
    return NULL;
}

void payload_open(struct payload *payload, uint64_t offset, uint64_t len, struct source *source)
{
    source_of_reader(source, read_some, payload, offset, len);
}

void payload_free(struct payload *payload)
{
    free(payload->marks);
    buf_free(&payload->first);
    buf_free(&payload->block);
    *payload = (struct payload){0};
}
