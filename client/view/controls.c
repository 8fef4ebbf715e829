// One table binds the keys and explains them.
#include "client/view/controls.h"

#include <stdlib.h>
#include <string.h>

#include "client/help.h"
#include "client/program.h"
#include "client/view/camera_keys.h"
#include "client/view/export.h"
#include "client/view/screen.h"

#define RADIANS_A_PIXEL 0.0025
#define SPRINT_FACTOR 4.0
#define SLOW_MOTION 0.25
enum { SMALLEST_GRID = 32, LARGEST_GRID = 1024 };

// Besides GLFW's keys.
enum { LEFT_BUTTON = GLFW_KEY_LAST + 1, RIGHT_BUTTON, MIDDLE_BUTTON, WHEEL_DOWN, WHEEL_UP };

// What a kind must have for a binding to apply. Either may be NULL.
typedef struct Requirement {
    bool (*holds)(const cJSON *kind);
    const char *param;
} Requirement;

typedef struct Binding {
    Requirement requirement;
    const char *label, *help;
    int inputs[MOST_INPUTS];
    void (*act)(Viewer *viewer, int which); // `which` is an index into `inputs`.
    bool repeats;
    Vec3 directions[MOST_INPUTS]; // While each input is held.
} Binding;

// Where a row has two inputs, the first lowers and the second raises.
static double sign_of(int which)
{
    return which ? 1 : -1;
}

static double value_of(const Viewer *viewer, const char *name)
{
    return session_number(&viewer->session, name);
}

// Six digits keep the noise of repeated steps out of exported jobs.
static void set_number(Viewer *viewer, const char *name, double value)
{
    const cJSON *property = json_get(kind_properties(viewer->session.kind), name);
    char text[32];
    snprintf(text, sizeof text, "%.6g", value);
    value = CLAMP(atof(text), json_get_number(property, "minimum", -INFINITY),
                  json_get_number(property, "maximum", INFINITY));
    session_set(&viewer->session, name, cJSON_CreateNumber(value));
}

static void change_grid(Viewer *viewer, int which)
{
    ViewerSession *session = &viewer->session;
    Vec3 size = session_size(session);
    double side = MAX(size.x, size.z), factor = which ? 2 : 0.5;
    if (which ? side * factor > LARGEST_GRID : side * factor < SMALLEST_GRID)
        return;
    session_set(session, "size", json_vec3(vec3(ceil(size.x * factor), size.y, ceil(size.z * factor))));
    if (session->view_distance > 0) {
        session->view_distance = viewer_horizon(viewer);
        session_subscribe(session);
    }
}

static void change_noise(Viewer *viewer, int which)
{
    set_number(viewer, "noise_scale", value_of(viewer, "noise_scale") * pow(1.1, sign_of(which)));
}

static void change_level(Viewer *viewer, int which)
{
    set_number(viewer, "surface_level", value_of(viewer, "surface_level") + sign_of(which) * viewer->input.level_step);
}

static void change_speed(Viewer *viewer, int which)
{
    set_number(viewer, "scroll_speed", value_of(viewer, "scroll_speed") + sign_of(which) * 5);
}

static void change_duration(Viewer *viewer, int which)
{
    double before = value_of(viewer, "duration");
    StreamClock clock = session_clock(&viewer->session);
    set_number(viewer, "duration", before * pow(1.25, sign_of(which)));
    session_set_clock(&viewer->session, clock.rate, clock.time * value_of(viewer, "duration") / before); // Same pose.
}

static void switch_scroll(Viewer *viewer, int which)
{
    (void)which;
    bool scrolls = cJSON_IsTrue(session_value(&viewer->session, "scroll"));
    session_set(&viewer->session, "scroll", cJSON_CreateBool(!scrolls));
}

static void switch_horizon(Viewer *viewer, int which)
{
    (void)which;
    ViewerSession *session = &viewer->session;
    if (session->pictures)
        return;
    session->view_distance = session->view_distance > 0 ? 0 : viewer_horizon(viewer);
    session_subscribe(session);
    viewer_place(viewer);
}

static void switch_walking(Viewer *viewer, int which)
{
    (void)which;
    viewer->controller.walking = !viewer->controller.walking;
    if (viewer->controller.walking) {
        viewer->controller.up = vec3(0, 1, 0);
        viewer->controller.pitch = 0;
        controller_land(&viewer->controller, &viewer->session.meshes, viewer->offset);
    }
}

