// The inspector's files, and the shaders that it shares with the daemon.
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "render/shaders.h"

EMBED(web_index, "server/daemon/web/index.html");
EMBED(web_style, "server/daemon/web/style.css");
EMBED(web_icon, "server/daemon/web/icon.svg");
EMBED(web_camera, "server/daemon/web/camera.js");
EMBED(web_daemon, "server/daemon/web/daemon.js");
EMBED(web_dom, "server/daemon/web/dom.js");
EMBED(web_editors, "server/daemon/web/editors.js");
EMBED(web_form, "server/daemon/web/form.js");
EMBED(web_jobs, "server/daemon/web/jobs.js");
EMBED(web_main, "server/daemon/web/main.js");
EMBED(web_painter, "server/daemon/web/painter.js");
EMBED(web_settings, "server/daemon/web/settings.js");
EMBED(web_stream, "server/daemon/web/stream.js");
EMBED(web_vector, "server/daemon/web/vector.js");
EMBED(web_viewer, "server/daemon/web/viewer.js");

#define SCRIPT "text/javascript; charset=utf-8"

static const struct {
    const char *name, *media_type, *text;
} files[] = {
    {"", "text/html; charset=utf-8", web_index},
    {"style.css", "text/css; charset=utf-8", web_style},
    {"icon.svg", "image/svg+xml", web_icon},
    {"camera.js", SCRIPT, web_camera},
    {"daemon.js", SCRIPT, web_daemon},
    {"dom.js", SCRIPT, web_dom},
    {"editors.js", SCRIPT, web_editors},
    {"form.js", SCRIPT, web_form},
    {"jobs.js", SCRIPT, web_jobs},
    {"main.js", SCRIPT, web_main},
    {"painter.js", SCRIPT, web_painter},
    {"settings.js", SCRIPT, web_settings},
    {"stream.js", SCRIPT, web_stream},
    {"vector.js", SCRIPT, web_vector},
    {"viewer.js", SCRIPT, web_viewer},
};

// The page loads nothing from elsewhere, runs no inline script, and cannot be framed.
#define POLICY "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

bool serve_page(Exchange *exchange, Error *err)
{
    const char *name = exchange->parts[0], *text = shader_text(name), *media_type = "text/plain; charset=utf-8";
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(name, files[i].name) == 0) {
            text = files[i].text;
            media_type = files[i].media_type;
        }
    }
    if (!text)
        return error_set(err, ERROR_NOT_FOUND, "the inspector has no file called %s", name);
    return reply_constant(exchange, media_type, (Bytes){(const uint8_t *)text, strlen(text)}, err) &&
           reply_header(exchange, err, "Content-Security-Policy", POLICY);
}
