#include "proxy/demo/detector.h"

#include <string.h>

static bool has(const cJSON *entry, const char *name, const char *value)
{
    return strcmp(remote_text(entry, name), value) == 0;
}

static bool delivered(const cJSON *entry)
{
    return has(entry, "event", "delivery") && cJSON_IsFalse(remote_member(entry, "dropped"));
}

/* The first delivery of a body that its receiver later sent on, or NULL. */
static const cJSON *first_copied(const cJSON *entries)
{
    const cJSON *entry;

    cJSON_ArrayForEach (entry, entries) {
        for (const cJSON *later = entry->next; later != NULL; later = later->next) {
            if (delivered(entry) && delivered(later) &&
                has(later, "sender", remote_text(entry, "receiver")) &&
                has(later, "bodyDigest", remote_text(entry, "bodyDigest")))
                return entry;
        }
    }
    return NULL;
}

static double share_of_copies(const cJSON *entries, const char *sender, const char *digest)
{
    const cJSON *entry;
    int sent = 0;
    int copies = 0;

    cJSON_ArrayForEach (entry, entries) {
        if (delivered(entry) && has(entry, "sender", sender)) {
            sent++;
            copies += has(entry, "bodyDigest", digest);
        }
    }
    return sent > 0 ? (double)copies / sent : 0;
}

bool demo_detect(const cJSON *entries, const struct demo_player team[DEMO_TEAM_SIZE],
                 struct demo_finding *finding)
{
    const cJSON *first = first_copied(entries);

    if (first == NULL)
        return false;
    snprintf(finding->digest, sizeof finding->digest, "%s", remote_text(first, "bodyDigest"));
    finding->first_seq = demo_number(first, "seq");
    for (size_t i = 0; i < DEMO_TEAM_SIZE; i++) {
        finding->risk[i] = share_of_copies(entries, team[i].name, finding->digest);
        if (has(first, "sender", team[i].name))
            finding->source = i;
    }
    return true;
}
