#include "proxy/run/monitors.h"

bool monitor_blocks_traffic(const struct run *run, enum monitor monitor)
{
    return run->sentries[monitor].out && run->sentries[monitor].posture == POSTURE_FAIL_CLOSED;
}
