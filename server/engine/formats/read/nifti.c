// NIfTI-1 and NIfTI-2 volumes, and the Analyze 7.5 ones that they grew from. nifticlib's headers are the specification,
// and give the layout. None of its code runs, so samples can be used where they lie with no trip through the sandbox.
#include <nifti/nifti1.h>
#include <nifti/nifti2.h>
#include <stdio.h>

#include "formats/read/rescale.h"
#include "formats/read/samples.h"
#include "formats/read/side_file.h"

typedef struct NiftiFile {
    Slice bytes;
    int version; // 0 for Analyze.
    ValueEncoding encoding;
    bool is_pair;
} NiftiFile;

// The two versions have the same fields, in other places and types.
#define TYPE_OF(value)                                                                                                 \
    _Generic((value), float                                                                                            \
             : SCALAR_FLOAT, double                                                                                    \
             : SCALAR_DOUBLE, char                                                                                     \
             : SCALAR_UINT8, short                                                                                     \
             : SCALAR_INT16, int                                                                                       \
             : SCALAR_INT32, int64_t                                                                                   \
             : SCALAR_INT64)
#define LOAD(file, Header, field)                                                                                      \
    scalar_load((file)->bytes.at + offsetof(Header, field), TYPE_OF(((Header *)0)->field), (file)->encoding)
#define FIELD(file, field)                                                                                             \
    ((file)->version == 2 ? LOAD(file, nifti_2_header, field) : LOAD(file, nifti_1_header, field))
#define BYTE_OF(file, field) ((file)->version == 2 ? offsetof(nifti_2_header, field) : offsetof(nifti_1_header, field))

// A header starts with its own size, which shows the version and the byte order.
static bool identify(Slice bytes, NiftiFile *out)
{
    for (ValueEncoding order = ENCODING_LITTLE_ENDIAN;
         slice_size(bytes) >= sizeof(nifti_1_header) && order <= ENCODING_BIG_ENDIAN; order++) {
        size_t size = scalar_bits(bytes.at, 4, order);
        if ((size != sizeof(nifti_1_header) && size != sizeof(nifti_2_header)) || size > slice_size(bytes))
            continue;
        *out = (NiftiFile){bytes, size == sizeof(nifti_1_header) ? 1 : 2, order, true};
        const char *magic = bytes.at + BYTE_OF(out, magic);
        if (magic[0] == 'n' && (magic[1] == '+' || magic[1] == 'i') && magic[2] == '0' + out->version && !magic[3])
            out->is_pair = magic[1] == 'i';
        else if (out->version == 1)
            out->version = 0;
        else
            return false;
        return true;
    }
    return false;
}

static bool read_sizes(const NiftiFile *file, VolumeLayout *out, Error *err)
{
    double axes = FIELD(file, dim[0]);
    if (axes < 3 || axes > 7)
        return error_set(err, ERROR_UNREADABLE, "byte %zu: a volume has 3 axes, or 4 with time, not %g",
                         BYTE_OF(file, dim), axes);
    for (int axis = 1; axis <= axes; axis++) {
        double size = FIELD(file, dim[axis]);
        if (size < 1 && axis <= 3)
            return error_set(err, ERROR_UNREADABLE, "byte %zu: an axis cannot have %g samples",
                             BYTE_OF(file, dim[axis]), size);
        if (size > 1 && axis > 4)
            return error_set(err, ERROR_UNREADABLE, "byte %zu: a volume has one value at each point, not %g",
                             BYTE_OF(file, dim[axis]), size);
        int side = (int)MIN(MAX(size, 1), INT32_MAX);
        if (axis <= 3)
            out->grid.samples[axis - 1] = side;
        else if (axis == 4)
            out->later_volumes = (size_t)side - 1;
    }
    return true;
}

static bool read_type(const NiftiFile *file, Scalar *out, Error *err)
{
    static const int codes[SCALAR_COUNT] = {DT_FLOAT32, DT_FLOAT64, DT_INT8,   DT_UINT8, DT_INT16,
                                            DT_UINT16,  DT_INT32,   DT_UINT32, DT_INT64, DT_UINT64};
    for (*out = 0; *out < SCALAR_COUNT; ++*out)
        if (FIELD(file, datatype) == codes[*out])
            return true;
    return error_set(err, ERROR_UNREADABLE,
                     "byte %zu: datatype %g is not read; a volume has one integer or float of up to 64 bits at each "
                     "point, and no colours or complex numbers",
                     BYTE_OF(file, datatype), FIELD(file, datatype));
}

static void place_by_sform(const NiftiFile *file, Grid *out)
{
    for (int i = 0; i < 4; i++)
        *(i < 3 ? &out->axes[i] : &out->origin) =
            vec3(FIELD(file, srow_x[i]), FIELD(file, srow_y[i]), FIELD(file, srow_z[i]));
}