// Through the crosshair, or through the pointer while that is free.
static PickRay aim(const Viewer *viewer)
{
    const InputState *state = &viewer->input;
    CameraBasis basis = screen_lens(viewer).basis;
    int width, height;
    glfwGetWindowSize(viewer->window, &width, &height);
    double u = state->captured ? 0 : 2 * state->x / width - 1, v = state->captured ? 0 : 1 - 2 * state->y / height;
    Vec3 start = camera_point(&basis, u, v, 0), direction = vec3_sub(camera_point(&basis, u, v, 1), start);
    return (PickRay){vec3_add(vec3_add(viewer->controller.eye, viewer->offset), start), vec3_normalize(direction)};
}

// `material` may be NULL.
static void apply_brush(Viewer *viewer, const char *op, const char *material)
{
    PickRay ray = aim(viewer);
    RayHit hit = mesh_set_hit(&viewer->session.meshes, ray, INFINITY);
    if (!hit.found)
        return;
    Vec3 point = vec3_add_scaled(ray.from, ray.direction, hit.distance);
    point = vec3_scale(vec3_floor(vec3_add_scaled(vec3_all(0.5), point, 8)), 1 / 8.0); // Short, and exact in JSON.
    cJSON *brush = json_with(json_with_text(cJSON_CreateObject(), "op", op), "center", json_vec3(point));
    brush = json_with_number(brush, "radius", viewer->input.brush_radius);
    session_edit(&viewer->session, material ? json_with_text(brush, "material", material) : brush);
}

static void sculpt(Viewer *viewer, int which)
{
    apply_brush(viewer, which ? "add" : "dig", NULL);
}

static void flatten(Viewer *viewer, int which)
{
    (void)which;
    apply_brush(viewer, "flatten", NULL);
}

static void paint(Viewer *viewer, int which)
{
    (void)which;
    apply_brush(viewer, "paint", viewer_material(viewer));
}

static void next_material(Viewer *viewer, int which)
{
    (void)which;
    if (++viewer->input.material >= cJSON_GetArraySize(json_get(viewer->session.kind, "materials")))
        viewer->input.material = 0;
}

static void undo(Viewer *viewer, int which)
{
    (void)which;
    session_undo(&viewer->session);
}

static void change_brush(Viewer *viewer, int which)
{
    viewer->input.brush_radius = CLAMP(viewer->input.brush_radius + sign_of(which), 1, 64);
}

static void pick_mode(Viewer *viewer, int which)
{
    static const char *const modes[] = {"points", "billboards", "metaballs"};
    session_set(&viewer->session, "mode", cJSON_CreateString(modes[which]));
}

static void pick_rate(Viewer *viewer, int which)
{
    session_set_clock(&viewer->session, (double[]){0, SLOW_MOTION, 1}[which], NAN);
}

static void restart(Viewer *viewer, int which)
{
    (void)which;
    session_set_clock(&viewer->session, viewer->session.clock.rate != 0 ? viewer->session.clock.rate : 1, 0);
}

static void zoom(Viewer *viewer, int which)
{
    controller_zoom(&viewer->controller, pow(1.1, -sign_of(which)));
}

static void capture_pointer(Viewer *viewer, bool captured)
{
    InputState *state = &viewer->input;
    state->captured = captured;
    glfwSetInputMode(viewer->window, GLFW_CURSOR, captured ? GLFW_CURSOR_DISABLED : GLFW_CURSOR_NORMAL);
    glfwGetCursorPos(viewer->window, &state->x, &state->y);
}

static void switch_pointer(Viewer *viewer, int which)
{
    (void)which;
    capture_pointer(viewer, !viewer->input.captured);
}

static void reset_camera(Viewer *viewer, int which)
{
    (void)which;
    viewer_place(viewer);
    if (viewer->follower.motion.end > 0)
        session_set_clock(&viewer->session, viewer->session.clock.rate, 0);
}

static void record(Viewer *viewer, int which)
{
    (which ? keys_remove_last : keys_add)(viewer);
}

static void play_keys(Viewer *viewer, int which)
{
    (void)which;
    keys_play(viewer);
}

static void print_job(Viewer *viewer, int which)
{
    (void)which;
    Error err;
    cJSON *job = export_job(viewer);
    viewer->printed_job = true;
    if (!program_print_json(job, &err))
        program_complain(&err);
    cJSON_Delete(job);
}

static void print_help(Viewer *viewer, int which)
{
    (void)which;
    controls_print(viewer->session.kind);
}

static void quit(Viewer *viewer, int which)
{
    (void)which;
    glfwSetWindowShouldClose(viewer->window, true);
}

