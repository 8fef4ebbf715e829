// OpenGL 3.3 helpers. Each needs a current context, from EGL or from a window.
#pragma once

#include <epoxy/gl.h>

#include "base/error.h"

enum { GL_MOST_SOURCES = 24 };

// Each stage is the concatenation of its texts, as GLSL 4.00 or else 3.30. Unused places stay NULL.
typedef struct ProgramSource {
    const char *vertex[GL_MOST_SOURCES], *geometry[GL_MOST_SOURCES], *fragment[GL_MOST_SOURCES];
    const char *compute[GL_MOST_SOURCES]; // Stands alone, and is version 430.
} ProgramSource;

// Compiles and links. 0 on failure, with the compiler's log in `err`.
MUST_USE GLuint gl_program(const ProgramSource *source, Error *err);

// Sets a float or vector uniform of the program in use. A program may lack it.
void gl_uniform(GLuint program, const char *name, int count, const float *values);

// Draws one triangle over the whole viewport, with shaders/screen.vert.
void gl_cover_screen(void);

// Whether OpenGL runs on the processor.
bool gl_is_software(void);

// Reports, and clears, what went wrong in OpenGL since the last check.
MUST_USE bool gl_check(Error *err);

// Reports a reset of the GPU, after waiting up to two seconds for it to end. Needs GL_ARB_robustness.
MUST_USE bool gl_check_reset(Error *err);

// Whether a check on this thread has found a loss or a lack of memory. Either leaves the context's state undefined.
bool gl_context_is_invalid(void);

typedef struct TargetShape {
    int width, height;
    int samples;     // 0 for no multisampling.
    GLenum format;   // The internal format of its pixels, such as GL_RGBA8.
    bool depth_test; // Whether it has a depth buffer.
} TargetShape;

// Somewhere to draw off screen. Starts as {0}.
typedef struct Target {
    TargetShape shape;
    GLuint framebuffer, color, depth;
} Target;

// Makes the target current, with a viewport over all of it. Its storage is reused if the shape has not changed.
MUST_USE bool target_bind(Target *target, TargetShape shape, Error *err);

// Averages the samples of the target into `resolved`, which becomes current.
MUST_USE bool target_resolve(const Target *target, Target *resolved, Error *err);

// Copies the lower left corner, bottom row first. The target must not be multisampled.
void target_read(const Target *target, int width, int height, GLenum format, GLenum type, void *out);

void target_free(Target *target);
