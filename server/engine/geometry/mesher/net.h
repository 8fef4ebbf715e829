// The net that all labels of one layer share: a node in each cell whose corners differ. Private to the surface nets.
//
// A ring of background lies around the grid, so cell c has samples c - 1 and c at its corners. Positions are in those
// cells. Corner dx + 2dy + 4dz is a bit of a mask. Face 2·axis + side leads to a neighbour. Edge 4·axis + du + 2dv runs
// along `axis`, at sides du and dv of the two axes that follow it.
#pragma once

#include "base/compute.h"
#include "base/simd.h"
#include "geometry/mesher/surface_nets.h"

// One piece of one label's surface in a cell, which becomes a vertex.
typedef struct NetSheet {
    uint16_t label;
    uint16_t edges;  // Those that it crosses.
    uint8_t corners; // Those that have the label.
} NetSheet;

// What one label has in one slab of cells.
typedef struct NetTally {
    uint32_t vertices, quads;
    double volume; // The slab's term in the divergence theorem.
} NetTally;

// What one label has in all.
typedef struct NetBody {
    size_t vertices, quads;
    double voxels;
} NetBody;

typedef struct Net {
    size_t label_count, slab_count, node_count;
    uint32_t *slab_start; // The first node of each slab of cells along z, then the node count.
    NetTally *tallies;    // By slab, then by label.
    NetBody *bodies;

    // By node.
    F32x4 *positions;
    uint32_t (*links)[6];  // Through each face that a surface crosses; through others, the node itself.
    uint8_t *junctions;    // The faces through which a curve passes where three labels meet, if there are two or more.
    uint32_t *first_sheet; // And one more, for the end. A node's first sheet has its highest label.

    NetSheet *sheets;
} Net;

// The labels are those of this grid. The caller frees *out with net_free(), after a failure too.
MUST_USE bool net_build(const Grid *grid, const Label *labels, size_t label_count, Net *out, Error *err);
void net_free(Net *net);

// Moves each node within its cell, so that the surfaces are smooth and each body keeps its volume.
MUST_USE bool net_smooth(Net *net, Error *err);

#define EACH_SLAB_NODE(node, net, slab)                                                                                \
    for (uint32_t node = (net)->slab_start[slab], node##_end = (net)->slab_start[(slab) + 1]; node < node##_end; node++)

#define EACH_SHEET(sheet, net, node)                                                                                   \
    for (const NetSheet *sheet = (net)->sheets + (net)->first_sheet[node],                                             \
                        *sheet##_end = (net)->sheets + (net)->first_sheet[(node) + 1];                                 \
         sheet < sheet##_end; sheet++)

ALWAYS_INLINE int net_edge_start(int edge)
{
    static const uint8_t corners[12] = {0, 2, 4, 6, 0, 4, 1, 5, 0, 1, 2, 3};
    return corners[edge];
}

// Each crossed edge has a quad around it, which belongs to the lowest of its four nodes: as one of these edges.
enum { NET_OWNED_EDGES = 0x888 };

// Whether the quad around this edge faces along the edge's axis, rather than against it.
ALWAYS_INLINE bool net_faces_forward(const NetSheet *sheet, int edge)
{
    return sheet->corners >> net_edge_start(edge) & 1;
}

// The two faces of a cell that meet at an edge, in the order that turns counter-clockwise about its axis.
ALWAYS_INLINE const uint8_t *net_edge_faces(int edge)
{
    static const uint8_t faces[12][2] = {{2, 4}, {4, 3}, {5, 2}, {3, 5}, {4, 0}, {0, 5},
                                         {1, 4}, {5, 1}, {0, 2}, {2, 1}, {3, 0}, {1, 3}};
    return faces[edge];
}

// The nodes around an owned edge, counter-clockwise about its axis. To them it is edge - 0, - 1, - 3 and - 2.
ALWAYS_INLINE void net_quad(const Net *net, uint32_t node, int edge, uint32_t quad[4])
{
    const uint8_t *faces = net_edge_faces(edge);
    quad[0] = node;
    quad[1] = net->links[node][faces[0]];
    quad[2] = net->links[quad[1]][faces[1]];
    quad[3] = net->links[node][faces[1]];
}

ALWAYS_INLINE F32x4 net_cross(F32x4 a, F32x4 b)
{
    F32x4 turned = a * (F32x4){b[1], b[2], b[0], b[3]} - (F32x4){a[1], a[2], a[0], a[3]} * b;
    return (F32x4){turned[1], turned[2], turned[0], turned[3]};
}

ALWAYS_INLINE float net_dot(F32x4 a, F32x4 b)
{
    F32x4 products = a * b;
    return products[0] + products[1] + products[2];
}

// Zero stays zero.
ALWAYS_INLINE F32x4 net_normalize(F32x4 v)
{
    return v * (1 / sqrtf(net_dot(v, v) + 1e-30f));
}

// Points out of the sheet's label, and is not of unit length.
ALWAYS_INLINE F32x4 net_normal(const Net *net, uint32_t node, const NetSheet *sheet)
{
    F32x4 centre = net->positions[node], sum = {0};
    EACH_BIT (edge, sheet->edges) {
        const uint8_t *faces = net_edge_faces((int)edge);
        bool forward = net_faces_forward(sheet, (int)edge);
        sum += net_cross(net->positions[net->links[node][faces[!forward]]] - centre,
                         net->positions[net->links[node][faces[forward]]] - centre);
    }
    return sum;
}
