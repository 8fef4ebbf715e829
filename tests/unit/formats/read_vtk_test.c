// What only the asset itself shows of VTK and OFF files; and the XML reader, given damaged records and too little
// memory.
#include <stdio.h>

#include "base/hash.h"
#include "formats/read/vtk_dataset.h"
#include "formats/read/xml.h"
#include "tests/unit/support/asset_checks.h"
#include "tests/unit/support/check.h"

#define CORNERS "0 0 0 1 0 0 0 1 0"
#define NORMALS "0 2 0 0 2 0 0 2 0"
#define UVS "0 0 9 0 0 9 0.25 0.5 9"
#define ARRAY(name, type, components, form, data)                                                                      \
    "<DataArray Name='" name "' type='" type "' NumberOfComponents='" components "' format='" form "'>" data           \
    "</DataArray>"
#define PIECE                                                                                                          \
    "<Piece NumberOfPoints='3'><PointData Normals='n' TCoords='t'>" ARRAY("n", "Int8", "3", "binary",                  \
                                                                          "CQAAAAACAAACAAACAA==")                      \
        ARRAY("t", "Float64", "3", "ascii", UVS) "</PointData><Points>" ARRAY(                                         \
            "", "Float32", "3", "ascii", CORNERS) "</Points><Polys>" ARRAY("connectivity", "Int32", "1", "ascii",      \
                                                                           "0 1 2")                                    \
            ARRAY("offsets", "Int32", "1", "ascii", "3") "</Polys></Piece>"
#define SLAB(extent)                                                                                                   \
    "<Piece Extent='" extent "'><CellData><DataArray type='Bit' format='appended' offset='0'/></CellData></Piece>"

static const char surface[] =
    "<VTKFile type='PolyData'><PolyData>" PIECE "<Piece NumberOfPoints='0'/>" PIECE "</PolyData></VTKFile>";
static const char image[] = "<VTKFile type='ImageData'><ImageData Spacing='1 2 3'>" SLAB("0 2 0 2 0 1")
    SLAB("0 2 0 2 1 2") "</ImageData><AppendedData encoding='base64'>_AQAAAKA=</AppendedData></VTKFile>";

TEST(a_surface_keeps_its_normals_and_uvs)
{
    const char *const files[] = {
        surface,
        "# vtk DataFile Version 2.0\n\nASCII\nDATASET POLYDATA\nPOINTS 3 float\n" CORNERS
        "\nPOLYGONS 1 4\n3 0 1 2\nPOINT_DATA 3\nNORMALS n float\n" NORMALS "\nTEXTURE_COORDINATES t 3 float\n" UVS,
        "STNOFF\n3 1\n0 0 0 0 2 0 0 0\n1 0 0 0 2 0 0 0\n0 1 0 0 2 0 0.25 0.5\n3 0 1 2",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Asset asset;
        assert_succeeds(asset_read_checked("", bytes_of(files[i]), &asset, &err));
        size_t last = asset.mesh.vertex_count - 1;
        assert_int_equal(asset.mesh.indices[3 * asset.mesh.triangle_count - 1], last);
        assert_memory_equal(&asset.mesh.normals[3 * last], ((float[]){0, 1, 0}), 3 * sizeof(float));
        assert_memory_equal(&mesh_uvs(&asset.mesh)[2 * last], ((float[]){0.25f, 0.5f}), 2 * sizeof(float));
        assert_null(mesh_colors(&asset.mesh));
        asset_free(&asset);
    }
}

typedef struct ParsedXml {
    char text[2048];
    size_t size;
    Buffer records;
} ParsedXml;

static bool read_parsed(void *context, Error *err)
{
    const ParsedXml *xml = context;
    Asset asset = {0};
    bool ok = vtk_xml_read_records((Slice){xml->text, xml->text + xml->size}, buffer_bytes(&xml->records), false,
                                   &asset, err);
    assert_true(!ok || !asset_fault(&asset));
    asset_free(&asset);
    return ok;
}

TEST(damaged_xml_records_are_refused_or_sound)
{
    const char *const files[] = {surface, image};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        ParsedXml xml = {0};
        xml.size = (size_t)snprintf(xml.text, sizeof xml.text, "%s", files[i]);
        assert_succeeds(xml_parse((Slice){xml.text, xml.text + xml.size}, "", &xml.records, &err));
        assert_survives_each_failed_allocation(read_parsed, &xml);
        size_t in_use = mem_in_use();
        Random random = {.seed = i};
        for (int round = 0; round < 20000; round++) {
            uint8_t *byte = round % 2 ? &xml.records.data[random_bits(&random) % xml.records.size]
                                      : (uint8_t *)&xml.text[random_bits(&random) % xml.size];
            uint8_t original = *byte;
            *byte = (uint8_t) "0123456789 -=A\1\2\4\xFF"[random_bits(&random) % 19];
            Error err;
            assert_true(read_parsed(&xml, &err) || err.kind == ERROR_UNREADABLE || err.kind == ERROR_TOO_LARGE);
            *byte = original;
        }
        assert_int_equal(mem_in_use(), in_use);
        buffer_free(&xml.records);
    }
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_surface_keeps_its_normals_and_uvs),
        cmocka_unit_test(damaged_xml_records_are_refused_or_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
