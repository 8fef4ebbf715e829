// Finds a net's nodes in one pass over the samples, and links them.
//
// A label may pass through a cell in several sheets. Giving each its own vertex makes the bodies manifold: Nielson,
// "Dual Marching Cubes", 2004, with the rule for tunnels from Wenger, "Isosurfaces: Geometry, Topology, and
// Algorithms".
#include "geometry/mesher/contour.h"
#include "geometry/mesher/net.h"

enum { MOST_SHEETS = 4, NO_FACE = -1 };

static const uint8_t face_corners[6] = {0x55, 0xAA, 0x33, 0xCC, 0x0F, 0xF0};

// How a label passes through a cell, for one set of corners.
typedef struct NetCase {
    uint16_t edges[MOST_SHEETS + 1]; // Of each sheet, then 0.
    uint8_t crossed, touched;        // The faces that have the label at some corners but not all, and at any.
    int tunnel;                      // A face that one sheet crosses twice.
} NetCase;

typedef struct FoundNode {
    uint16_t x, y;
    uint8_t faces, junctions, sheet_count;
} FoundNode;

typedef struct FoundSlab {
    _Alignas(64) FoundNode *nodes;
    NetSheet *sheets;
    size_t node_count, sheet_count, first_sheet;
} FoundSlab;

typedef struct NetBuilder {
    Net *net;
    const Grid *grid;
    double *values; // The labels'.
    void *zero_row;
    FoundSlab *slabs;
    NetCase cases[256];
} NetBuilder;

static int crossed_edge(CellEdge edge)
{
    int du = cell_point_coordinate(edge.start, (edge.axis + 1) % 3) / 2;
    return 4 * edge.axis + du + cell_point_coordinate(edge.start, (edge.axis + 2) % 3);
}

static NetCase trace_case(int corners)
{
    uint32_t present = 0, solid = 0;
    for (int corner = 0; corner < 8; corner++) {
        int point = cell_point(corner % 2 * 2, corner & 2, corner / 4 * 2);
        present |= 1u << point;
        solid |= (uint32_t)(corners >> corner & 1) << point;
    }
    Contour contour = contour_trace(present, solid);
    assert(contour.loop_count <= MOST_SHEETS);
    NetCase out = {.tunnel = NO_FACE};
    for (int loop = 0; loop < contour.loop_count; loop++) {
        int crossings[6] = {0};
        for (int i = contour.loop_start[loop]; i < contour.loop_start[loop + 1]; i++) {
            int edge = crossed_edge(contour.edges[i]);
            out.edges[loop] |= 1 << edge;
            for (int side = 0; side < 2; side++) {
                int face = net_edge_faces(edge)[side];
                out.crossed |= 1 << face;
                out.tunnel = ++crossings[face] == 4 ? face : out.tunnel;
            }
        }
    }
    for (int face = 0; face < 6; face++)
        out.touched |= (corners & face_corners[face] ? 1 : 0) << face;
    return out;
}

static const void *row_or_background(const NetBuilder *builder, int y, int z)
{
    const int *samples = builder->grid->samples;
    return y < 0 || y >= samples[1] || z < 0 || z >= samples[2] ? builder->zero_row : grid_row(builder->grid, y, z);
}

// The corners of a cell that have this value.
static int corners_with(const NetBuilder *builder, const int cell[3], double value)
{
    int corners = 0;
    for (int corner = 0; corner < 8; corner++) {
        const void *row = row_or_background(builder, cell[1] - 1 + corner / 2 % 2, cell[2] - 1 + corner / 4);
        int x = cell[0] - 1 + corner % 2;
        if (x >= 0 && x < builder->grid->samples[0] && scalar_get(builder->grid->type, row, x) == value)
            corners |= 1 << corner;
    }
    return corners;
}

