// Cuts a mesh into the tiles of a quadtree, by halving it again and again across its longest side. Reentrant.
//
// No triangle is cut, so a tile's border is made of the mesh's own edges. If simplifying leaves borders alone, any two
// tiles that meet therefore fit exactly, whatever their levels.
#pragma once

#include "geometry/mesh.h"
#include "geometry/tiles/quadtree.h"

// Starts as {0}.
typedef struct KdTree {
    const Mesh *mesh;
    Quadtree tree;
    uint64_t *order; // The low halves are the triangles, leaf by leaf.
} KdTree;

// The most memory that building the tree, or taking a tile from it, needs for each byte of the mesh, results aside.
enum { KD_TREE_EXPANSION = 2 };

// The mesh must outlive *out, which the caller frees, after a failure too. Uses parallel_for().
MUST_USE bool kd_tree_build(const Mesh *mesh, size_t most_in_leaf, KdTree *out, Error *err);
void kd_tree_free(KdTree *kd);

// The triangles of all the leaves under a tile, with their attributes and parts. The caller frees *out, after a failure
// too.
MUST_USE bool kd_tree_tile(const KdTree *kd, TilePlace tile, Mesh *out, Error *err);
