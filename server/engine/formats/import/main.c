// isoforge-import: reads one glTF, FBX or Collada file with Assimp, for the daemon. Assimp parses strangers' files
// with a great deal of C++, so it runs here, where it can open nothing and a crash or a hang costs only this process.
#include <assimp/cimport.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <errno.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/version.h"
#include "formats/import/gltf_quantized.h"
#include "formats/import/gltf_rewrite.h"
#include "formats/import/protocol.h"

// Sanitizers reserve terabytes of address space, and make system calls of their own.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED true
#endif
#endif
#ifndef SANITIZED
#define SANITIZED false
#endif

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static bool forbid_system_calls(void)
{
    struct sock_filter filter[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0),
        RETURN(SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ALLOW(write),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(mremap),
        ALLOW(munmap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(clock_gettime),
        ALLOW(getrandom),
        ALLOW(exit_group),
        RETURN(SECCOMP_RET_ERRNO | EPERM),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter}) == 0;
}

// A limit that is lower already stays.
static bool limit(int resource, rlim_t most)
{
    struct rlimit now;
    return getrlimit(resource, &now) == 0 &&
           setrlimit(resource, &(struct rlimit){MIN(most, now.rlim_max), MIN(most, now.rlim_max)}) == 0;
}

static bool report_failed(const char *call)
{
    printf("%s failed: %s", call, strerror(errno));
    return false;
}

static bool enter_sandbox(size_t memory_bytes, unsigned seconds)
{
    // The daemon keeps the time. This limit ends a hang that outlives it.
    if (!limit(RLIMIT_CPU, 2 * (rlim_t)seconds) || !limit(RLIMIT_NOFILE, 0) || !limit(RLIMIT_CORE, 0) ||
        !(SANITIZED || limit(RLIMIT_DATA, memory_bytes)))
        return report_failed("setrlimit");
    return SANITIZED || forbid_system_calls() || report_failed("seccomp");
}

// In doubles, so that a model placed far out keeps its shape.
typedef struct NodeTransform {
    Vec3 axes[3], offset;
} NodeTransform;

static Vec3 apply_axes(const Vec3 axes[3], double x, double y, double z)
{
    return vec3_add_scaled(vec3_add_scaled(vec3_scale(axes[0], x), axes[1], y), axes[2], z);
}

static NodeTransform compose(const NodeTransform *outer, const struct aiMatrix4x4 *m)
{
    const Vec3 *axes = outer->axes;
    return (NodeTransform){{apply_axes(axes, m->a1, m->b1, m->c1), apply_axes(axes, m->a2, m->b2, m->c2),
                            apply_axes(axes, m->a3, m->b3, m->c3)},
                           vec3_add(outer->offset, apply_axes(axes, m->a4, m->b4, m->c4))};
}

static double handedness(const Vec3 axes[3])
{
    return copysign(1, vec3_dot(vec3_cross(axes[0], axes[1]), axes[2]));
}

// Where a glTF colour has three components, Assimp leaves the fourth at zero.
static bool has_alpha(const struct aiMesh *mesh)
{
    for (size_t i = 0; mesh->mColors[0] && i < mesh->mNumVertices; i++)
        if (mesh->mColors[0][i].a != 0)
            return true;
    return false;
}

static void write_vertices(const struct aiMesh *mesh, const NodeTransform *transform)
{
    const Vec3 *axes = transform->axes;
    Vec3 normal_axes[3]; // The inverse transpose, but for its scale.
    for (int axis = 0; axis < 3; axis++)
        normal_axes[axis] = vec3_scale(vec3_cross(axes[(axis + 1) % 3], axes[(axis + 2) % 3]), handedness(axes));
    bool opaque = !has_alpha(mesh);
    for (size_t i = 0; i < mesh->mNumVertices; i++) {
        struct aiVector3D at = mesh->mVertices[i];
        ImportedVertex vertex = {.position = vec3_add(transform->offset, apply_axes(axes, at.x, at.y, at.z))};
        if (mesh->mNormals) {
            struct aiVector3D normal = mesh->mNormals[i];
            vec3_store(vertex.normal, vec3_normalize(apply_axes(normal_axes, normal.x, normal.y, normal.z)));
        }
        if (mesh->mTextureCoords[0])
            memcpy(vertex.uv, &mesh->mTextureCoords[0][i], sizeof vertex.uv);
        if (mesh->mColors[0])
            memcpy(vertex.color, &mesh->mColors[0][i], sizeof vertex.color);
        if (opaque)
            vertex.color[3] = 1;
        fwrite_unlocked(&vertex, sizeof vertex, 1, stdout);
    }
}

