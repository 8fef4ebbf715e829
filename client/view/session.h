// The viewer's side of the stream protocol: what it has asked for, and what the daemon has answered.
#pragma once

#include "client/daemon.h"
#include "client/view/mesh_set.h"
#include "client/view/strokes.h"

typedef struct StreamClock {
    double time, rate;
    Vec3 offset, velocity;
    double arrival; // When, by clock_now(), the others held.
} StreamClock;

typedef struct ViewerSession {
    StreamClient *client;
    const cJSON *kind; // Its entry in the daemon's catalog.

    // What is asked for.
    cJSON *given; // The parameters from flags and keys.
    bool pictures, lod, lattice;
    double view_distance; // 0 shows the `size` window.
    cJSON *view;          // The last `view` that was sent.
    Strokes strokes;
    int last_id, params_id;
    int subscribe_id;  // Until it is answered, and then 0.
    double retry_time; // When to subscribe again after a refusal, or 0.

    // What is answered.
    bool connected;
    bool committed;  // At least once.
    bool settled;    // All that was asked for is shown.
    cJSON *answer;   // The last `subscribed` or `updated`; NULL until there is one.
    cJSON *accepted; // `given` as it was then.
    Look look;
    StreamClock clock;
    double shown_time, shown_revision;
    MeshSet meshes;
    bool changed; // There is something new to draw. The caller clears it.
} ViewerSession;

// Handles all that has arrived. It fails only if the first subscription does, or memory runs out.
MUST_USE bool session_update(ViewerSession *session, Error *err);

// Starts over with what is asked for now, and goes on from the same place and time.
void session_subscribe(ViewerSession *session);

// Takes over `value`.
void session_set(ViewerSession *session, const char *name, cJSON *value);

// Applies a brush, which it takes over, to the world or else to the stream's own terrain.
void session_edit(ViewerSession *session, cJSON *brush);

// Takes back this viewer's last stroke or, with none left, the last of the parameter `edits`.
void session_undo(ViewerSession *session);

// The parameter `edits`, followed by this viewer's strokes. For terrain that is no stored world.
cJSON *session_edits(const ViewerSession *session);

// `time` may be NaN, to leave it running on.
void session_set_clock(ViewerSession *session, double rate, double time);

// Sends the camera if the daemon needs to know of the change.
void session_set_view(ViewerSession *session, Camera camera, int width, int height);

// A parameter's latest value: as given, else as the daemon filled it in, else its default. NULL if it has none.
const cJSON *session_value(const ViewerSession *session, const char *name);

// The same as a number, or 0.
double session_number(const ViewerSession *session, const char *name);

// The latest `size`.
Vec3 session_size(const ViewerSession *session);

// The clock as it stands now.
StreamClock session_clock(const ViewerSession *session);

void session_free(ViewerSession *session);
