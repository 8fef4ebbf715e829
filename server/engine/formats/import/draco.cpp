// The meshes of KHR_draco_mesh_compression. This file is C++ because Draco has no other interface.
#include <cstring>
#include <draco/compression/decode.h>

extern "C" {
#include "formats/import/decoder.h"
#include "formats/import/draco_output.h"
}

static void write_mesh(const draco::Mesh &mesh)
{
    DracoArray corners = {DRACO_CORNERS, draco::DT_UINT32, 1, 3 * mesh.num_faces()};
    decoder_write(&corners, sizeof corners);
    for (draco::FaceIndex face(0); face < mesh.num_faces(); ++face)
        decoder_write(mesh.face(face).data(), 3 * sizeof(uint32_t));
    for (int i = 0; i < mesh.num_attributes(); i++) {
        const draco::PointAttribute &values = *mesh.attribute(i);
        DracoArray array = {values.unique_id(), values.data_type(), uint32_t(values.num_components()),
                            mesh.num_points()};
        decoder_write(&array, sizeof array);
        size_t size = size_t(array.components) * draco::DataTypeLength(values.data_type());
        for (draco::PointIndex point(0); point < mesh.num_points(); ++point)
            decoder_write(values.GetAddressOfMappedIndex(point), size);
    }
}

ImportStatus decode_draco(const char *, Bytes file)
try {
    for (uint64_t at = 0, size; at < file.size; at += sizeof size + size) {
        memcpy(&size, file.data + at, sizeof size);
        draco::DecoderBuffer buffer;
        buffer.Init(reinterpret_cast<const char *>(file.data) + at + sizeof size, size);
        auto mesh = draco::Decoder().DecodeMeshFromBuffer(&buffer);
        if (!mesh.ok())
            return decoder_refuse("a Draco mesh cannot be read: %.300s", mesh.status().error_msg());
        write_mesh(*mesh.value());
    }
    return IMPORT_DONE;
} catch (const std::bad_alloc &) {
    return IMPORT_NO_MEMORY;
}
