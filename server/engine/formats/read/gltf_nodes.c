#include "formats/read/gltf_nodes.h"

#include "base/budget.h"

enum { NODE_COST = 512 }; // For gltf_spend().

// Column by column.
static Affine from_matrix(const double m[16])
{
    return (Affine){{vec3(m[0], m[1], m[2]), vec3(m[4], m[5], m[6]), vec3(m[8], m[9], m[10])},
                    vec3(m[12], m[13], m[14])};
}

typedef struct Trs {
    Vec3 translation;
    double rotation[4]; // A quaternion: x, y, z, w.
    Vec3 scale;
} Trs;

#define TRS_IDENTITY ((Trs){.rotation[3] = 1, .scale = {{1, 1, 1}}})

// The quaternion is normalised on the way, since files round it.
static Affine from_trs(Trs trs)
{
    Vec3 v = vec3(trs.rotation[0], trs.rotation[1], trs.rotation[2]);
    double w = trs.rotation[3], squared = vec3_dot(v, v) + w * w;
    Affine affine = AFFINE_IDENTITY;
    for (int i = 0; i < 3; i++) {
        Vec3 axis = affine.axes[i], turn = vec3_cross(v, vec3_add_scaled(vec3_cross(v, axis), axis, w));
        affine.axes[i] = vec3_scale(vec3_add_scaled(axis, turn, squared > 0 ? 2 / squared : 0), trs.scale.at[i]);
    }
    affine.offset = trs.translation;
    return affine;
}

static bool local_transform(const Gltf *gltf, const cJSON *node, Affine *out)
{
    Trs trs = TRS_IDENTITY;
    double matrix[16] = {0};
    if (!gltf_numbers(gltf, node, "matrix", 16, matrix) ||
        !gltf_numbers(gltf, node, "translation", 3, trs.translation.at) ||
        !gltf_numbers(gltf, node, "rotation", 4, trs.rotation) || !gltf_numbers(gltf, node, "scale", 3, trs.scale.at))
        return false;
    *out = json_get(node, "matrix") ? from_matrix(matrix) : from_trs(trs);
    return true;
}

// A level of the walk, whose depth only the number of nodes limits.
typedef struct NodeVisit {
    struct NodeState *node;
    const cJSON *next_child;
} NodeVisit;

static bool visit_child(Gltf *gltf, GltfScene *scene, NodeVisit *parent, NodeVisit *out)
{
    size_t index;
    Affine local;
    const cJSON *json = gltf_item(gltf, GLTF_NODES, parent->next_child, &index);
    if (!json || !gltf_spend(gltf, NODE_COST) || !local_transform(gltf, json, &local))
        return false;
    parent->next_child = parent->next_child->next;
    *out = (NodeVisit){&scene->nodes[index], gltf_first(json, "children")};
    if (out->node->is_open)
        return gltf_fail(gltf, "nodes[%zu] is its own ancestor", index);
    *out->node = (struct NodeState){affine_compose(&parent->node->transform, local), true, true};
    if (!json_get(json, "mesh"))
        return true;
    if (!budget_check(scene->placed_count * sizeof *scene->placed, gltf->err) ||
        !mem_reserve(&scene->placed, scene->placed_count + 1, gltf->err))
        return false;
    scene->placed[scene->placed_count++] = (PlacedNode){json, out->node->transform};
    return true;
}

bool gltf_scene(Gltf *gltf, GltfScene *out)
{
    const cJSON *number = json_get(gltf->root, "scene");
    if (!gltf->counts[GLTF_SCENES])
        return gltf_fail(gltf, "the glTF has no scene");
    const cJSON *scene = number ? gltf_item(gltf, GLTF_SCENES, number, NULL) : gltf->items[GLTF_SCENES][0];
    out->nodes = scene ? mem_alloc_zeroed(gltf->counts[GLTF_NODES], sizeof *out->nodes, gltf->err) : NULL;
    // The scene, each node once, and the one that would close a cycle.
    NodeVisit *path = out->nodes ? mem_alloc(gltf->counts[GLTF_NODES] + 2, sizeof *path, gltf->err) : NULL;
    if (!path)
        return false;
    struct NodeState root = {.transform = AFFINE_IDENTITY};
    path[0] = (NodeVisit){&root, gltf_first(scene, "nodes")};
    bool ok = true;
    for (size_t depth = 1; ok && depth;) {
        if (path[depth - 1].next_child) {
            ok = visit_child(gltf, out, &path[depth - 1], &path[depth]);
            depth++;
        } else {
            path[--depth].node->is_open = false;
        }
    }
    mem_free(path);
    return ok;
}