// Two tunnels that face each other would join their vertices by two edges. Both take the complement's sheets instead.
static const NetCase *choose_case(const NetBuilder *builder, const int cell[3], double value, int corners)
{
    int face = builder->cases[corners].tunnel;
    if (face == NO_FACE)
        return &builder->cases[corners];
    int next[3] = {cell[0], cell[1], cell[2]};
    next[face / 2] += face % 2 ? 1 : -1;
    bool opposed = builder->cases[corners_with(builder, next, value)].tunnel == (face ^ 1);
    return &builder->cases[opposed ? corners ^ 0xFF : corners];
}

// The label's number, or -1.
ALWAYS_INLINE int find_label(const NetBuilder *builder, double value)
{
    size_t first = 0;
    for (size_t count = builder->net->label_count; count > 1; count -= count / 2)
        first += builder->values[first + count / 2] <= value ? count / 2 : 0;
    return builder->values[first] == value ? (int)first : -1;
}

// Counts, for each face, how many labels touch it: at least one, two, and three.
ALWAYS_INLINE void count_touches(uint8_t touches[3], uint8_t faces)
{
    touches[2] |= touches[1] & faces;
    touches[1] |= touches[0] & faces;
    touches[0] |= faces;
}

ALWAYS_INLINE void add_sheet(FoundSlab *slab, FoundNode *node, NetTally *tally, int z, NetSheet sheet)
{
    NetSheet *sheets = slab->sheets + slab->sheet_count;
    sheets[node->sheet_count] = sheet;
    if (sheet.label > sheets[0].label) {
        sheets[node->sheet_count] = sheets[0];
        sheets[0] = sheet;
    }
    node->sheet_count++;
    tally->vertices++;
    tally->quads += (sheet.edges >> 3 & 1) + (sheet.edges >> 7 & 1) + (sheet.edges >> 11);
    tally->volume += (sheet.edges >> 11) * (net_faces_forward(&sheet, 11) ? z : -z);
}

// The slab must have room.
ALWAYS_INLINE void add_cell(const NetBuilder *builder, const int cell[3], const double values[8])
{
    FoundSlab *slab = &builder->slabs[cell[2]];
    NetTally *tallies = builder->net->tallies + (size_t)cell[2] * builder->net->label_count;
    FoundNode node = {(uint16_t)cell[0], (uint16_t)cell[1], .faces = 0};
    uint8_t touches[3] = {0};
    int background = 0xFF;
    for (int left = 0xFF; left;) {
        int first = __builtin_ctz((unsigned)left), corners = 1 << first;
        for (int corner = 0; corner < 8; corner++)
            corners |= (values[corner] == values[first]) << corner;
        left &= ~corners;
        int label = values[first] == 0 ? -1 : find_label(builder, values[first]);
        if (label < 0)
            continue;
        background &= ~corners;
        node.faces |= builder->cases[corners].crossed;
        count_touches(touches, builder->cases[corners].touched);
        for (const uint16_t *edges = choose_case(builder, cell, values[first], corners)->edges; *edges; edges++)
            add_sheet(slab, &node, &tallies[label], cell[2], (NetSheet){(uint16_t)label, *edges, (uint8_t)corners});
    }
    count_touches(touches, builder->cases[background].touched);
    node.junctions = touches[2] & (touches[2] - 1) ? touches[2] : 0;
    slab->nodes[slab->node_count] = node;
    slab->node_count += node.sheet_count > 0;
    slab->sheet_count += node.sheet_count;
}

// Sets a byte for each cell of a row whose corners differ. The cells at both ends have background at four corners.
static void mark_cells(Scalar type, const void *const rows[4], int width, uint8_t *restrict marks)
{
    WITH_SCALAR(type, {
        const Stored *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
        for (int x = 1; x < width; x++) {
            Number first = a[x - 1];
            marks[x] = (first != b[x - 1]) | (first != c[x - 1]) | (first != d[x - 1]) | (first != a[x]) |
                       (first != b[x]) | (first != c[x]) | (first != d[x]);
        }
        marks[0] = a[0] != 0 || b[0] != 0 || c[0] != 0 || d[0] != 0;
        marks[width] = a[width - 1] != 0 || b[width - 1] != 0 || c[width - 1] != 0 || d[width - 1] != 0;
    });
}

