/* Builds a document's tree from libyaml's events. No other file knows of libyaml. */
#ifndef CORDON_PROXY_TEAM_YAML_TREE_H
#define CORDON_PROXY_TEAM_YAML_TREE_H

#include "proxy/team/document.h"

/* Gives the document its root, which is an object with aliases and merge keys resolved, or else an
 * error. */
void yaml_tree_read(struct document *document, const struct buf *text);

#endif