static Affine *alloc_transforms(Gltf *gltf, size_t count)
{
    bool admitted = gltf_spend(gltf, (double)count * sizeof(Affine)) && budget_check(count * sizeof(Affine), gltf->err);
    return admitted ? mem_alloc(count, sizeof(Affine), gltf->err) : NULL;
}

static bool place_instances(Gltf *gltf, const PlacedNode *node, MeshPlacement *out)
{
    static const char *const names[] = {"TRANSLATION", "ROTATION", "SCALE"};
    const cJSON *attributes = json_get(gltf_extension(node->json, "EXT_mesh_gpu_instancing"), "attributes");
    GltfArray arrays[3] = {0};
    size_t count = 0;
    bool ok = true;
    for (int i = 0; ok && i < 3; i++) {
        ok = gltf_accessor(gltf, attributes, names[i], 3 + (i == 1), 3 + (i == 1), &arrays[i]);
        if (ok && count && arrays[i].data && arrays[i].count != count)
            ok = gltf_fail(gltf, "the attributes of a node's instances have unequal counts");
        count = MAX(count, arrays[i].count);
    }
    out->instance_count = MAX(count, 1);
    out->instances = ok ? alloc_transforms(gltf, out->instance_count) : NULL;
    for (size_t instance = 0; out->instances && instance < out->instance_count; instance++) {
        Trs trs = TRS_IDENTITY;
        double *values[3] = {trs.translation.at, trs.rotation, trs.scale.at};
        for (int i = 0; i < 3; i++)
            if (arrays[i].count)
                accessor_get(&arrays[i], instance, 3 + (i == 1), values[i]);
        out->instances[instance] = affine_compose(&node->transform, from_trs(trs));
    }
    for (int i = 0; i < 3; i++)
        mem_free(arrays[i].owned);
    return out->instances != NULL;
}

static bool place_joints(Gltf *gltf, const GltfScene *scene, const cJSON *skin, const GltfArray *inverse_binds,
                         MeshPlacement *out)
{
    size_t count = (size_t)cJSON_GetArraySize(json_get(skin, "joints")), joint = 0, node;
    if (inverse_binds->data && inverse_binds->count < count)
        return gltf_fail(gltf, "a skin has %zu joints, but %zu inverse bind matrices", count, inverse_binds->count);
    out->joints = alloc_transforms(gltf, count);
    if (!out->joints)
        return false;
    for (const cJSON *number = gltf_first(skin, "joints"); number; number = number->next, joint++) {
        if (!gltf_item(gltf, GLTF_NODES, number, &node))
            return false;
        if (!scene->nodes[node].is_in_scene)
            return true; // With no skeleton to follow, the mesh stays with its node.
        double matrix[16] = {[0] = 1, [5] = 1, [10] = 1};
        if (inverse_binds->data)
            accessor_get(inverse_binds, joint, 16, matrix);
        out->joints[joint] = affine_compose(&scene->nodes[node].transform, from_matrix(matrix));
    }
    out->joint_count = joint;
    return true;
}

bool gltf_placement(Gltf *gltf, const GltfScene *scene, const PlacedNode *node, MeshPlacement *out)
{
    if (!place_instances(gltf, node, out))
        return false;
    if (!json_get(node->json, "skin") || out->instance_count > 1)
        return true;
    const cJSON *skin = gltf_item(gltf, GLTF_SKINS, json_get(node->json, "skin"), NULL);
    GltfArray inverse_binds = {0};
    bool ok = skin && gltf_accessor(gltf, skin, "inverseBindMatrices", 16, 16, &inverse_binds) &&
              place_joints(gltf, scene, skin, &inverse_binds, out);
    mem_free(inverse_binds.owned);
    return ok;
}