static void write_part(const struct aiMesh *mesh, const NodeTransform *transform)
{
    ImportedPart part = {mesh->mNumVertices, mesh->mNumFaces, !!mesh->mTextureCoords[0], !!mesh->mColors[0]};
    fwrite_unlocked(&part, sizeof part, 1, stdout);
    write_vertices(mesh, transform);
    bool mirrored = handedness(transform->axes) < 0;
    for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++) {
        fwrite_unlocked(&face->mNumIndices, sizeof(uint32_t), 1, stdout);
        for (size_t i = 0; i < face->mNumIndices; i++)
            fwrite_unlocked(&face->mIndices[mirrored ? face->mNumIndices - 1 - i : i], sizeof(uint32_t), 1, stdout);
    }
}

static void write_node(const struct aiScene *scene, const struct aiNode *node, const NodeTransform *outer)
{
    NodeTransform transform = compose(outer, &node->mTransformation);
    for (size_t i = 0; i < node->mNumMeshes; i++)
        write_part(scene->mMeshes[node->mMeshes[i]], &transform);
    for (size_t i = 0; i < node->mNumChildren; i++)
        write_node(scene, node->mChildren[i], &transform);
}

static ImportStatus refuse(const char *reason)
{
    fputs(reason, stdout);
    return strstr(reason, "bad_alloc") ? IMPORT_NO_MEMORY : IMPORT_UNREADABLE;
}

static const struct aiScene *load(Bytes file, const char *extension)
{
    struct aiPropertyStore *settings = aiCreatePropertyStore();
    // Else a Collada file with only a skeleton gets a mesh made up for it.
    aiSetImportPropertyInteger(settings, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1);
    const struct aiScene *scene = aiImportFileFromMemoryWithProperties(
        (const char *)file.data, (unsigned)file.size, aiProcess_ValidateDataStructure, extension, settings);
    aiReleasePropertyStore(settings);
    return scene;
}

static const struct aiScene *load_rewritten(Bytes file, const char *extension)
{
    GltfDocument document;
    Bytes rewritten = {0};
    if (document_read(file, &document) && document.root && gltf_rewrite(&document))
        rewritten = document_write(&document);
    const struct aiScene *scene = rewritten.data && rewritten.size <= INT_MAX ? load(rewritten, extension) : NULL;
    free((void *)rewritten.data);
    if (scene)
        gltf_apply_morph_weights(scene);
    if (scene && !gltf_dequantize(&document, scene)) {
        aiReleaseImport(scene);
        scene = NULL;
    }
    document_free(&document);
    return scene;
}

static bool dequantize_original(Bytes file, const struct aiScene *scene)
{
    GltfDocument document;
    bool ok = document_read(file, &document) && gltf_dequantize(&document, scene);
    document_free(&document);
    return ok;
}

static ImportStatus import(const char *extension, size_t memory_bytes, unsigned seconds)
{
    struct stat input;
    const uint8_t *data = fstat(STDIN_FILENO, &input) == 0
                              ? mmap(NULL, (size_t)input.st_size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0)
                              : MAP_FAILED;
    if (data == MAP_FAILED)
        return refuse(strerror(errno));
    if (!enter_sandbox(memory_bytes, seconds))
        return IMPORT_NO_SANDBOX;
    Bytes file = {data, (size_t)input.st_size};
    bool is_gltf = strcmp(extension, "glb") == 0 || strcmp(extension, "gltf") == 0;
    const struct aiScene *scene = is_gltf ? load_rewritten(file, extension) : NULL;
    // Rewriting needs more memory, and must not be the reason that a file is refused.
    if (!scene) {
        scene = load(file, extension);
        if (!scene)
            return refuse(aiGetErrorString());
        if (is_gltf && !dequantize_original(file, scene))
            return IMPORT_NO_MEMORY;
    }
    if (scene->mRootNode)
        write_node(scene, scene->mRootNode, &(NodeTransform){.axes = {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}});
    return IMPORT_DONE;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("isoforge-import " ISOFORGE_VERSION) < 0;
    if (argc != 4) {
        fputs("isoforge-import is run by isoforged, to read glTF, FBX and Collada files.\n", stderr);
        return 2;
    }
    static char output[64 * KIB];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    ImportStatus status = import(argv[1], strtoull(argv[2], NULL, 10), (unsigned)strtoul(argv[3], NULL, 10));
    fwrite(&(uint64_t){IMPORT_END_MARK + status}, sizeof(uint64_t), 1, stdout);
    // Tidying up would take time, and system calls that are now forbidden.
    _exit(fflush(stdout) == 0 ? (int)status : 1);
}
