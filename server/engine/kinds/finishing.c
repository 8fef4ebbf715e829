#include "kinds/finishing.h"

static const Param rows[] = {
    PARAM_INT(Finish, max_triangles, .finishing = true, .min = 1, .max = INT32_MAX, .automatic = true,
              .slider_min = 100, .slider_max = 1e6, .logarithmic = true,
              .help = "Simplify the mesh to this many triangles, or as near as its topology and max_error allow. Left "
                      "out, there is no limit."),
    PARAM_FLOAT(Finish, max_error, .finishing = true, .min = 1e-15, .max = 1e15, .automatic = true, .slider_min = 0.001,
                .slider_max = 10, .logarithmic = true,
                .help = "The furthest that simplifying may move the surface, in the mesh's units. Without "
                        "max_triangles, the mesh is simplified as far as this allows."),
    PARAM_INT(Finish, smooth, .finishing = true, .min = 0, .max = 1000, .slider_min = 0, .slider_max = 100,
              .help = "Passes of smoothing, which keeps each piece's volume. 20 take out a scan's steps."),
    PARAM_INT(Finish, max_pieces, .finishing = true, .min = 1, .max = INT32_MAX, .automatic = true, .slider_min = 1,
              .slider_max = 1000, .logarithmic = true,
              .help = "Keep this many connected pieces, the largest by area. Left out, there is no limit."),
    PARAM_FLOAT(Finish, min_piece, .finishing = true, .min = 0, .max = 1, .slider_min = 0, .slider_max = 0.2,
                .help = "Drop the connected pieces that have under this share of the largest one's area."),
};

const ParamTable finish_params = PARAM_TABLE(Finish, rows);

void finishing_note_unused(Scene *scene, const char *reason)
{
    NameList unused = {0};
    for (const Param *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (scene_overrides(scene, row->name))
            name_list_add(&unused, row->name);
    }
    notes_add_unused(&scene->notes, &unused, reason);
}

bool finishing_refuse(const Scene *scene, const char *reason, Error *err)
{
    for (const Param *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (scene_overrides(scene, row->name))
            return error_param(err, row->name, "%s %s", row->name, reason);
    }
    return true;
}
