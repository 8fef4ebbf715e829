// All labels of a layer share one net (net.h), which is built, smoothed, and then copied out once for each label that
// it bounds. So neighbours meet exactly, however the nodes have moved.
//
// Gibson, "Constrained Elastic Surface Nets", 1998; Frisken, "SurfaceNets for Multi-Label Segmentations with
// Preservation of Sharp Boundaries", 2022.
#include "geometry/mesher/march.h"
#include "geometry/mesher/net.h"

// From a net's cells to the mesh's space.
typedef struct NetPlacement {
    F32x4 origin, axes[3], normal_axes[3];
    bool mirrored;
} NetPlacement;

typedef struct NetWriter {
    const Net *net; // Its tallies have become the next vertex and quad of each label in each slab.
    const Label *labels;
    NetPlacement placement;
    uint32_t *vertices; // By sheet.
    Mesh *mesh;
} NetWriter;

static F32x4 narrow(Vec3 v)
{
    return (F32x4){(float)v.x, (float)v.y, (float)v.z};
}

static NetPlacement place_net(const Grid *grid, Vec3 origin)
{
    const Vec3 *axes = grid->axes;
    NetPlacement out = {.mirrored = vec3_dot(vec3_cross(axes[0], axes[1]), axes[2]) < 0};
    Vec3 corner = vec3_sub(grid->origin, origin), cofactors[3];
    double longest = 0;
    for (int axis = 0; axis < 3; axis++) {
        corner = vec3_sub(corner, axes[axis]);
        cofactors[axis] = vec3_cross(axes[(axis + 1) % 3], axes[(axis + 2) % 3]);
        longest = MAX(longest, vec3_length(cofactors[axis]));
    }
    for (int axis = 0; axis < 3; axis++) {
        out.axes[axis] = narrow(axes[axis]);
        out.normal_axes[axis] = narrow(vec3_scale(cofactors[axis], (out.mirrored ? -1 : 1) / longest));
    }
    out.origin = narrow(corner);
    return out;
}

ALWAYS_INLINE F32x4 along_axes(const F32x4 axes[3], F32x4 v)
{
    return axes[0] * v[0] + axes[1] * v[1] + axes[2] * v[2];
}

static bool write_vertices(void *context, Step step)
{
    const NetWriter writer = *(const NetWriter *)context;
    const Net net = *writer.net;
    NetTally *next = net.tallies + step.index * net.label_count;
    Color *colors = mesh_colors(writer.mesh);
    float *positions = writer.mesh->positions, *normals = writer.mesh->normals;
    EACH_SLAB_NODE (node, &net, step.index) {
        F32x4 position = writer.placement.origin + along_axes(writer.placement.axes, net.positions[node]);
        EACH_SHEET (sheet, &net, node) {
            size_t vertex = writer.vertices[sheet - net.sheets] = next[sheet->label].vertices++;
            F32x4 normal = along_axes(writer.placement.normal_axes, net_normal(&net, node, sheet));
            normal = net_dot(normal, normal) > 1e-24f ? net_normalize(normal) : (F32x4){0, 1, 0};
            memcpy(positions + 3 * vertex, &position, sizeof(float[3]));
            memcpy(normals + 3 * vertex, &normal, sizeof(float[3]));
            colors[vertex] = writer.labels[sheet->label].color;
        }
    }
    return true;
}

// The vertex of the label's sheet that crosses this edge of the node's cell.
ALWAYS_INLINE uint32_t vertex_at(const NetWriter *writer, const Net *net, uint32_t node, int label, int edge)
{
    uint32_t sheet = net->first_sheet[node];
    while (net->sheets[sheet].label != label || !(net->sheets[sheet].edges >> edge & 1))
        sheet++;
    assert(sheet < net->first_sheet[node + 1]);
    return writer->vertices[sheet];
}

// The cut is along the shorter diagonal, which the labels on both sides agree on.
ALWAYS_INLINE void write_quad(const NetWriter *writer, const Net *net, uint32_t node, const NetSheet *sheet, int edge,
                              uint32_t *indices)
{
    static const uint8_t cuts[2][2][6] = {{{0, 2, 1, 0, 3, 2}, {1, 3, 2, 1, 0, 3}},
                                          {{0, 1, 2, 0, 2, 3}, {1, 2, 3, 1, 3, 0}}};
    uint32_t quad[4];
    net_quad(net, node, edge, quad);
    uint32_t vertices[] = {writer->vertices[sheet - net->sheets],
                           vertex_at(writer, net, quad[1], sheet->label, edge - 1),
                           vertex_at(writer, net, quad[2], sheet->label, edge - 3),
                           vertex_at(writer, net, quad[3], sheet->label, edge - 2)};
    F32x4 one = net->positions[quad[2]] - net->positions[node],
          other = net->positions[quad[3]] - net->positions[quad[1]];
    const uint8_t *cut =
        cuts[net_faces_forward(sheet, edge) != writer->placement.mirrored][net_dot(other, other) < net_dot(one, one)];
    for (int i = 0; i < 6; i++)
        indices[i] = vertices[cut[i]];
}

