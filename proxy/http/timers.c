#include "proxy/http/timers.h"

static struct timer *root;

struct timer *timers_first(void)
{
    return root;
}

/* Joins two heaps, of which only the second may be empty. */
static struct timer *join(struct timer *a, struct timer *b)
{
    if (b != NULL && (b->due < a->due || (b->due == a->due && b->order < a->order))) {
        struct timer *sooner = b;

        b = a;
        a = sooner;
    }
    a->next = a->previous = NULL;
    if (b == NULL)
        return a;
    b->previous = a;
    if ((b->next = a->child) != NULL)
        b->next->previous = b;
    a->child = b;
    return a;
}

/* Joins siblings in pairs, and then the pairs from the last to the first. */
static struct timer *join_all(struct timer *first)
{
    struct timer *pairs = NULL, *whole = NULL;

    while (first != NULL) {
        struct timer *second = first->next, *rest = second != NULL ? second->next : NULL;
        struct timer *pair = join(first, second);

        pair->next = pairs;
        pairs = pair;
        first = rest;
    }
    for (struct timer *rest; pairs != NULL; pairs = rest) {
        rest = pairs->next;
        whole = join(pairs, whole);
    }
    return whole;
}

void timers_add(struct timer *timer, int64_t due)
{
    static uint64_t started;

    timer->running = true;
    timer->due = due;
    timer->order = started++;
    timer->child = NULL;
    root = join(timer, root);
}

void timer_stop(struct timer *timer)
{
    struct timer *children;

    if (!timer->running)
        return;
    timer->running = false;
    children = join_all(timer->child);
    if (timer == root) {
        root = children;
        return;
    }
    if (timer->previous->child == timer)
        timer->previous->child = timer->next;
    else
        timer->previous->next = timer->next;
    if (timer->next != NULL)
        timer->next->previous = timer->previous;
    root = join(root, children);
}