// clang-format off
static const Binding bindings[] = {
    {{.holds = kind_is_flown}, "mouse", "Look around.", .act = NULL},
    {{.holds = kind_is_flown}, "W A S D", "Move; with shift, faster.", {GLFW_KEY_W, GLFW_KEY_A, GLFW_KEY_S, GLFW_KEY_D},
     .directions = {{{0, 0, 1}}, {{-1, 0, 0}}, {{0, 0, -1}}, {{1, 0, 0}}}},
    {{.holds = kind_is_flown}, "space, ctrl", "Rise, sink.",
     {GLFW_KEY_SPACE, GLFW_KEY_LEFT_CONTROL, GLFW_KEY_RIGHT_CONTROL},
     .directions = {{{0, 1, 0}}, {{0, -1, 0}}, {{0, -1, 0}}}},
    {{.holds = kind_is_flown}, "tab", "Free the pointer, or take it again.", {GLFW_KEY_TAB}, .act = switch_pointer},
    {{.holds = kind_is_orbited}, "drag", "Orbit.", .act = NULL},
    {{.holds = kind_is_orbited}, "wheel", "Zoom.", {WHEEL_DOWN, WHEEL_UP}, .act = zoom},

    {{.holds = kind_is_endless}, "[ ]", "The terrain's size, and with it the horizon.",
     {GLFW_KEY_LEFT_BRACKET, GLFW_KEY_RIGHT_BRACKET}, .act = change_grid},
    {{.param = "noise_scale"}, "- =", "Noise scale.", {GLFW_KEY_MINUS, GLFW_KEY_EQUAL}, change_noise, .repeats = true},
    {{.param = "surface_level"}, "down, up", "Surface level.", {GLFW_KEY_DOWN, GLFW_KEY_UP}, change_level,
     .repeats = true},
    {{.param = "scroll"}, "T", "Scrolling on or off.", {GLFW_KEY_T}, .act = switch_scroll},
    {{.param = "scroll_speed"}, "left, right", "Scroll speed.", {GLFW_KEY_LEFT, GLFW_KEY_RIGHT}, change_speed,
     .repeats = true},
    {{.holds = kind_is_endless}, "L", "The whole landscape, or only a job's window of it.", {GLFW_KEY_L},
     .act = switch_horizon},
    {{.holds = kind_is_endless}, "F", "Walk or fly. A walker jumps with space.", {GLFW_KEY_F}, .act = switch_walking},
    {{.param = "edits"}, "left, right button", "Dig, add.", {LEFT_BUTTON, RIGHT_BUTTON}, .act = sculpt},
    {{.param = "edits"}, "G", "Flatten.", {GLFW_KEY_G}, .act = flatten},
    {{.param = "edits"}, "P, middle button", "Paint.", {GLFW_KEY_P, MIDDLE_BUTTON}, paint, .repeats = true},
    {{.param = "edits"}, "M", "The next material to paint with.", {GLFW_KEY_M}, .act = next_material},
    {{.param = "edits"}, "wheel", "Brush size.", {WHEEL_DOWN, WHEEL_UP}, .act = change_brush},
    {{.param = "edits"}, "Z", "Undo your last edit.", {GLFW_KEY_Z}, .act = undo},

    {{.param = "mode"}, "1 2 3", "Points, billboards, metaballs.", {GLFW_KEY_1, GLFW_KEY_2, GLFW_KEY_3},
     .act = pick_mode},
    {{kind_is_orbited, "duration"}, "space", "Start again.", {GLFW_KEY_SPACE}, .act = restart},
    {{.param = "duration"}, "down, up", "Duration.", {GLFW_KEY_DOWN, GLFW_KEY_UP}, change_duration, .repeats = true},
    {{.holds = kind_is_animated}, "Y X C", "Freeze, slow motion, full speed.", {GLFW_KEY_Y, GLFW_KEY_X, GLFW_KEY_C},
     .act = pick_rate},

    {{0}, "K, backspace", "Add a key to a camera path; remove the last.", {GLFW_KEY_K, GLFW_KEY_BACKSPACE},
     .act = record},
    {{0}, "V", "Play the keys.", {GLFW_KEY_V}, .act = play_keys},
    {{0}, "R", "Put the camera back.", {GLFW_KEY_R}, .act = reset_camera},
    {{0}, "J", "Print the job that exports what is on screen or, with two keys or more, their film.", {GLFW_KEY_J},
     .act = print_job},
    {{0}, "H", "Print these keys.", {GLFW_KEY_H}, .act = print_help},
    {{0}, "esc", "Quit.", {GLFW_KEY_ESCAPE}, .act = quit},
};
// clang-format on

_Static_assert(COUNT_OF(bindings) <= MOST_BINDINGS, "InputState has room for every row");

