#include "proxy/retention/clock.h"

#include "journal/journal.h"
#include "proxy/base/log.h"
#include "proxy/http/loop.h"

#include <inttypes.h>
#include <time.h>

#define HOUR_MS INT64_C(3600000)
#define DOUBT_MS (6 * HOUR_MS)
/* It is enough to set the clock at boot, and a server that is never up for long still catches up.
 */
#define START_DOUBT_MS (HOUR_MS / 6)
#define OVERDUE_MS (HOUR_MS * 24 * 30)

static struct {
    int64_t started_at;    /* On the loop's clock. */
    int64_t doubted_until; /* Since the boot. */
    int64_t lead;          /* How far the wall clock was ahead of the time since the boot. */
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
    watch.started_at = loop_now();
    watch.lead = journal_clock_ms() - since_boot_ms();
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
    if (wall - due < OVERDUE_MS || loop_now() >= watch.started_at + START_DOUBT_MS)
        return 0;
    if (!watch.has_warned)
        log_line(LOG_WARNING,
                 "a deletion is over 30 days late, so the clock may be wrong: retention "
                 "puts off such deletions until 10 minutes after the start");
    watch.has_warned = true;
    return watch.started_at + START_DOUBT_MS - loop_now();
}
