/* The bad news in a manifest. It is signed, but may be of any shape. */
#ifndef CORDON_VERIFIER_CLI_NEWS_H
#define CORDON_VERIFIER_CLI_NEWS_H

#include "verifier/scan.h"

void news_print(const struct node *manifest);

#endif
