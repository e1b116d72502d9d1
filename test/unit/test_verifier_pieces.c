/* What is checked in pieces: a signature, a payload whose file changes, and a long sort. */
#include "test/unit/run_tests.h"
#include "verifier/base/base64.h"
#include "verifier/base/sorter.h"
#include "verifier/evidence/envelope.h"

static const char message[] = "a message in pieces";

static bool next_byte(void *context, const void **bytes, size_t *len)
{
    size_t *at = context;

    *bytes = message + *at;
    *len = *at < sizeof message;
    *at += *len;
    return true;
}

static bool fail_at_end(void *context, const void **bytes, size_t *len)
{
    return next_byte(context, bytes, len) && *len > 0;
}

static bool both_allow(const struct key *key, const uint8_t *signature)
{
    const bool whole = key_verifies(key, message, sizeof message, signature);

    ck_assert_int_eq(key_verifies_pieces(key, next_byte, &(size_t){0}, signature),
                     whole ? SIGNATURE_GOOD : SIGNATURE_BAD);
    return whole;
}

START_TEST(a_signature_is_judged_as_over_the_whole)
{
    static const uint8_t group_order[32] = {0xed, 0xd3, 0xf5, 0x5c, 0x1a,       0x63,
                                            0x12, 0x58, 0xd6, 0x9c, 0xf7,       0xa2,
                                            0xde, 0xf9, 0xde, 0x14, [31] = 0x10};
    uint8_t signature[SIGNATURE_BYTES];
    struct key key = {0}, neutral = {0};

    ck_assert(key_make(&key) && key_sign(&key, message, sizeof message, signature));
    ck_assert(both_allow(&key, signature));
    ck_assert_int_eq(key_verifies_pieces(&key, fail_at_end, &(size_t){0}, signature),
                     SIGNATURE_BAD);
    for (size_t i = 0; i < sizeof signature; i++) {
        signature[i] ^= 0x80;
        ck_assert(!both_allow(&key, signature));
        signature[i] ^= 0x80;
    }
    /* The same S, written as a larger number. */
    for (unsigned i = 0, carry = 0; i < 32; i++, carry >>= 8)
        signature[32 + i] = (uint8_t)(carry += signature[32 + i] + group_order[i]);
    ck_assert(!both_allow(&key, signature));
    ck_assert(key_of_public(&neutral, (uint8_t[KEY_BYTES]){1}));
    both_allow(&neutral, (uint8_t[SIGNATURE_BYTES]){1});
    key_free(&key);
    key_free(&neutral);
}
END_TEST

/* A file in which one digit is different in the reads from one number up to another. */
struct drive {
    struct buf text;
    size_t place;
    unsigned reads, from, to;
};

static const char *read_drive(void *context, uint64_t offset, char *out, size_t *len)
{
    struct drive *drive = context;

    memcpy(out, drive->text.data + offset, *len);
    if (offset <= drive->place && drive->place < offset + *len && ++drive->reads >= drive->from &&
        drive->reads < drive->to)
        out[drive->place - offset] = 'Q';
    return NULL;
}

static void write_envelope(struct buf *out, const struct key *key, struct buf *room)
{
    char *payload = room->data + ENVELOPE_HEADROOM;
    const size_t len = room->len - ENVELOPE_HEADROOM, prefix = envelope_add_prefix(payload, len);
    uint8_t signature[SIGNATURE_BYTES];

    ck_assert(key_sign(key, payload - prefix, prefix + len, signature));
    buf_add_text(out, "{\"payload\":\"");
    base64_add(out, payload, len);
    buf_add_text(out,
                 "\",\"payloadType\":\"" ENVELOPE_PAYLOAD_TYPE "\",\"signatures\":[{\"sig\":\"");
    base64_add(out, signature, sizeof signature);
    buf_add_text(out, "\"}]}");
}

START_TEST(only_the_signed_bytes_are_ever_given)
{
    static const size_t places[] = {20, 1000, 200000, 600000};
    unsigned whole = 0, changed = 0, denied = 0;
    struct drive drive = {0};
    struct buf room = {0};
    struct key key = {0};

    buf_printf(&room, "%*s", 500000, "");
    ck_assert(key_make(&key));
    write_envelope(&drive.text, &key, &room);
    for (unsigned trial = 0; trial < 32; trial++) {
        struct envelope envelope = {0};
        struct source file, payload;
        struct finding finding;
        struct buf bytes = {0};

        drive = (struct drive){drive.text, places[trial % 4], .from = 1 + trial / 4 % 4};
        drive.to = trial < 16 ? drive.from + 1 : 99;
        source_of_reader(&file, read_drive, &drive, 0, drive.text.len);
        ck_assert(envelope_open(&envelope, &file, (struct keys){&key, .count = 1}, &finding));
        payload_open(&envelope.payload, 0, envelope.payload.len, &payload);
        if (finding.rule != RULE_NONE) {
            denied++;
        } else {
            whole += source_read_all(&payload, &bytes);
            changed += strstr(file.error, "changed") != NULL;
            ck_assert_mem_eq(bytes.data, room.data + ENVELOPE_HEADROOM, bytes.len);
        }
        buf_free(&bytes);
        source_close(&payload);
        envelope_free(&envelope);
        source_close(&file);
    }
    ck_assert(whole > 0 && changed > 0 && denied > 0 && whole + changed + denied == 32);
    buf_free(&drive.text);
    buf_free(&room);
    key_free(&key);
}
END_TEST

struct item {
    uint32_t number;
    char rest[4092]; /* So that 1,024 make a batch. */
};

static int item_order(const void *one, const void *other)
{
    return (int)((const struct item *)one)->number - (int)((const struct item *)other)->number;
}

static const uint32_t counts[] = {0, 1, 1024, 1025, 2048, 6000};

START_TEST(a_sort_keeps_every_item_in_bounded_memory)
{
    struct sorter sorter = {.item_size = sizeof(struct item), .order = item_order};
    const struct item *item;
    uint32_t seen = 0;

    for (uint32_t i = 0; i < counts[_i]; i++)
        sorter_add(&sorter, &(struct item){.number = i * 7919 % counts[_i]});
    while ((item = sorter_next(&sorter)) != NULL && item->number == seen)
        seen++;
    ck_assert(item == NULL && sorter.error == NULL && seen == counts[_i]);
    ck_assert_uint_le(sorter.items.cap, 9 << 20);
    sorter_free(&sorter);
}
END_TEST

int main(void)
{
    return RUN_TESTS(ONCE(a_signature_is_judged_as_over_the_whole),
                     ONCE(only_the_signed_bytes_are_ever_given),
                     EACH(a_sort_keeps_every_item_in_bounded_memory, counts));
}
