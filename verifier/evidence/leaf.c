#include "verifier/evidence/leaf.h"

#include "verifier/base/decimal.h"
#include "verifier/base/digest.h"
#include "verifier/base/instant.h"

#include <inttypes.h>
#include <stdio.h>

enum part {
    PART_VERSION,
    PART_EVENT,
    PART_RUN_ID,
    PART_USE,
    PART_ENTRIES,
    PART_TIME,
    PART_COMMITMENT,
    PART_COUNT
};

struct word {
    const char *text;
    size_t len;
};

bool log_origin_is_valid(const char *text, size_t len)
{
    const size_t prefix = sizeof LOG_ORIGIN_PREFIX - 1;

    return len == LOG_ORIGIN_SIZE - 1 && memcmp(text, LOG_ORIGIN_PREFIX, prefix) == 0 &&
           strspn(text + prefix, "0123456789abcdef") == len - prefix;
}

const char *leaf_event_name(enum leaf_event event)
{
    static const char *const names[LEAF_EVENT_COUNT] = {"made", "found", "checkpoint", "sealed",
                                                        "deleted"};

    return names[event];
}

struct digest leaf_commitment(const uint8_t salt[LEAF_SALT_BYTES], const char *origin,
                              uint64_t entries, const struct digest *head)
{
    static const char label[] = LEAF_VERSION " commitment\n";
    char count[24];
    const int len = snprintf(count, sizeof count, "\n%" PRIu64 "\n", entries);
    struct hasher hasher;

    hasher_start(&hasher);
    hasher_add(&hasher, label, sizeof label - 1);
    hasher_add(&hasher, salt, LEAF_SALT_BYTES);
    hasher_add(&hasher, origin, strlen(origin));
    hasher_add(&hasher, count, (size_t)len);
    hasher_add(&hasher, head->bytes, DIGEST_BYTES);
    return hasher_end(&hasher);
}

void leaf_write(struct buf *out, const struct leaf *leaf)
{
    char time[INSTANT_TEXT_SIZE], hex[DIGEST_TEXT_SIZE];

    buf_printf(out, LEAF_VERSION " %s %s %" PRIu64 " %" PRIu64 " %s %s",
               leaf_event_name(leaf->event), leaf->run_id, leaf->use, leaf->entries,
               instant_format(leaf->time, time),
               digest_format(&leaf->commitment, hex) + DIGEST_PREFIX_LEN);
}

static bool split(const char *text, size_t len, struct word words[PART_COUNT])
{
    for (int part = 0; part < PART_COMMITMENT; part++) {
        const char *space = memchr(text, ' ', len);

        if (space == NULL)
            return false;
        words[part] = (struct word){text, (size_t)(space - text)};
        len -= words[part].len + 1;
        text = space + 1;
    }
    words[PART_COMMITMENT] = (struct word){text, len};
    return true;
}

static bool is(struct word word, const char *text)
{
    return word.len == strlen(text) && memcmp(word.text, text, word.len) == 0;
}

static bool read_event(struct word word, enum leaf_event *out)
{
    for (*out = 0; *out < LEAF_EVENT_COUNT; ++*out) {
        if (is(word, leaf_event_name(*out)))
            return true;
    }
    return false;
}

static bool read_run_id(struct word word, char out[LEAF_RUN_ID_SIZE])
{
    if (word.len == 0 || word.len >= LEAF_RUN_ID_SIZE)
        return false;
    memcpy(out, word.text, word.len);
    out[word.len] = '\0';
    return strspn(out, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-") ==
           word.len;
}

static bool read_commitment(struct word word, struct digest *out)
{
    char text[DIGEST_TEXT_SIZE] = "sha256:";

    if (word.len != (size_t)2 * DIGEST_BYTES)
        return false;
    memcpy(text + DIGEST_PREFIX_LEN, word.text, word.len);
    return digest_parse(text, sizeof text - 1, out);
}

bool leaf_read(struct leaf *out, const char *text, size_t len)
{
    struct word words[PART_COUNT];

    return split(text, len, words) && is(words[PART_VERSION], LEAF_VERSION) &&
           read_event(words[PART_EVENT], &out->event) &&
           read_run_id(words[PART_RUN_ID], out->run_id) &&
           decimal_read(words[PART_USE].text, words[PART_USE].len, &out->use) && out->use > 0 &&
           decimal_read(words[PART_ENTRIES].text, words[PART_ENTRIES].len, &out->entries) &&
           instant_parse(words[PART_TIME].text, words[PART_TIME].len, &out->time) &&
           read_commitment(words[PART_COMMITMENT], &out->commitment);
}
