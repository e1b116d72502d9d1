#include "proxy/retention/clock.h"

#include "journal/journal.h"
#include "proxy/base/log.h"

#include <inttypes.h>
#include <time.h>

#define HOUR_MS INT64_C(3600000)
#define DOUBT_MS (6 * HOUR_MS)
#define OVERDUE_MS (HOUR_MS * 24 * 30)

/* All but `lead` are times since the boot. */
static struct {
    int64_t started_at;
    int64_t doubted_until;
    int64_t lead; /* How far the wall clock was ahead of the time since the boot. */
    bool has_warned;
} watch;

static int64_t since_boot_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void clock_watch_start(void)
{
    watch.started_at = since_boot_ms();
    watch.lead = journal_clock_ms() - watch.started_at;
}

int64_t clock_doubt_ms(int64_t due)
{
    const int64_t now = since_boot_ms(), wall = journal_clock_ms(), jump = wall - now - watch.lead;

    watch.lead += jump;
    if (jump > HOUR_MS) {
        watch.doubted_until = now + DOUBT_MS;
        log_line(LOG_WARNING,
                 "the clock has jumped %" PRId64
                 " hours ahead, so retention deletes nothing for 6 hours",
                 jump / HOUR_MS);
    }
    if (now < watch.doubted_until)
        return watch.doubted_until - now;
    if (wall - due < OVERDUE_MS || now >= watch.started_at + DOUBT_MS)
        return 0;
    if (!watch.has_warned)
        log_line(LOG_WARNING,
                 "a deletion is over 30 days late, so the clock may be wrong: retention "
                 "puts off such deletions until 6 hours after the start");
    watch.has_warned = true;
    return watch.started_at + DOUBT_MS - now;
}
