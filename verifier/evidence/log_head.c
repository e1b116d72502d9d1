#include "verifier/evidence/log_head.h"

#include "verifier/base/quote.h"

static enum rule check_witnesses(struct log_head *out, const struct note *note,
                                 const struct demands *demands, struct finding *finding)
{
    bool counted[MOST_WITNESSES] = {0};
    size_t absent = 0;

    for (size_t i = 0; i < demands->witness_count; i++) {
        const struct vkey *witness = &demands->witnesses[i];
        const size_t first = demands_first_with_key(demands, i);
        struct cosignature found;
        const enum cosigning result = cosignature_find(note, note->signatures, witness, &found);

        if (result == COSIGNING_NO_MEMORY)
            return finding_no_memory(finding);
        if (result == COSIGNING_INVALID)
            return finding_set(
                finding, RULE_COSIGNATURE_INVALID, FINDING_NO_ENTRY,
                "the cosignature of %s is damaged, or is of another state of the log",
                quote_text(witness->name).text);
        if (result == COSIGNING_VALID && !counted[first]) {
            counted[first] = true;
            out->cosigners[out->cosigner_count++] = (struct cosigner){witness->name, found.time};
        }
    }
    if (out->cosigner_count >= demands_quorum(demands))
        return finding_clear(finding);
    while (absent + 1 < demands->witness_count && counted[demands_first_with_key(demands, absent)])
        absent++;
    return finding_set(
        finding, RULE_WITNESS_MISSING, FINDING_NO_ENTRY,
        "%zu of the witnesses cosigned this state of the log, and the quorum is %zu: "
        "%s did not",
        out->cosigner_count, demands_quorum(demands),
        quote_text(demands->witnesses[absent].name).text);
}

enum rule log_head_read(struct log_head *out, const char *text, struct keys keys,
                        const struct demands *demands, enum rule malformed, enum rule not_signed,
                        struct finding *finding)
{
    struct note note;

    /* One key signs the checkpoints of runs too, and only the origin tells them apart. */
    if (!note_read(&note, text, strlen(text)) || !log_origin_is_valid(text, note.origin_len))
        return finding_set(finding, malformed, FINDING_NO_ENTRY,
                           "it should end with the log's checkpoint: " LOG_ORIGIN_PREFIX
                           "HEX, a size, a root, an empty line and signatures");
    *out = (struct log_head){.size = note.size, .root = note.root};
    memcpy(out->origin, text, note.origin_len);
    if (!note_is_signed(&note, keys))
        return finding_set(
            finding, not_signed, FINDING_NO_ENTRY,
            "the key did not sign the log's checkpoint: it was changed, or another key signed it");
    if (demands->log_origin[0] != '\0' && strcmp(demands->log_origin, out->origin) != 0)
        return finding_set(finding, RULE_LOG_MISMATCH, FINDING_NO_ENTRY,
                           "it is of the log %s, not %s", out->origin, demands->log_origin);
    return check_witnesses(out, &note, demands, finding);
}