ALWAYS_INLINE void read_corners(Scalar type, const void *const rows[4], int x, int width, double values[8])
{
    WITH_SCALAR(type, {
        for (size_t row = 0; row < 4; row++) {
            values[2 * row] = x > 0 ? (double)((const Stored *)rows[row])[x - 1] : 0;
            values[2 * row + 1] = x < width ? (double)((const Stored *)rows[row])[x] : 0;
        }
    });
}

// `marks` has a byte for each cell, and zeros up to a whole word.
static bool scan_row(const NetBuilder *builder, int y, int z, uint8_t *marks, Error *err)
{
    FoundSlab *slab = &builder->slabs[z];
    int width = builder->grid->samples[0];
    const void *rows[] = {row_or_background(builder, y - 1, z - 1), row_or_background(builder, y, z - 1),
                          row_or_background(builder, y - 1, z), row_or_background(builder, y, z)};
    mark_cells(builder->grid->type, rows, width, marks);
    for (int first = 0; first <= width; first += 8) {
        uint64_t word;
        memcpy(&word, marks + first, sizeof word);
        if (!word)
            continue;
        // Eight cells, none of which has more sheets than corners.
        if (!mem_reserve(&slab->nodes, slab->node_count + 8, err) ||
            !mem_reserve(&slab->sheets, slab->sheet_count + 64, err))
            return false;
        EACH_BIT (bit, word) {
            int cell[] = {first + (int)bit / 8, y, z};
            double values[8];
            read_corners(builder->grid->type, rows, cell[0], width, values);
            add_cell(builder, cell, values);
        }
    }
    return true;
}

static bool scan_slab(void *context, Step step)
{
    const NetBuilder *builder = context;
    const int *samples = builder->grid->samples;
    uint8_t *marks = mem_alloc_zeroed((size_t)samples[0] + 8, 1, step.err);
    bool ok = marks != NULL;
    for (int y = 0; ok && y <= samples[1]; y++)
        ok = (y % 64 < 63 || task_continue(step.err)) && scan_row(builder, y, (int)step.index, marks, step.err);
    mem_free(marks);
    return ok;
}

static bool place_slab(void *context, Step step)
{
    const NetBuilder *builder = context;
    const FoundSlab *slab = &builder->slabs[step.index];
    Net *net = builder->net;
    const FoundNode *found = slab->nodes;
    uint32_t sheet = (uint32_t)slab->first_sheet;
    EACH_SLAB_NODE (node, net, step.index) {
        net->positions[node] = (F32x4){found->x, found->y, (float)step.index} + 0.5f;
        net->junctions[node] = found->junctions;
        net->first_sheet[node] = sheet;
        for (int face = 0; face < 6; face++)
            net->links[node][face] = node;
        sheet += found++->sheet_count;
    }
    if (slab->sheet_count)
        memcpy(net->sheets + slab->first_sheet, slab->sheets, slab->sheet_count * sizeof(NetSheet));
    return true;
}

// Lists the slab's nodes at which a surface crosses this face.
static size_t list_crossings(const NetBuilder *builder, size_t z, int face, uint32_t *list)
{
    const FoundNode *found = builder->slabs[z].nodes;
    size_t count = 0;
    EACH_SLAB_NODE (node, builder->net, z) {
        list[count] = node;
        count += found++->faces >> face & 1;
    }
    return count;
}

// Nodes are in the grid's order, so the k-th that is open toward higher coordinates meets the k-th that is open toward
// lower ones. No search is needed.
static bool link_slab(void *context, Step step)
{
    const NetBuilder *builder = context;
    size_t z = step.index, next_z = MIN(z + 1, builder->net->slab_count - 1);
    size_t room = MAX(builder->slabs[z].node_count, builder->slabs[next_z].node_count);
    uint32_t *lower = mem_alloc(2 * room, sizeof *lower, step.err);
    if (!lower)
        return false;
    uint32_t *upper = lower + room;
    for (int face = 0; face < (next_z > z ? 6 : 4); face += 2) {
        size_t count = list_crossings(builder, z, face + 1, lower);
        size_t partners = list_crossings(builder, face < 4 ? z : next_z, face, upper);
        assert(partners == count);
        for (size_t i = 0; i < MIN(count, partners); i++) {
            builder->net->links[lower[i]][face + 1] = upper[i];
            builder->net->links[upper[i]][face] = lower[i];
        }
    }
    mem_free(lower);
    return true;
}

