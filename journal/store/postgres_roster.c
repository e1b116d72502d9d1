#include "journal/store/postgres_roster.h"

#include <inttypes.h>
#include <time.h>

static int64_t steady_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static const struct sighting *find(const struct roster *roster, int64_t node)
{
    const struct sighting *all = (const void *)roster->sightings.data;

    for (size_t i = 0; i < roster->sightings.len / sizeof *all; i++) {
        if (all[i].node == node)
            return &all[i];
    }
    return NULL;
}

void roster_replace(struct roster *roster, struct buf *sightings)
{
    struct sighting *all = (void *)sightings->data;
    const int64_t now = steady_ms();

    for (size_t i = 0; i < sightings->len / sizeof *all; i++) {
        const struct sighting *before = find(roster, all[i].node);

        all[i].since = before != NULL && before->renewals == all[i].renewals ? before->since : now;
    }
    buf_free(&roster->sightings);
    roster->sightings = *sightings;
    *sightings = (struct buf){0};
}

int64_t roster_renewals_of(const struct roster *roster, int64_t node)
{
    const struct sighting *sighting = find(roster, node);

    return sighting != NULL ? sighting->renewals : 0;
}

void roster_list_silent(const struct roster *roster, int64_t silent_ms, struct buf *out)
{
    const struct sighting *all = (const void *)roster->sightings.data;
    const int64_t now = steady_ms();
    const char *comma = "";

    buf_add_text(out, "{");
    for (size_t i = 0; i < roster->sightings.len / sizeof *all; i++) {
        if (now - all[i].since < silent_ms)
            continue;
        buf_printf(out, "%s{%" PRId64 ",%" PRId64 "}", comma, all[i].node, all[i].renewals);
        comma = ",";
    }
    buf_add_text(out, "}");
}
