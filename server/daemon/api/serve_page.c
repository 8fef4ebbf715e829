// The inspector's files, the JavaScript client, and the shaders that they share with the daemon.
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "render/shaders.h"

EMBED(web_index, "server/daemon/web/index.html");
EMBED(web_style, "server/daemon/web/style.css");
EMBED(web_icon, "server/daemon/web/icon.svg");

// clang-format off
#define FOR_EACH_MODULE(X) \
    X(address) X(assets) X(camera) X(camera_keys) X(camera_motion) X(daemon) X(dom) X(editors) X(export_panel) \
    X(export_plan) X(file_editor) X(file_params) X(form) X(jobs) X(main) X(model) X(name_order) X(notices) \
    X(number_editors) X(passes) X(renderer) X(scene) X(sculptor) X(side_files) X(subscriber) X(timeline) X(uploads) \
    X(vector) X(viewer) X(world_editor) X(zip)
#define FOR_EACH_CLIENT_MODULE(X) \
    X(connection) X(isoforge) X(isoforge_three) X(lattice) X(lattice_join) X(lattice_normals) X(lattice_signs) \
    X(message) X(problem) X(rice) X(stream)
// clang-format on

#define EMBED_MODULE(name) EMBED(web_##name, "server/daemon/web/" #name ".js");
#define EMBED_CLIENT_MODULE(name) EMBED(web_##name, "client/js/" #name ".js");
FOR_EACH_MODULE(EMBED_MODULE)
FOR_EACH_CLIENT_MODULE(EMBED_CLIENT_MODULE)

#define MODULE_ROW(name) {#name ".js", "text/javascript; charset=utf-8", web_##name},

static const struct {
    const char *name, *media_type, *text;
} files[] = {{"", "text/html; charset=utf-8", web_index},
             {"style.css", "text/css; charset=utf-8", web_style},
             {"icon.svg", "image/svg+xml", web_icon},
             FOR_EACH_MODULE(MODULE_ROW) FOR_EACH_CLIENT_MODULE(MODULE_ROW)};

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
