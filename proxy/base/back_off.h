/* The pause before another try, which doubles with each failure in a row. */
#ifndef CORDON_PROXY_BASE_BACK_OFF_H
#define CORDON_PROXY_BASE_BACK_OFF_H

#include <stdint.h>

/* `last_ms` is the pause that followed the failure before this one, or 0 if there was none. */
static inline int64_t back_off_next(int64_t last_ms, int64_t first_ms, int64_t most_ms)
{
    if (last_ms == 0)
        return first_ms;
    return 2 * last_ms < most_ms ? 2 * last_ms : most_ms;
}

#endif