// Turns axes that lie along x, y and z.
static void place_by_qform(const NiftiFile *file, Grid *out)
{
    Vec3 imaginary = vec3(FIELD(file, quatern_b), FIELD(file, quatern_c), FIELD(file, quatern_d));
    double real_squared = 1 - vec3_dot(imaginary, imaginary), real = 0;
    if (real_squared < 1e-7) // A half turn, but for rounding.
        imaginary = vec3_normalize(imaginary);
    else
        real = sqrt(real_squared);
    if (FIELD(file, pixdim[0]) < 0)
        out->axes[2].z *= -1;
    for (int axis = 0; axis < 3; axis++) {
        Vec3 twice = vec3_scale(vec3_cross(imaginary, out->axes[axis]), 2);
        out->axes[axis] = vec3_add(vec3_add_scaled(out->axes[axis], twice, real), vec3_cross(imaginary, twice));
    }
    out->origin = vec3(FIELD(file, qoffset_x), FIELD(file, qoffset_y), FIELD(file, qoffset_z));
}

// Either form leads to RAS. With neither, the file says nothing of its orientation.
static void read_placement(const NiftiFile *file, VolumeLayout *out)
{
    for (int axis = 0; axis < 3; axis++)
        out->grid.axes[axis].at[axis] = fabs(FIELD(file, pixdim[axis + 1])) ?: 1;
    if (file->version == 0)
        return;
    if (FIELD(file, sform_code) > 0)
        place_by_sform(file, &out->grid);
    else if (FIELD(file, qform_code) > 0)
        place_by_qform(file, &out->grid);
    if (FIELD(file, sform_code) > 0 || FIELD(file, qform_code) > 0)
        out->space = anatomical_space(true);
    static const double metres[8] = {[NIFTI_UNITS_METER] = 1, [NIFTI_UNITS_MM] = 1e-3, [NIFTI_UNITS_MICRON] = 1e-6};
    out->space.metres_per_unit = metres[XYZT_TO_SPACE((int)FIELD(file, xyzt_units))] ?: out->space.metres_per_unit;
}

// The .img has the header's name, and may be gzipped.
static bool find_image_file(const ReaderInput *input, SampleFile *out, Error *err)
{
    const char *name = path_last_part(input->name), *dot = strrchr(name, '.');
    char path[BUNDLE_NAME_BYTES];
    int length = snprintf(path, sizeof path, "%.*s.img.gz", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
    if (bundle_find(input->bundle, input->name, path))
        out->codec = "gzip";
    else if ((size_t)length < sizeof path)
        path[(size_t)length - strlen(".gz")] = '\0';
    return reader_side_file(input, path, &out->data, err);
}

static bool find_samples(const ReaderInput *input, const NiftiFile *file, size_t size, SampleFile *out, Error *err)
{
    double offset = FIELD(file, vox_offset);
    if (!(offset >= 0 && offset < 0x1p62))
        return error_set(err, ERROR_UNREADABLE, "byte %zu: the samples cannot start at byte %g",
                         BYTE_OF(file, vox_offset), offset);
    double least = file->is_pair ? 0 : FIELD(file, sizeof_hdr) + sizeof(nifti1_extender);
    *out = (SampleFile){.data = input->file, .skipped = (size_t)MAX(offset, least)};
    if (file->is_pair && !find_image_file(input, out, err))
        return false;
    if (!out->codec) // Some programs pad the file.
        out->data = slice_head(out->data, out->skipped + size);
    return true;
}

static bool nifti_read(const ReaderInput *input, Asset *out, Error *err)
{
    NiftiFile file;
    if (!identify(input->file, &file))
        return error_set(
            err, ERROR_UNREADABLE,
            "byte 0: this does not start with a whole NIfTI or Analyze header; of a .hdr and an .img, give the .hdr");
    double intent = file.version ? FIELD(&file, intent_code) : 0;
    VolumeLayout layout = {.is_big_endian = file.encoding == ENCODING_BIG_ENDIAN,
                           .declares_labels = intent == NIFTI_INTENT_LABEL || intent == NIFTI_INTENT_NEURONAME};
    read_placement(&file, &layout);
    size_t size;
    SampleFile samples;
    if (!read_sizes(&file, &layout, err) || !read_type(&file, &layout.grid.type, err) ||
        !volume_layout_bytes(&layout, &size, err) || !find_samples(input, &file, size, &samples, err))
        return false;
    double slope = FIELD(&file, scl_slope), intercept = FIELD(&file, scl_inter);
    intercept = isfinite(intercept) ? intercept : 0;
    bool is_scaled = isfinite(slope) && slope != 0 && (slope != 1 || intercept != 0);
    return volume_from_files(&layout, &samples, 1, input->may_borrow || is_scaled, out, err) &&
           (!is_scaled || volume_rescale(out, slope, intercept, err));
}

static bool nifti_recognises(Slice bytes)
{
    NiftiFile file;
    return identify(bytes, &file) && file.version;
}

const Reader nifti_reader = {.extensions = "nii|hdr|img", .recognises = nifti_recognises, .read_asset = nifti_read};
