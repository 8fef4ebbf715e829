#include "formats/read/contents.h"

#include "base/compute.h"
#include "base/memory.h"
#include "base/natural_order.h"
#include "formats/read/readers.h"
#include "formats/read/unpack.h"
#include "formats/references.h"

// Finding a side file scans the bundle, so this bounds the work that a zip can ask for.
#define MOST_COMPARISONS 1e9

// Only files of the highest rank are read. People zip notes and previews along with their data.
typedef enum EntryRank { RANK_NONE, RANK_UNKNOWN, RANK_PICTURE, RANK_TEXT, RANK_DATA } EntryRank;

static bool is_paperwork(const char *name)
{
    static const char *const starts[] = {"readme",  "read me", "license",   "licence",
                                         "copying", "credits", "thumbs.db", "desktop.ini"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncasecmp(path_last_part(name), starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

// Of a gzipped file only the name is known yet.
static ReaderChoice choice_for(NamedFile file)
{
    char name[BUNDLE_NAME_BYTES];
    name_without_gz(file.name, name);
    const char *text = (const char *)file.bytes.data;
    return readers_choose(name, (Slice){text, text + (bytes_are_gzip(file.bytes) ? 0 : file.bytes.size)});
}

static EntryRank rank_of(NamedFile file)
{
    // ParaView's index of a series adds nothing to the files that it lists.
    if (path_is_hidden(file.name) || slice_is_any(name_extension(file.name), "pvd|series"))
        return RANK_NONE;
    char name[BUNDLE_NAME_BYTES];
    name_without_gz(file.name, name);
    if (slice_is_any(name_extension(name), "png|jpg|jpeg|tif|tiff"))
        return RANK_PICTURE;
    bool is_text = slice_is_any(name_extension(name), "txt|dat");
    ReaderChoice choice = choice_for(file);
    if (!is_text && (choice.is_sure || choice.advice))
        return RANK_DATA;
    return is_paperwork(name) ? RANK_NONE : is_text ? RANK_TEXT : RANK_UNKNOWN;
}

static bool drop_side_files(Bundle bundle, EntryRank *ranks, Error *err)
{
    Buffer paths = {0};
    double comparisons = 0;
    bool ok = true;
    for (const NamedFile *file = bundle.files; ok && file < bundle.files + bundle.count; file++) {
        paths.size = 0;
        ok = path_is_hidden(file->name) || references_list(*file, &paths, err);
        FOR_EACH_PATH (path, paths) {
            comparisons += (double)bundle.count;
            if (ok && comparisons > MOST_COMPARISONS)
                ok = error_set(err, ERROR_TOO_LARGE, "the zip's files name too many others");
            ok = ok && task_continue(err);
            const NamedFile *side = ok ? bundle_find(bundle, file->name, path) : NULL;
            if (side)
                ranks[side - bundle.files] = RANK_NONE;
        }
    }
    buffer_free(&paths);
    return ok;
}

// A 3MF file is a zip whose relationships name its root part (Open Packaging Conventions, ECMA-376 part 2).
static const NamedFile *find_package_root(Bundle bundle)
{
    const NamedFile *relationships = bundle_find(bundle, "", "_rels/.rels");
    for (const NamedFile *file = bundle.files; relationships && file < bundle.files + bundle.count; file++) {
        Bytes text = relationships->bytes;
        if (slice_is(name_extension(file->name), "model") &&
            memmem(text.data, MIN(text.size, 64 * KIB), file->name, strlen(file->name)))
            return file;
    }
    return NULL;
}

static bool check_alike(Bundle chosen, Error *err)
{
    if (!chosen.count)
        return error_set(err, ERROR_UNREADABLE, "the zip holds no model, volume, particles or image");
    ReaderChoice first = choice_for(chosen.files[0]);
    for (size_t i = 1; i < chosen.count; i++) {
        if (!task_continue(err))
            return false;
        ReaderChoice other = choice_for(chosen.files[i]);
        if (first.reader && other.reader && other.reader != first.reader)
            return error_set(
                err, ERROR_UNREADABLE,
                "the zip holds both \"%.150s\" and \"%.150s\"; zip one model or header with its side files, "
                "or frames of one format",
                chosen.files[0].name, chosen.files[i].name);
    }
    return true;
}

static bool choose_by_rank(Bundle bundle, NamedFile *chosen, size_t *count, Error *err)
{
    EntryRank *ranks = mem_alloc(bundle.count, sizeof *ranks, err), highest = RANK_UNKNOWN;
    bool ok = ranks;
    for (size_t i = 0; ok && i < bundle.count; i++) {
        ranks[i] = rank_of(bundle.files[i]);
        ok = task_continue(err);
    }
    ok = ok && drop_side_files(bundle, ranks, err);
    for (size_t i = 0; ok && i < bundle.count; i++)
        highest = MAX(highest, ranks[i]);
    for (size_t i = 0; ok && i < bundle.count; i++)
        if (ranks[i] == highest)
            chosen[(*count)++] = bundle.files[i];
    mem_free(ranks);
    return ok;
}

bool contents_choose(Bundle bundle, Bundle *out, Error *err)
{
    NamedFile *chosen = mem_alloc(bundle.count, sizeof *chosen, err);
    *out = (Bundle){chosen, 0};
    if (!chosen)
        return false;
    const NamedFile *root = find_package_root(bundle);
    if (root)
        chosen[out->count++] = *root;
    else if (!choose_by_rank(bundle, chosen, &out->count, err))
        return false;
    // What a number in a name means is judged from all the names, so the others must not count.
    natural_sort_by_name(chosen, out->count, sizeof *chosen);
    return check_alike(*out, err);
}
