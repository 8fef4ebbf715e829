// NOLINTBEGIN(bugprone-suspicious-missing-comma): the tables of files have strings that run over several lines.
#include "base/compute.h"
#include "tests/unit/support/asset_checks.h"
#include "tests/unit/support/check.h"

#define VTK_POINTS "# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS 2 float\n0.5 -2000 3 1250.5 0 1\n"

static Particles particles_from(const char *text)
{
    Asset asset;
    Error err;
    if (!asset_read_checked("", bytes_of(text), &asset, &err))
        fail_msg("%s: %s", text, err.detail);
    assert_int_equal(asset.summary.type, ASSET_PARTICLES);
    cJSON_Delete(asset.details);
    return asset.particles;
}

// Every file holds the same two particles, with the same radii and colours if it has any.
static void assert_each_reads(const char *const *files, bool has_radii, bool has_colors)
{
    for (; *files; files++) {
        Particles read = particles_from(*files);
        if (read.count != 2 || !read.radii != !has_radii || !read.colors != !has_colors)
            fail_msg("misread: %s", *files);
        assert_memory_equal(read.positions, ((float[]){0.5f, -2000, 3, 1250.5f, 0, 1}), 24);
        if (has_radii)
            assert_memory_equal(read.radii, ((float[]){0.25f, 2}), 8);
        if (has_colors)
            assert_memory_equal(read.colors, ((Color[]){{255, 51, 0, 255}, {0, 0, 255, 255}}), 8);
        particles_free(&read);
    }
}

TEST(tables_read_as_people_save_them)
{
    const char *const files[] = {
        "0.5,-2000,3\n1250.5,0,1",
        "0,5 -2000 3\r1250,5\t0\t1\r",
        "Run 7\n\n0.5, \u22122000, 3,\n1250.5, 0, 1,\n",
        "0.5 -2000 3 0 0 1\n1250.5 0 1 0 1 0 # a normal, not a colour\n",
        "sep=;\nZ [mm];Y [mm];X [mm]\n3;-2.000;0,5\n1;0;1.250,5\n;;\n",
        "x\ty\tz\tmy note\n0.5\t-2\u00A0000\t3\t\n1\u00A0250.5\t0\t1\ta b\n",
        "\tx\ty\tz\n0\t0.5\t-2000\t3\n1\t1250.5\t0\t1\n",
        "# x y z\n0.5,-2000,3\n# 9,9,9\n1250.5,0,1\n",
        "x (m) y (m) z (m)\n0.5 -2000 3\nx (m) y (m) z (m)\n1250.5 0 1\n",
        "note,pos_x,pos_y,pos_z\n,m,m,m\n\"a "
        "\"\"b\"\",\n1,2,3\",0.5,\"-2,000\",3\n,\"1,250.5\",0,1\nTotal,1251,-2000,4\n",
        "tint,px,py,pz,x,y,z\n#ff3300,9,9,9,0.5,-2000,3\n#0000ff,9,9,9,1250.5,0,1\n",
        "2\n\nV 0.5 -2000 3 0.1\nH 1250.5 0 1 0.2\n",
        "2\ni = 1 2 3\nO 0.5 -2000 3\nH 1250.5 0 1\n",
        "2\nid,x,y,z\n7,0.5,-2000,3\n8,1250.5,0,1\n",
        "2\nx y z\nO 0.5 -2000 3\nH 1250.5 0 1\n",
        "2\n0.5 -2000 3 17\n1250.5 0 1 18\n",
        "ITEM: TIMESTEP\n0\nITEM: BOX BOUNDS pp pp pp\n0 1\nITEM: ATOMS id x y z\n1 0.5 -2000 3\n2 1250.5 0 1\n",
        "ITEM: ATOMS id type xu yu zu\n7 1 0.5 -2000 3\n3 1 1250.5 0 1\n",
        "ITEM: BOX BOUNDS xy xz yz pp pp pp\n0 9 1\n0 9 0\n0 9 0\nITEM: ATOMS x y z\n0.5 -2000 3\n1250.5 0 1\n",
        "ITEM: BOX BOUNDS pp pp pp\n0.5 2500.5\n-2e3 0\n1 5\nITEM: ATOMS id type xs ys zs\n7 1 0 0 0.5\n3 1 0.5 1 0\n",
        "ITEM: BOX BOUNDS xy xz yz\n-11.5 1262.5 -4\n-2000 0 8\n1 3 -20\n"
        "ITEM: ATOMS xsu ysu zsu\n0 0 1\n1 1 0\n",
        "ITEM: BOX BOUNDS abc origin\n1250 2000 0 0.5\n0 1 0 -2000\n0 0 2 1\nITEM: ATOMS xs ys zs\n0 0 1\n1 0 0\n",
        "ITEM: ATOMS id xs ys zs\n7 0.5 -2000 3\n3 1250.5 0 1\n",
        "ITEM: ATOMS c_a[1] c_a[2] c_a[3]\n0.5 -2000 3\n1250.5 0 1\n",
        "xu,yu,zu,P[x],pos_x,pos_y,pos_z\n9,9,9,9,0.5,-2000,3\n9,9,9,9,1250.5,0,1\n",
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0.5,-2000,3\n\"2\",1250.5,0,1\n",
        "\"\";\"V1\";\"V2\";\"V3\";\"V4\"\n\"1\";0,5;-2000;3;-1\n\"5\";1250,5;0;1;-1\n",
        ",V1,V2,V3\nfirst,0.5,-2000,3\nsecond,1250.5,0,1\n",
        "X (x),Y (y),Z (z)\n0.5,-2000,3\n1250.5,0,1\n",
        "pos_x,pos_y,pos_z,p(x),p(y),p(z)\n0.5,-2000,3,7,7,7\n1250.5,0,1,7,7,7\n",
        ",a,b,c,d\n0.5,-2000,3,7,7\n1250.5,0,1,7,7\n",
        "P[x],P[y],P[z]\n0.5,-2000,3\n1250.5,0,1\n",
        ",0,1,2\n0,0.5,-2000,3\n1,1250.5,0,1\n",
        "\"\",\"0\",\"1\",\"2\"\n0,0.5,-2000,3\n1,1250.5,0,1\n",
        VTK_POINTS "CELL_DATA 2\nSCALARS radius float\nLOOKUP_TABLE default\n1 1\n",
        NULL,
    };
    assert_each_reads(files, false, false);
}

