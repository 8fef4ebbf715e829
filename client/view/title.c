// The window's title: the values in force that keys can change, and how the stream is doing.

#include <stdarg.h>
#include <string.h>

#include "client/view/viewer.h"
#include "params/json.h"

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

static void add_terrain(Title *title, const Viewer *viewer, const cJSON *params)
{
    Vec3 size = json_get_vec3(params, "size", vec3_all(0));
    add(title, "grid %gx%gx%g", size.x, size.y, size.z);
    if (viewer->session.view_distance > 0)
        add(title, "horizon %g", viewer->session.view_distance);
    add(title, "noise %.3g", json_get_number(params, "noise_scale", 0));
    add(title, "level %.3g", json_get_number(params, "surface_level", 0));
    add(title, "scroll %s", json_get_bool(params, "scroll") ? "on" : "off");
    add(title, "speed %.3g", json_get_number(params, "scroll_speed", 0));
    add(title, "brush %.3g", viewer->controls.brush_radius);
    if (cJSON_GetArraySize(json_get(params, "edits")))
        add(title, "edits %d", cJSON_GetArraySize(json_get(params, "edits")));
    if (viewer->pilot.walking)
        add(title, "walking");
}

static void add_values(Title *title, const Viewer *viewer, const cJSON *params)
{
    if (viewer->subject == SUBJECT_TERRAIN)
        add_terrain(title, viewer, params);
    if (viewer->subject == SUBJECT_METABALLS)
        add(title, "mode %s", json_get_text(params, "mode"));
    if (viewer->subject == SUBJECT_MORPH)
        add(title, "duration %.3g", json_get_number(params, "duration", 0));
    if (viewer->subject == SUBJECT_VOLUME)
        add(title, "level %.6g", json_get_number(params, "surface_level", 0));
}

void title_update(Viewer *viewer)
{
    const Session *session = &viewer->session;
    Title title = {""};
    add(&title, "isoforge %s", json_get_text(session->kind, "name"));
    if (session->committed) {
        add_values(&title, viewer, json_get(session->answer, "params"));
        if (session->clock.rate != 1)
            add(&title, session->clock.rate == 0 ? "frozen" : "slow motion");
        if (!session->pictures)
            add(&title, "%zu triangles", session->stage.triangle_count);
        add(&title, "%.0f fps", viewer->pace.frame_seconds > 0 ? 1 / viewer->pace.frame_seconds : 0);
    }
    if (!session->settled)
        add(&title, session->connected || !session->answer ? "loading" : "reconnecting");
    if (strcmp(title.text, viewer->title) != 0) {
        memcpy(viewer->title, title.text, sizeof viewer->title);
        glfwSetWindowTitle(viewer->window, viewer->title);
    }
}
