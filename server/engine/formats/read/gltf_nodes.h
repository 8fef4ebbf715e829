// Where a glTF scene puts its meshes: nodes, instances and skins. Reentrant.
#pragma once

#include "formats/affine.h"
#include "formats/read/gltf_document.h"

// A node that has a mesh.
typedef struct PlacedNode {
    const cJSON *json;
    Affine transform;
} PlacedNode;

// Starts as {0}.
typedef struct GltfScene {
    size_t placed_count;
    PlacedNode *placed; // Depth first, in the file's order.
    struct NodeState {
        Affine transform;
        bool is_in_scene, is_open;
    } * nodes;
} GltfScene;

// Walks the file's default scene, or else its first. The caller frees both arrays, after a failure too.
MUST_USE bool gltf_scene(Gltf *gltf, GltfScene *out);

// From a node's mesh to the scene's space. Starts as {0}.
typedef struct MeshPlacement {
    size_t instance_count, joint_count;
    Affine *instances; // One, unless the node has EXT_mesh_gpu_instancing.
    Affine *joints;    // Where a skinned vertex has weights, these count instead.
} MeshPlacement;

// The caller frees both arrays, after a failure too.
MUST_USE bool gltf_placement(Gltf *gltf, const GltfScene *scene, const PlacedNode *node, MeshPlacement *out);
