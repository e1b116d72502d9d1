/* The files of console/assets/, which are embedded as they stand. */
#ifndef CORDON_PROXY_CONSOLE_ASSETS_H
#define CORDON_PROXY_CONSOLE_ASSETS_H

/* NULL when there is none of this name. */
const char *asset_text(const char *name);
const char *asset_media_type(const char *name);

#endif
