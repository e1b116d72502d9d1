/* Gives a summary to each open run that has none, such as those that an earlier version wrote. It
 * loads them in the background, one at a time. A sealed run gets its own when it is next loaded. */
#ifndef CORDON_PROXY_RUN_SUMMARY_BACKFILL_H
#define CORDON_PROXY_RUN_SUMMARY_BACKFILL_H

void summary_backfill_start(void);
void summary_backfill_stop(void);

#endif
