#include "proxy/console/assets.h"

#include "proxy/base/text.h"

extern const char *const console_assets[];
extern const char *const console_assets_names[];

const char *asset_text(const char *name)
{
    int index = vocabulary_find(console_assets_names, name);

    return index >= 0 ? console_assets[index] : NULL;
}

const char *asset_media_type(const char *name)
{
    if (text_matches("*.js", name))
        return "text/javascript; charset=utf-8";
    if (text_matches("*.css", name))
        return "text/css; charset=utf-8";
    return text_matches("*.svg", name) ? "image/svg+xml" : "text/html; charset=utf-8";
}