static bool allocate_nodes(const NetBuilder *builder, Error *err)
{
    Net *net = builder->net;
    size_t sheets = 0;
    for (size_t z = 0; z < net->slab_count; z++) {
        builder->slabs[z].first_sheet = sheets;
        sheets += builder->slabs[z].sheet_count;
        net->node_count += builder->slabs[z].node_count;
        net->slab_start[z + 1] = (uint32_t)net->node_count;
        for (size_t label = 0; label < net->label_count; label++) {
            const NetTally *tally = &net->tallies[z * net->label_count + label];
            net->bodies[label].vertices += tally->vertices;
            net->bodies[label].quads += tally->quads;
            net->bodies[label].voxels += tally->volume;
        }
    }
    if (sheets > INT32_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a mesh of %zu vertices passes the limit of %d", sheets, INT32_MAX);
    net->positions = mem_alloc(net->node_count, sizeof *net->positions, err);
    net->links = mem_alloc(net->node_count, sizeof *net->links, err);
    net->junctions = mem_alloc(net->node_count, sizeof *net->junctions, err);
    net->first_sheet = mem_alloc(net->node_count + 1, sizeof *net->first_sheet, err);
    net->sheets = mem_alloc(sheets, sizeof *net->sheets, err);
    if (!net->positions || !net->links || !net->junctions || !net->first_sheet || !net->sheets)
        return false;
    net->first_sheet[net->node_count] = (uint32_t)sheets;
    return true;
}

bool net_build(const Grid *grid, const Label *labels, size_t label_count, Net *out, Error *err)
{
    assert(label_count > 0 && label_count <= MOST_LABELS && !grid->apron);
    size_t slab_count = (size_t)grid->samples[2] + 1;
    *out = (Net){label_count, slab_count, .slab_start = mem_alloc_zeroed(slab_count + 1, sizeof(uint32_t), err),
                 .tallies = mem_alloc_zeroed(slab_count * label_count, sizeof(NetTally), err),
                 .bodies = mem_alloc_zeroed(label_count, sizeof(NetBody), err)};
    NetBuilder builder = {out, grid, mem_alloc(label_count, sizeof(double), err),
                          mem_alloc_zeroed((size_t)grid->samples[0], scalar_size(grid->type), err),
                          .slabs = mem_alloc_zeroed(slab_count, sizeof(FoundSlab), err)};
    for (int corners = 0; corners < 256; corners++)
        builder.cases[corners] = trace_case(corners);
    bool ok = out->slab_start && out->tallies && out->bodies && builder.values && builder.zero_row && builder.slabs;
    for (size_t i = 0; ok && i < label_count; i++)
        builder.values[i] = labels[i].value;
    ok = ok && parallel_for(slab_count, scan_slab, &builder, err) && allocate_nodes(&builder, err) &&
         parallel_for(slab_count, place_slab, &builder, err) && parallel_for(slab_count, link_slab, &builder, err);
    for (size_t z = 0; builder.slabs && z < slab_count; z++) {
        mem_free(builder.slabs[z].nodes);
        mem_free(builder.slabs[z].sheets);
    }
    mem_free(builder.slabs);
    mem_free(builder.zero_row);
    mem_free(builder.values);
    return ok;
}

void net_free(Net *net)
{
    void *arrays[] = {net->slab_start, net->tallies,   net->bodies,      net->positions,
                      net->links,      net->junctions, net->first_sheet, net->sheets};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        mem_free(arrays[i]);
    *net = (Net){0};
}
