#include "journal/commits.h"

static struct commits commits;
static double began; /* 0 between commits. */

const struct commits *commits_so_far(void)
{
    return &commits;
}

double commits_waited_seconds(void)
{
    return began > 0 ? histogram_clock() - began : 0;
}

void commits_begin(void)
{
    began = histogram_clock();
}

void commits_end(const struct change *changes, bool failed)
{
    histogram_add(&commits.durations, commits_waited_seconds());
    began = 0;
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