static bool write_triangles(void *context, Step step)
{
    const NetWriter writer = *(const NetWriter *)context;
    const Net net = *writer.net;
    NetTally *next = net.tallies + step.index * net.label_count;
    uint32_t *indices = writer.mesh->indices;
    EACH_SLAB_NODE (node, &net, step.index) {
        EACH_SHEET (sheet, &net, node) {
            EACH_BIT (edge, sheet->edges & NET_OWNED_EDGES)
                write_quad(&writer, &net, node, sheet, (int)edge, indices + 6 * (size_t)next[sheet->label].quads++);
        }
    }
    return true;
}

// Gives each body its part, and each slab its place in that. `next` is where the mesh's unwritten rest starts.
static void number_bodies(const Net *net, const Label *labels, NetTally *next, Mesh *mesh)
{
    for (size_t label = 0; label < net->label_count; label++) {
        if (!net->bodies[label].quads)
            continue;
        MeshPart *part = &mesh->parts[mesh->part_count++];
        *part = (MeshPart){"", 2 * next->quads, 2 * (uint32_t)net->bodies[label].quads,
                           .color = {true, labels[label].color}};
        _Static_assert(sizeof part->name == sizeof labels->name, "copied whole");
        memcpy(part->name, labels[label].name, sizeof part->name);
        for (size_t z = 0; z < net->slab_count; z++) {
            NetTally *tally = &net->tallies[z * net->label_count + label], counts = *tally;
            *tally = *next;
            next->vertices += counts.vertices;
            next->quads += counts.quads;
        }
    }
}

static bool write_nets(const Net *nets, size_t net_count, const Grid *grid, const Label *labels, Mesh *out, Error *err)
{
    size_t vertices = 0, quads = 0, parts = 0;
    for (const Net *net = nets; net < nets + net_count; net++) {
        for (const NetBody *body = net->bodies; body < net->bodies + net->label_count; body++) {
            vertices += body->vertices;
            quads += body->quads;
            parts += body->quads > 0;
        }
    }
    if (!mesh_alloc(vertices, 2 * quads, out, err) || !mesh_add_attribute(out, &attribute_color, err))
        return false;
    out->origin = mesh_origin_for(grid_bounds(grid));
    out->parts = mem_alloc(parts, sizeof(MeshPart), err);
    NetWriter writer = {nets, labels, place_net(grid, out->origin), mem_alloc(vertices, sizeof(uint32_t), err), out};
    NetTally next = {0};
    bool ok = out->parts && writer.vertices;
    for (; ok && writer.net < nets + net_count; writer.labels += writer.net++->label_count) {
        number_bodies(writer.net, writer.labels, &next, out);
        ok = parallel_for(writer.net->slab_count, write_vertices, &writer, err) &&
             parallel_for(writer.net->slab_count, write_triangles, &writer, err);
    }
    mem_free(writer.vertices);
    return ok;
}

bool surface_nets_mesh(const Grid *layers, const Label *labels, size_t label_count, Mesh *out, Error *err)
{
    *out = (Mesh){0};
    Net *nets = mem_alloc(label_count ? MIN(label_count, labels[label_count - 1].layer + 1) : 0, sizeof *nets, err);
    size_t net_count = 0;
    bool ok = nets != NULL;
    for (size_t first = 0, end = 0; ok && first < label_count; first = end) {
        while (end < label_count && labels[end].layer == labels[first].layer)
            end++;
        Net *net = &nets[net_count++];
        ok = net_build(&layers[labels[first].layer], labels + first, end - first, net, err) && net_smooth(net, err);
    }
    ok = ok && write_nets(nets, net_count, layers, labels, out, err);
    for (size_t i = 0; i < net_count; i++)
        net_free(&nets[i]);
    mem_free(nets);
    if (!ok)
        mesh_free(out);
    return ok;
}

size_t surface_nets_peak_bytes(double vertex_count)
{
    size_t net_bytes = sizeof(F32x4) + sizeof(uint32_t[6 + 2]) + 1 + sizeof(NetSheet);
    return march_mesh_bytes(vertex_count) + (size_t)(vertex_count * (double)(sizeof(Color) + net_bytes)) + 4 * MIB;
}
