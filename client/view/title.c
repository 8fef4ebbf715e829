#include "client/view/title.h"

#include <stdarg.h>
#include <string.h>

typedef struct Title {
    char text[sizeof((Viewer *)0)->title];
} Title;

static PRINTF_LIKE(2, 3) void add(Title *title, const char *format, ...)
{
    char part[128];
    va_list values;
    va_start(values, format);
    vsnprintf(part, sizeof part, format, values);
    va_end(values);
    size_t used = strlen(title->text);
    snprintf(title->text + used, sizeof title->text - used, "%s%s", used ? " | " : "", part);
}

static void add_param(Title *title, const char *label, const cJSON *value, int digits)
{
    if (cJSON_IsNumber(value))
        add(title, "%s %.*g", label, digits, value->valuedouble);
    else if (cJSON_IsBool(value))
        add(title, "%s %s", label, cJSON_IsTrue(value) ? "on" : "off");
    else if (cJSON_IsString(value))
        add(title, "%s %s", label, value->valuestring);
}

static void add_editing(Title *title, const Viewer *viewer, const cJSON *params)
{
    int edits = cJSON_GetArraySize(json_get(params, "edits")) + strokes_count_applied(&viewer->session.strokes);
    add(title, "paint %s", viewer_material(viewer));
    add(title, "brush %.3g", viewer->input.brush_radius);
    if (json_get(params, "world"))
        add(title, "world %s | revision %.0f", json_get_text(params, "world"), viewer->session.shown_revision);
    else if (edits)
        add(title, "edits %d", edits);
}

// `params` has only those that the kind takes.
static void add_values(Title *title, const Viewer *viewer, const cJSON *params)
{
    Vec3 size = json_get_vec3(params, "size", vec3_all(0));
    if (json_get(params, "size"))
        add(title, "grid %gx%gx%g", size.x, size.y, size.z);
    if (viewer->session.view_distance > 0)
        add(title, "horizon %g", viewer->session.view_distance);
    add_param(title, "noise", json_get(params, "noise_scale"), 3);
    add_param(title, "level", json_get(params, "surface_level"), 6);
    add_param(title, "scroll", json_get(params, "scroll"), 0);
    add_param(title, "speed", json_get(params, "scroll_speed"), 3);
    add_param(title, "mode", json_get(params, "mode"), 0);
    add_param(title, "duration", json_get(params, "duration"), 3);
    if (kind_has_param(viewer->session.kind, "edits"))
        add_editing(title, viewer, params);
    if (viewer->keys.count)
        add(title, "keys %zu", viewer->keys.count);
    if (viewer->controller.walking)
        add(title, "walking");
}

void title_update(Viewer *viewer)
{
    const ViewerSession *session = &viewer->session;
    Title title = {""};
    add(&title, "isoforge %s", json_get_text(session->kind, "name"));
    if (session->committed) {
        add_values(&title, viewer, json_get(session->answer, "params"));
        if (session->clock.rate != 1)
            add(&title, session->clock.rate == 0 ? "frozen" : "slow motion");
        if (!session->pictures)
            add(&title, "%zu triangles", session->meshes.triangle_count);
        add(&title, "%.0f fps", viewer->pacing.frame_seconds > 0 ? 1 / viewer->pacing.frame_seconds : 0);
    }
    if (!session->settled)
        add(&title, session->connected || !session->answer ? "loading" : "reconnecting");
    if (strcmp(title.text, viewer->title) != 0) {
        memcpy(viewer->title, title.text, sizeof viewer->title);
        glfwSetWindowTitle(viewer->window, viewer->title);
    }
}
