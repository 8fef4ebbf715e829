#include "render/gl.h"

#include <string.h>
#include <unistd.h>

// Version 400 has `precise`.
static const char *version_line(GLenum stage)
{
    if (stage == GL_COMPUTE_SHADER)
        return "#version 430 core\n";
    return epoxy_gl_version() >= 40 ? "#version 400 core\n" : "#version 330 core\n";
}

static bool attach_stage(GLuint program, GLenum stage, const char *const *texts, Error *err)
{
    const char *all[GL_MOST_SOURCES + 1] = {version_line(stage)};
    int count = 1;
    for (; count <= GL_MOST_SOURCES && texts[count - 1]; count++)
        all[count] = texts[count - 1];
    if (count == 1)
        return true;

    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, count, all, NULL);
    glCompileShader(shader);
    GLint compiled = 0;
    char log[400] = "";
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    glGetShaderInfoLog(shader, sizeof log, NULL, log);
    glAttachShader(program, shader);
    glDeleteShader(shader);
    return compiled || error_set(err, ERROR_UNAVAILABLE, "OpenGL cannot compile a shader: %s", log);
}

static bool link_program(GLuint program, Error *err)
{
    glLinkProgram(program);
    GLint linked = 0;
    char log[400] = "";
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    return linked || error_set(err, ERROR_UNAVAILABLE, "OpenGL cannot link a program: %s", log);
}

GLuint gl_program(const ProgramSource *source, Error *err)
{
    GLuint program = glCreateProgram();
    if (attach_stage(program, GL_VERTEX_SHADER, source->vertex, err) &&
        attach_stage(program, GL_GEOMETRY_SHADER, source->geometry, err) &&
        attach_stage(program, GL_FRAGMENT_SHADER, source->fragment, err) &&
        attach_stage(program, GL_COMPUTE_SHADER, source->compute, err) && link_program(program, err))
        return program;
    glDeleteProgram(program);
    return 0;
}

void gl_uniform(GLuint program, const char *name, int count, const float *values)
{
    GLint location = glGetUniformLocation(program, name);
    if (count == 1)
        glUniform1fv(location, 1, values);
    else if (count == 2)
        glUniform2fv(location, 1, values);
    else if (count == 3)
        glUniform3fv(location, 1, values);
    else
        glUniform4fv(location, 1, values);
}

void gl_cover_screen(void)
{
    // The core profile draws nothing without a vertex array, even one with no attributes.
    GLuint array;
    glGenVertexArrays(1, &array);
    glBindVertexArray(array);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glDeleteVertexArrays(1, &array);
}

// Mesa falls back on software for a device that it has no driver for, so only the name tells.
bool gl_is_software(void)
{
    const char *name = (const char *)glGetString(GL_RENDERER);
    return strstr(name, "llvmpipe") || strstr(name, "softpipe");
}

static _Thread_local bool spoiled;

static bool report(GLenum code, Error *err)
{
    spoiled |= code == GL_CONTEXT_LOST || code == GL_OUT_OF_MEMORY;
    if (code == GL_CONTEXT_LOST)
        return error_set(err, ERROR_UNAVAILABLE, "the OpenGL context was lost, as happens when the GPU is reset");
    if (code == GL_OUT_OF_MEMORY)
        return error_set(err, ERROR_NO_MEMORY, "OpenGL ran out of memory");
    return code == GL_NO_ERROR || error_set(err, ERROR_INTERNAL, "OpenGL reported error 0x%04x", code);
}

bool gl_check(Error *err)
{
    // The eight codes each have a flag, and come in any order. A lost context may never stop reporting itself.
    GLenum worst = GL_NO_ERROR;
    for (int flag = 0; flag < 8 && worst != GL_CONTEXT_LOST; flag++) {
        GLenum code = glGetError();
        if (code == GL_NO_ERROR)
            break;
        if (worst == GL_NO_ERROR || code == GL_OUT_OF_MEMORY || code == GL_CONTEXT_LOST)
            worst = code;
    }
    return report(worst, err);
}

