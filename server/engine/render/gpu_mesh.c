#include "render/gpu_mesh.h"

#include "geometry/textures.h"

// As in shaders/surface.vert.
enum {
    ATTRIBUTE_POSITION,
    ATTRIBUTE_NORMAL,
    ATTRIBUTE_COLOR,
    ATTRIBUTE_OCCLUSION,
    ATTRIBUTE_PAINT,
    ATTRIBUTE_TEXEL = ATTRIBUTE_PAINT + WEIGHT_ATTRIBUTES
};

#define ANISOTROPY 4

// With the mesh's vertex array bound. NULL `values` turn the attribute off.
static void upload_attribute(GLuint attribute, GLuint *buffer, const void *values, size_t count)
{
    if (!values) {
        glDisableVertexAttribArray(attribute);
        return;
    }
    bool in_bytes = attribute >= ATTRIBUTE_COLOR && attribute < ATTRIBUTE_TEXEL;
    int components = attribute == ATTRIBUTE_OCCLUSION ? 1 : in_bytes ? 4 : 3;
    if (!*buffer)
        glGenBuffers(1, buffer);
    glBindBuffer(GL_ARRAY_BUFFER, *buffer);
    glBufferData(GL_ARRAY_BUFFER, count * components * (in_bytes ? 1 : sizeof(float)), values, GL_STATIC_DRAW);
    glVertexAttribPointer(attribute, components, in_bytes ? GL_UNSIGNED_BYTE : GL_FLOAT, in_bytes, 0, NULL);
    glEnableVertexAttribArray(attribute);
}

static void bind_textures(GLuint textures)
{
    glActiveTexture(GL_TEXTURE0 + UNIT_TEXTURES);
    glBindTexture(GL_TEXTURE_2D_ARRAY, textures);
}

static void upload_textures(GpuMesh *gpu, const TextureArray *array)
{
    glDeleteTextures(1, &gpu->textures);
    gpu->textures = 0;
    if (!array)
        return;
    glGenTextures(1, &gpu->textures);
    bind_textures(gpu->textures);
    glTexImage3D(GL_TEXTURE_2D_ARRAY, 0, GL_RGBA8, array->side, array->side, array->layer_count, 0, GL_RGBA,
                 GL_UNSIGNED_BYTE, array->pixels);
    glGenerateMipmap(GL_TEXTURE_2D_ARRAY);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    if (!gl_is_software() && epoxy_has_gl_extension("GL_EXT_texture_filter_anisotropic"))
        glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MAX_ANISOTROPY_EXT, ANISOTROPY);
    glActiveTexture(GL_TEXTURE0);
}

void gpu_mesh_upload(GpuMesh *gpu, const Mesh *mesh)
{
    if (!gpu->array) {
        glGenVertexArrays(1, &gpu->array);
        glGenBuffers(1, &gpu->indices);
    }
    gpu_mesh_move_vertices(gpu, mesh);
    upload_attribute(ATTRIBUTE_COLOR, &gpu->colors, mesh_drawn_colors(mesh), mesh->vertex_count);
    upload_attribute(ATTRIBUTE_TEXEL, &gpu->texels, mesh_attribute(mesh, &attribute_texel), mesh->vertex_count);
    upload_textures(gpu, mesh->textures);
    for (int i = 0; i < WEIGHT_ATTRIBUTES; i++)
        upload_attribute(ATTRIBUTE_PAINT + i, &gpu->paint[i], mesh_attribute(mesh, &attribute_paint[i]),
                         mesh->vertex_count);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, gpu->indices);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, sizeof(uint32_t[3]) * mesh->triangle_count, mesh->indices, GL_STATIC_DRAW);
}

void gpu_mesh_move_vertices(GpuMesh *gpu, const Mesh *mesh)
{
    glBindVertexArray(gpu->array);
    upload_attribute(ATTRIBUTE_POSITION, &gpu->positions, mesh->positions, mesh->vertex_count);
    upload_attribute(ATTRIBUTE_NORMAL, &gpu->normals, mesh->normals, mesh->vertex_count);
    upload_attribute(ATTRIBUTE_OCCLUSION, &gpu->occlusion, mesh_attribute(mesh, &attribute_occlusion),
                     mesh->vertex_count);
}

void gpu_mesh_free(GpuMesh *gpu)
{
    glDeleteVertexArrays(1, &gpu->array);
    glDeleteTextures(1, &gpu->textures);
    glDeleteBuffers(6,
                    (GLuint[]){gpu->texels, gpu->positions, gpu->normals, gpu->colors, gpu->occlusion, gpu->indices});
    glDeleteBuffers(WEIGHT_ATTRIBUTES, gpu->paint);
    *gpu = (GpuMesh){0};
}

void gpu_mesh_draw(const GpuMesh *gpu, size_t first, size_t count)
{
    glBindVertexArray(gpu->array);
    // Drawing a mesh that has these attributes may leave their values undefined.
    for (GLuint attribute = ATTRIBUTE_COLOR; attribute <= ATTRIBUTE_TEXEL; attribute++)
        glVertexAttrib4f(attribute, 0, 0, 0, 0);
    if (gpu->textures) {
        bind_textures(gpu->textures);
        glActiveTexture(GL_TEXTURE0);
    }
    glDrawElements(GL_TRIANGLES, (GLsizei)(3 * count), GL_UNSIGNED_INT, (const void *)(first * sizeof(uint32_t[3])));
}
