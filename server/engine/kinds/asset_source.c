#include "kinds/asset_source.h"

#include <string.h>

bool asset_source_describe(const AssetSource *source, const char *id, AssetSummary *out, Error *err)
{
    if (!source->describe)
        return error_set(err, ERROR_NOT_FOUND, "there is no asset %s", id);
    return source->describe(source->context, id, out, err);
}

bool asset_source_check(const AssetSource *source, const char *param, const char *type, const char *id,
                        AssetSummary *out, Error *err)
{
    if (!asset_source_describe(source, id, out, err)) {
        if (err->kind == ERROR_NOT_FOUND)
            error_param(err, param, "%s", err->detail);
        return err->kind == ERROR_UNREADABLE && error_blame(err, param);
    }
    const char *actual = asset_type_names[out->type];
    if (strcmp(actual, type) == 0)
        return true;
    error_param(err, param, "%.300s takes %s %s file, but asset %s is %s %s file", param, asset_article(type), type, id,
                asset_article(actual), actual);
    if (source->tell_change)
        source->tell_change(source->context, id, err);
    return false;
}