TEST(radii_are_found)
{
    const char *const files[] = {
        "0.5 -2000 3 0.25\n1250.5 0 1 2\n",
        "R,X,Y,Z\n0.25,0.5,-2000,3\n2,1250.5,0,1\n",
        "x|y|z|Diameter\n0.5|-2000|3|0.5\n1250.5|0|1|4\n",
        VTK_POINTS "VERTICES 1 3\n2 0 1\nPOINT_DATA 2\nVECTORS v float\n1 2 3 4 5 6\nSCALARS Radius double\n0.25 2\n",
        VTK_POINTS "POINT_DATA 2\nSCALARS Particle%20Radius float\n0.25 2\n",
        VTK_POINTS "POINT_DATA 2\nFIELD f 2\nid 2 2 int\n1 2 3 4\nMETADATA\nCOMPONENT_NAMES\na\n\nINFORMATION "
                   "0\n\npscale 1 2 float\n0.25 2\n",
        VTK_POINTS "POINT_DATA 2\nFIELD f 2\ntag 1 2 variant\n6 7\n13 a%20b\n\nradius 1 2 float\n0.25 2\n",
        VTK_POINTS "POINT_DATA 2\nFIELD f 5\na 1 2 vtktypeint8\n1 2\nb 1 2 vtktypeuint8\n1 2\nc 1 2 vtktypeint16\n1 2\n"
                   "d 1 2 vtktypeuint16\n1 2\nradius 1 2 float\n0.25 2\n",
        "# vtk DataFile Version 3.0\n\nASCII\nDATASET STRUCTURED_GRID\nEXTENT 3 4 0 0 0 0\nPOINTS 2 float\n"
        "0.5 -2000 3 1250.5 0 1\nBLANKING 2 unsigned_char\n1 1\nPOINT_DATA 2\nSCALARS radius float\n0.25 2\n",
        NULL,
    };
    assert_each_reads(files, true, false);
}

TEST(colours_are_found)
{
    const char *const files[] = {
        "0.5 -2000 3 255 51 0\n1250.5 0 1 0 0 255\n",
        "//X,Y,Z,R,G,B\n0.5,-2000,3,1,0.2,0\n1250.5,0,1,0,0,1\n",
        "RGB:0,RGB:1,RGB:2,Points:0,Points:1,Points:2\n65535,13107,0,0.5,-2000,3\n0,0,65535,1250.5,0,1\n",
        VTK_POINTS "POINT_DATA 2\nCOLOR_SCALARS c 3\n1 0.2 0 0 0 1\n",
        NULL,
    };
    assert_each_reads(files, false, true);
    assert_each_reads(
        (const char *[]){"ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\n"
                         "property float z\nproperty float radius\nproperty uchar red\nproperty uchar green\n"
                         "property uchar blue\nelement face 0\nend_header\n"
                         "0.5 -2000 3 0.25 255 51 0\n1250.5 0 1 2 0 0 255\n",
                         NULL},
        true, true);
}

