#include "tests/unit/support/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/unit/support/check.h"

Scratch scratch_create(void)
{
    Scratch scratch = {P_tmpdir "/isoforge-test-XXXXXX"};
    assert_non_null(mkdtemp(scratch.path));
    return scratch;
}

void scratch_write(const Scratch *scratch, const char *name, const char *text)
{
    char path[512];
    snprintf(path, sizeof path, "%s/%s", scratch->path, name);
    for (char *slash = path + strlen(scratch->path); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void scratch_remove(const Scratch *scratch)
{
    assert_int_equal(nftw(scratch->path, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}