// OpenGL need not raise an error for a reset: Mesa may find out only when it is asked.
bool gl_check_reset(Error *err)
{
    enum { NAPS = 200, NAP_MICROSECONDS = 10000 };
    if (glGetGraphicsResetStatusARB() == GL_NO_ERROR)
        return true;
    for (int nap = 0; nap < NAPS && glGetGraphicsResetStatusARB() != GL_NO_ERROR; nap++)
        usleep(NAP_MICROSECONDS);
    return report(GL_CONTEXT_LOST, err);
}

bool gl_context_is_invalid(void)
{
    return spoiled;
}

static GLuint attach_storage(const TargetShape *shape, GLenum attachment, GLenum format)
{
    GLuint storage;
    glGenRenderbuffers(1, &storage);
    glBindRenderbuffer(GL_RENDERBUFFER, storage);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, shape->samples, format, shape->width, shape->height);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, attachment, GL_RENDERBUFFER, storage);
    return storage;
}

static bool target_create(Target *target, TargetShape shape, Error *err)
{
    target->shape = shape;
    glGenFramebuffers(1, &target->framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, target->framebuffer);
    target->color = attach_storage(&shape, GL_COLOR_ATTACHMENT0, shape.format);
    if (shape.depth_test)
        target->depth = attach_storage(&shape, GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT32F);
    if (!gl_check(err))
        return false;
    return glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE ||
           error_set(err, ERROR_UNAVAILABLE, "OpenGL cannot draw into %d × %d pixels", shape.width, shape.height);
}

static bool shapes_equal(const TargetShape *a, const TargetShape *b)
{
    return a->width == b->width && a->height == b->height && a->samples == b->samples &&
           a->depth_test == b->depth_test && a->format == b->format;
}

bool target_bind(Target *target, TargetShape shape, Error *err)
{
    if (!shapes_equal(&target->shape, &shape)) {
        target_free(target);
        if (!target_create(target, shape, err)) {
            target_free(target);
            return false;
        }
    }
    glBindFramebuffer(GL_FRAMEBUFFER, target->framebuffer);
    glViewport(0, 0, shape.width, shape.height);
    return true;
}

bool target_resolve(const Target *target, Target *resolved, Error *err)
{
    TargetShape shape = {target->shape.width, target->shape.height, .format = target->shape.format};
    if (!target_bind(resolved, shape, err))
        return false;
    glBindFramebuffer(GL_READ_FRAMEBUFFER, target->framebuffer);
    glBlitFramebuffer(0, 0, shape.width, shape.height, 0, 0, shape.width, shape.height, GL_COLOR_BUFFER_BIT,
                      GL_NEAREST);
    return true;
}

// llvmpipe's threads are woken while this one still holds a core, so two of them often land on another, and Linux can
// leave them there for milliseconds. A core looks for such threads as it falls idle, so this one waits in short naps.
static void nap_while_drawing(void)
{
    enum { NAPS = 4, NAP_NANOSECONDS = 150000 };
    GLsync drawn = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    for (int nap = 0; nap < NAPS; nap++)
        glClientWaitSync(drawn, GL_SYNC_FLUSH_COMMANDS_BIT, NAP_NANOSECONDS);
    glDeleteSync(drawn);
}

void target_read(const Target *target, int width, int height, GLenum format, GLenum type, void *out)
{
    nap_while_drawing();
    glBindFramebuffer(GL_READ_FRAMEBUFFER, target->framebuffer);
    glReadPixels(0, 0, width, height, format, type, out);
}

void target_free(Target *target)
{
    glDeleteFramebuffers(1, &target->framebuffer);
    glDeleteRenderbuffers(1, &target->color);
    glDeleteRenderbuffers(1, &target->depth);
    *target = (Target){0};
}