TEST(a_long_table_keeps_its_order_and_its_precision)
{
    enum { COUNT = 40000 };
    Buffer file = {0};
    assert_succeeds(buffer_print(&file, &err, "x,y,z\n"));
    for (int i = 0; i < COUNT; i++)
        assert_succeeds(buffer_print(&file, &err, "%.4f,7,%d\n%s", 5e9 + i / 16.0, i % 9, i % 7 ? "" : ",,\n"));
    compute_set_threads(3);
    Particles read = particles_from((char *)file.data);
    compute_set_threads(1);
    assert_int_equal(read.count, COUNT);
    for (int i = 0; i < COUNT; i++)
        assert_true(read.origin.x + read.positions[3 * i] == 5e9 + i / 16.0);
    particles_free(&read);
    buffer_free(&file);
}

TEST(a_doubtful_table_is_refused_by_line)
{
    const char *const cases[][2] = {
        {"x,y,z\n0,5,1,5,2,5\n", "line 2: the row has 6 cells, but the header has 3"},
        {"x,y,z\n\"1,250\",0,0\n", "line 2: the comma in \"1,250\" may mark decimals or thousands"},
        {"x;y;z\n0,5;0;0\n1.250;0;0\n", "line 3: \"1.250\" and \"0,5\" disagree"},
        {"x,y,z\n1,,3\n", "line 2: a cell is empty"},
        {"x,y,z\n#DIV/0!,2,3\n", "line 2: \"#DIV/0!\" is not a number"},
        {"x,y,z,radius\n1,2,3,-1\n", "line 2: a radius is negative"},
        {"ITEM: BOX BOUNDS\n0 1\nITEM: ATOMS xs ys zs\n0.1 0.2 0.3\n", "line 1: the box needs three rows of 2"},
        {"1,oops,3\n1,2,3\n", "line 1: \"1,oops,3\" should start with three numbers"},
        {"id x y z\n1 2 3 4\n2 3 4\n", "line 3: the row has 3 cells"},
        {"2\n\nO 0 0 0\n1\n\nO 0 0 1\n", "line 4: a frame seems to start here"},
        {"1\n\nO 0 0 0\n2\n\nO 0 0 1\n", "line 4: the frame says that it has 2 particles, but it has 1"},
        {"1\n\nO 0 0 0\n1\n\nO 0 nan 1\n", "line 6: a position is"},
        {"1\nProperties=pos:Q:3\n0 0 0\n", "line 2: Properties should list"},
        {"2\n\nO 0 0 0\n", "the file ends early"},
        {VTK_POINTS "7 8 9\n", "line 7: a VTK keyword should come here"},
        {VTK_POINTS "POINT_DATA 3\n", "line 7: POINT_DATA must follow POINTS"},
        {"# vtk DataFile Version 3.0\n\nASCII\nDATASET STRUCTURED_POINTS\n", "line 4: this dataset lists no points"},
    };
    Asset asset;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(asset_read_checked("a.csv", bytes_of(cases[i][0]), &asset, &err), ERROR_UNREADABLE,
                          cases[i][1]);
}

TEST(a_first_column_that_counts_the_rows_is_not_taken_for_x)
{
    Buffer file = {0};
    for (int i = 1; i <= 20; i++)
        assert_succeeds(buffer_print(&file, &err, "%d,0.5,%d,2\n", i, i % 3));
    Asset asset;
    assert_succeeds(asset_read_checked("a.csv", buffer_bytes(&file), &asset, &err));
    assert_false(particles_are_placed(&asset.particles));
    asset_free(&asset);
    buffer_free(&file);
}

int main(void)
{
    compute_set_threads(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_read_as_people_save_them),
        cmocka_unit_test(radii_are_found),
        cmocka_unit_test(colours_are_found),
        cmocka_unit_test(a_long_table_keeps_its_order_and_its_precision),
        cmocka_unit_test(a_doubtful_table_is_refused_by_line),
        cmocka_unit_test(a_first_column_that_counts_the_rows_is_not_taken_for_x),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
// NOLINTEND(bugprone-suspicious-missing-comma)
