#include "journal/commits.h"

static struct commits commits;
static double waiting_since, blocked_since; /* 0 for not now. */

const struct commits *commits_so_far(void)
{
    return &commits;
}

double commits_waited_seconds(void)
{
    return waiting_since > 0 ? histogram_clock() - waiting_since : 0;
}

double commits_blocked_seconds(void)
{
    return blocked_since > 0 ? histogram_clock() - blocked_since : 0;
}

void commits_note_waits(double waiting, double blocked)
{
    waiting_since = waiting;
    blocked_since = blocked;
}

void commits_end(const struct change *changes, bool failed, double seconds)
{
    histogram_add(&commits.durations, seconds);
    commits.last_failed = failed;
    if (failed) {
        commits.failed++;
        return;
    }
    commits.made++;
    for (const struct change *change = changes; change != NULL; change = change->next) {
        if (!change->conflict)
            commits.entries += (uint64_t)(change->row.entries - change->base_entries);
    }
}
