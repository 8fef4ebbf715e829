#include "formats/read/foreign.h"

#define HEAD_BYTES (64 * KIB)

static bool has_at(Slice file, size_t offset, const char *mark, size_t size)
{
    return slice_size(file) >= offset + size && memcmp(file.at + offset, mark, size) == 0;
}

// Old files lack the preamble, and start with a short element of group 8 in either encoding.
static bool is_dicom(Slice file)
{
    bool starts_group = has_at(file, 0, "\x08\0", 2) && has_at(file, 3, "", 1) && has_at(file, 7, "", 1);
    return has_at(file, 128, "DICM", 4) || (starts_group && slice_contains(slice_head(file, KIB), "1.2.840.10008."));
}

static bool is_vdb(Slice file)
{
    return has_at(file, 0, " BDV\0\0\0", 8) || has_at(file, 0, "NanoVDB", 7);
}

// -1 unless the line is a whole number followed by other numbers.
static int count_numbers(Slice line)
{
    Slice first = slice_word(&line);
    slice_take_minus(&first);
    int count = slice_count(first, &(size_t){0}) ? 1 : -1;
    while (count > 0 && !slice_is_empty(line))
        count = slice_number(slice_word(&line), &(double){0}) ? count + 1 : -1;
    return count;
}

// Two titles, the origin, three axes, and then atoms, or values if there are none. No table is as ragged as that.
static bool is_cube(Slice file)
{
    Slice rest = slice_head(file, HEAD_BYTES);
    slice_line(&rest);
    slice_line(&rest);
    Slice origin = slice_line(&rest);
    int count = count_numbers(origin);
    if (count != 4 && count != 5)
        return false;
    for (int axis = 0; axis < 3; axis++)
        if (count_numbers(slice_line(&rest)) != 4)
            return false;
    Slice next = slice_line(&rest);
    return count_numbers(next) == 5 || (slice_starts(origin, "0 ") && slice_has(slice_word(&next), '.'));
}

// An atom's coordinates have fixed columns. A long header may come first.
static bool is_pdb(Slice file)
{
    Slice rest = slice_head(file, HEAD_BYTES);
    if (has_at(file, 0, "HEADER    ", 10) && slice_contains(rest, "\nREMARK "))
        return true;
    while (!slice_is_empty(rest)) {
        Slice line = slice_until(&rest, '\n');
        if (has_at(line, 0, "ATOM  ", 6) || has_at(line, 0, "HETATM", 6))
            return has_at(line, 34, ".", 1) && has_at(line, 42, ".", 1) && has_at(line, 50, ".", 1);
    }
    return false;
}

static bool is_tar(Slice file)
{
    return has_at(file, 257, "ustar\0", 6) || has_at(file, 257, "ustar  ", 8);
}

static bool is_other_archive(Slice file)
{
    return has_at(file, 0, "7z\xBC\xAF", 4) || has_at(file, 0, "Rar!\x1A", 5) || has_at(file, 0, "\3757zXZ", 6) ||
           has_at(file, 0, "\x28\xB5\x2F\xFD", 4) || (has_at(file, 0, "BZh", 3) && has_at(file, 4, "1AY&SY", 6));
}

static const struct {
    const char *extensions;
    bool (*recognises)(Slice file);
    const char *advice;
} foreign[] = {
    {"dcm|dicom|ima", is_dicom,
     "this is DICOM, which is not read; convert the series to NIfTI with `dcm2niix FOLDER`, or save it as NRRD from 3D "
     "Slicer"},
    {"vdb|nvdb", is_vdb,
     "this is OpenVDB, which is not read; convert it in Python: copy the grid to an array with its copyToArray(), and "
     "write that as .npy with numpy.save()"},
    {"cube|cub", is_cube,
     "this is a Gaussian cube file, which is not read; convert it by opening it in ParaView and saving it as .vti, or "
     "to "
     ".npy with numpy.save(\"out.npy\", ase.io.cube.read_cube_data(\"in.cube\")[0])"},
    {"pdb|ent", is_pdb,
     "this is a PDB (Protein Data Bank) file, which is not read; convert it to XYZ with Open Babel: `obabel in.pdb -O "
     "out.xyz`"},
    {"tar|tgz", is_tar, "this is a tar archive, which is not read; pack its files as a zip"},
    {"7z|rar|xz|zst|bz2", is_other_archive,
     "this is a 7z, RAR, xz, zstd or bzip2 archive, which is not read; unpack it, or use gzip or zip"},
};

const char *foreign_advice(Slice extension, Slice file)
{
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (foreign[i].recognises(file))
            return foreign[i].advice;
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (slice_is_any(extension, foreign[i].extensions))
            return foreign[i].advice;
    return NULL;
}
