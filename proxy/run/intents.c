#include "proxy/run/intents.h"

struct intents *intents_of(const struct run *run)
{
    return (struct intents *)(uintptr_t)&run->intents;
}
