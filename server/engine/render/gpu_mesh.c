#include "render/gpu_mesh.h"

// As in shaders/surface.vert.
enum { ATTRIBUTE_POSITION, ATTRIBUTE_NORMAL, ATTRIBUTE_COLOR, ATTRIBUTE_OCCLUSION, ATTRIBUTE_PAINT };

// With the mesh's vertex array bound. NULL `values` turn the attribute off.
static void upload_attribute(GLuint attribute, GLuint *buffer, const void *values, size_t count)
{
    if (!values) {
        glDisableVertexAttribArray(attribute);
        return;
    }
    bool in_bytes = attribute >= ATTRIBUTE_COLOR;
    int components = attribute == ATTRIBUTE_OCCLUSION ? 1 : in_bytes ? 4 : 3;
    if (!*buffer)
        glGenBuffers(1, buffer);
    glBindBuffer(GL_ARRAY_BUFFER, *buffer);
    glBufferData(GL_ARRAY_BUFFER, count * components * (in_bytes ? 1 : sizeof(float)), values, GL_STATIC_DRAW);
    glVertexAttribPointer(attribute, components, in_bytes ? GL_UNSIGNED_BYTE : GL_FLOAT, in_bytes, 0, NULL);
    glEnableVertexAttribArray(attribute);
}

void gpu_mesh_upload(GpuMesh *gpu, const Mesh *mesh)
{
    if (!gpu->array) {
        glGenVertexArrays(1, &gpu->array);
        glGenBuffers(1, &gpu->indices);
    }
    gpu_mesh_move_vertices(gpu, mesh);
    upload_attribute(ATTRIBUTE_COLOR, &gpu->colors, mesh_colors(mesh), mesh->vertex_count);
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
    glDeleteBuffers(5, (GLuint[]){gpu->positions, gpu->normals, gpu->colors, gpu->occlusion, gpu->indices});
    glDeleteBuffers(WEIGHT_ATTRIBUTES, gpu->paint);
    *gpu = (GpuMesh){0};
}

void gpu_mesh_draw(const GpuMesh *gpu, size_t first, size_t count)
{
    glBindVertexArray(gpu->array);
    // Drawing a mesh that has these attributes may leave their values undefined.
    for (GLuint attribute = ATTRIBUTE_COLOR; attribute < ATTRIBUTE_PAINT + WEIGHT_ATTRIBUTES; attribute++)
        glVertexAttrib4f(attribute, 0, 0, 0, 0);
    glDrawElements(GL_TRIANGLES, (GLsizei)(3 * count), GL_UNSIGNED_INT, (const void *)(first * sizeof(uint32_t[3])));
}
