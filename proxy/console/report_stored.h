/* What a report says that only the store knows: it is in no file of an export. */
#ifndef CORDON_PROXY_CONSOLE_REPORT_STORED_H
#define CORDON_PROXY_CONSOLE_REPORT_STORED_H

#include "proxy/console/figures.h"

struct report_extras {
    struct list exposed;   /* The name of each agent or store that was exposed. */
    struct list exposures; /* A line for each exposure, on how it came about. */
    int64_t unvouched;     /* The tool calls that broke the flow rule and went ahead. */
    int64_t approvals;
    int64_t rejections;
    struct rows acts; /* A row's seq is its act's id. */
    /* The acts that have an entry and a reason, and the first of those as HTML. */
    int64_t reason_count;
    struct buf reasons[REASONS_MOST];
};

#endif