static bool applies(const Binding *binding, const cJSON *kind)
{
    Requirement needed = binding->requirement;
    return (!needed.holds || needed.holds(kind)) && (!needed.param || kind_has_param(kind, needed.param));
}

void controls_print(const cJSON *kind)
{
    puts("\nKeys:");
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (applies(&bindings[i], kind))
            help_row(bindings[i].label, bindings[i].help);
    fflush(stdout);
}

static void dispatch(Viewer *viewer, int input, int action)
{
    InputState *state = &viewer->input;
    for (size_t row = 0; row < COUNT_OF(bindings); row++) {
        const Binding *binding = &bindings[row];
        for (int which = 0; which < MOST_INPUTS; which++) {
            if (binding->inputs[which] != input || !applies(binding, viewer->session.kind))
                continue;
            state->held[row][which] = action != GLFW_RELEASE;
            state->tapped[row][which] |= action == GLFW_PRESS;
            bool acts = action == GLFW_PRESS || (action == GLFW_REPEAT && binding->repeats);
            if (acts && binding->act && (viewer->placed || binding->act == quit)) {
                binding->act(viewer, which);
                viewer->stale = true;
            }
        }
    }
}

Vec3 controls_movement(Viewer *viewer)
{
    InputState *state = &viewer->input;
    Vec3 movement = vec3_all(0);
    for (size_t row = 0; row < COUNT_OF(bindings); row++)
        for (int which = 0; which < MOST_INPUTS; which++)
            movement = vec3_add_scaled(movement, bindings[row].directions[which],
                                       state->held[row][which] || state->tapped[row][which]);
    memset(state->tapped, 0, sizeof state->tapped);
    bool sprints = glfwGetKey(viewer->window, GLFW_KEY_LEFT_SHIFT) || glfwGetKey(viewer->window, GLFW_KEY_RIGHT_SHIFT);
    return vec3_scale(vec3_normalize(movement), sprints ? SPRINT_FACTOR : 1);
}

// GLFW names keys by their place on a US keyboard. That suits moving, but Y and Z should be the keys so marked.
static int key_as_marked(int key, int scancode)
{
    const char *name = key == GLFW_KEY_Y || key == GLFW_KEY_Z ? glfwGetKeyName(key, scancode) : NULL;
    return !name ? key : !strcmp(name, "y") ? GLFW_KEY_Y : !strcmp(name, "z") ? GLFW_KEY_Z : key;
}

static void on_key(GLFWwindow *window, int key, int scancode, int action, int modifiers)
{
    if (key != GLFW_KEY_TAB || !(modifiers & GLFW_MOD_ALT))
        dispatch(glfwGetWindowUserPointer(window), key_as_marked(key, scancode), action);
}

static void on_button(GLFWwindow *window, int button, int action, int modifiers)
{
    (void)modifiers;
    if (button <= GLFW_MOUSE_BUTTON_MIDDLE)
        dispatch(glfwGetWindowUserPointer(window), LEFT_BUTTON + button, action);
}

static void on_wheel(GLFWwindow *window, double across, double along)
{
    (void)across;
    Viewer *viewer = glfwGetWindowUserPointer(window);
    for (int notches = abs(wheel_take_notches(&viewer->input.wheel, along)); notches > 0; notches--)
        dispatch(viewer, along > 0 ? WHEEL_UP : WHEEL_DOWN, GLFW_PRESS);
}

static void on_pointer(GLFWwindow *window, double x, double y)
{
    Viewer *viewer = glfwGetWindowUserPointer(window);
    InputState *state = &viewer->input;
    double right = (x - state->x) * RADIANS_A_PIXEL, up = (state->y - y) * RADIANS_A_PIXEL;
    bool orbits = kind_is_orbited(viewer->session.kind) && glfwGetMouseButton(window, GLFW_MOUSE_BUTTON_LEFT);
    state->x = x;
    state->y = y;
    if (orbits)
        controller_orbit(&viewer->controller, 3 * right, 3 * up);
    else if (state->captured)
        controller_turn(&viewer->controller, right, up);
    viewer->stale |= orbits || state->captured;
}

void controls_attach(Viewer *viewer)
{
    viewer->input.brush_radius = 6;
    glfwSetKeyCallback(viewer->window, on_key);
    glfwSetMouseButtonCallback(viewer->window, on_button);
    glfwSetScrollCallback(viewer->window, on_wheel);
    glfwSetCursorPosCallback(viewer->window, on_pointer);
    capture_pointer(viewer, kind_is_flown(viewer->session.kind));
}
