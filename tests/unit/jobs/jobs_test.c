// Jobs on a real SQLite store, with the test in the worker's place.
#include <stdio.h>

#include "base/budget.h"
#include "jobs/attempt.h"
#include "pipeline/run.h"
#include "store/assets.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/scratch.h"

#define SMALL_TERRAIN "{\"kind\": \"terrain\", \"params\": {\"size\": 8}}"

static const char volume_file[] =
    "NRRD0004\ntype: float\ndimension: 3\nsizes: 2 2 2\nencoding: text\n\n0 0 0 0 0 0 0 1\n";
static const ClaimFilter anything = {.most_crashes = MOST_CRASHES};

static Scratch folder;
static Store *store;

typedef struct Id {
    char text[80];
} Id;

// With no cache, every job reads its assets anew.
static int open_store(void **state)
{
    (void)state;
    folder = scratch_create();
    assert_succeeds(store = store_open(&(StoreOptions){.data = folder.path}, &err));
    return 0;
}

static int close_store(void **state)
{
    (void)state;
    store_close(store);
    scratch_remove(&folder);
    return 0;
}

static bool take_id(cJSON *json, Id *out)
{
    if (json)
        snprintf(out->text, sizeof out->text, "%s", json_get(json, "id")->valuestring);
    cJSON_Delete(json);
    return json != NULL;
}

static bool submit_with_key(const char *text, const char *key, Id *out, Error *err)
{
    cJSON *request = cJSON_Parse(text);
    bool ok = take_id(jobs_submit(store, request, key, 100, err), out);
    cJSON_Delete(request);
    return ok;
}

static bool submit(const char *text, Id *out, Error *err)
{
    return submit_with_key(text, NULL, out, err);
}

static bool upload_volume(Id *out, Error *err)
{
    Spool *spool = store_open_spool(store, err);
    bool ok = spool && spool_write(spool, (Bytes){(const uint8_t *)volume_file, strlen(volume_file)}, err) &&
              take_id(assets_add(store, "corner.nrrd", false, spool, err), out);
    spool_close(spool);
    return ok;
}

static void ignore(Attempt *attempt)
{
    (void)attempt;
}

static JobPart claim(void)
{
    JobPart part;
    assert_succeeds(queue_claim(store, &anything, 60, &part, &(bool){0}, &err));
    assert_true(part.job[0]);
    return part;
}

static void work_on(JobPart part)
{
    attempt_run(&(Attempt){.store = store, .part = part, .computed = ignore});
}

// A failed job must give `reason`.
static bool has_status(Id id, const char *status, const char *reason)
{
    cJSON *job;
    assert_succeeds(job = jobs_get(store, id.text, &err));
    bool has = strcmp(json_get(job, "status")->valuestring, status) == 0;
    const cJSON *detail = json_get(json_get(job, "error"), "detail");
    if (detail && !strstr(detail->valuestring, reason))
        fail_msg("the job failed with: %s", detail->valuestring);
    cJSON_Delete(job);
    return has;
}

static uint64_t stored_bytes(void)
{
    StoreCounts counts;
    assert_succeeds(store_count(store, &counts, &err));
    return counts.stored_bytes;
}

TEST(a_retry_may_reorder_members_but_not_values)
{
    Id first, second;
    assert_succeeds(submit_with_key(
        "{\"kind\": \"terrain\", \"params\": {\"size\": [4, 5, 6], \"seed\": 1, \"time\": 2}}", "k", &first, &err));
    assert_succeeds(submit_with_key(
        "{\"params\": {\"time\": 2, \"seed\": 1, \"size\": [4, 5, 6]}, \"kind\": \"terrain\"}", "k", &second, &err));
    assert_string_equal(first.text, second.text);
    const char *others[] = {"{\"kind\": \"terrain\", \"params\": {\"size\": [5, 4, 6], \"seed\": 1, \"time\": 2}}",
                            "{\"kind\": \"terrain\", \"params\": {\"size\": [4, 5, 6], \"seed\": 2, \"time\": 1}}"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_fails_with(submit_with_key(others[i], "k", &second, &err), ERROR_CONFLICT, first.text);
}

TEST(a_parameter_beside_the_kind_is_told_where_it_goes)
{
    Id id;
    assert_fails_with(submit("{\"kind\": \"terrain\", \"seed\": 1}", &id, &err), ERROR_INVALID, "seed goes inside");
    assert_fails_with(submit("{\"kind\": \"terrain\", \"format\": 1}", &id, &err), ERROR_INVALID, "\"formats\"");
    assert_fails_with(submit("[]", &id, &err), ERROR_INVALID, "object");
}

TEST(a_stale_worker_is_refused_and_leaves_nothing)
{
    Id id;
    assert_succeeds(submit(SMALL_TERRAIN, &id, &err));
    JobPart stale = claim();
    assert_succeeds(queue_reclaim(store, 0, "", &err));
    assert_succeeds(queue_reclaim(store, 61, stale.lease, &err));
    assert_succeeds(queue_renew(store, &stale, 0, 60, &err));
    assert_succeeds(queue_reclaim(store, 61, "", &err));
    JobPart fresh = claim();

    assert_fails_with(queue_renew(store, &stale, 0, 60, &err), ERROR_CONFLICT, "lease");
    assert_fails_with(queue_complete(store, &stale, &(PartResults){0}, &err), ERROR_CONFLICT, "lease");
    assert_fails_with(queue_fail(store, &stale, &(Error){0}, &err), ERROR_CONFLICT, "lease");
    assert_fails_with(queue_give_back(store, &stale, &err), ERROR_CONFLICT, "lease");
    work_on(stale);
    assert_true(has_status(id, "running", ""));
    assert_int_equal(stored_bytes(), 0);

    work_on(fresh);
    assert_true(has_status(id, "succeeded", ""));
    assert_fails_with(queue_complete(store, &fresh, &(PartResults){0}, &err), ERROR_CONFLICT, "lease");
}

static void lose_lease(Attempt *attempt)
{
    assert_succeeds(queue_reclaim(attempt->store, 61, "", &err));
}

TEST(files_stored_after_the_lease_lapsed_are_removed)
{
    Id id;
    assert_succeeds(submit(SMALL_TERRAIN, &id, &err));
    Attempt attempt = {.store = store, .part = claim(), .computed = lose_lease};
    attempt_run(&attempt);
    assert_int_equal(attempt.frames_done, 1);
    assert_true(has_status(id, "queued", ""));
    assert_int_equal(stored_bytes(), 0);
}

TEST(only_crashes_count_against_a_job)
{
    Id id;
    assert_succeeds(submit(SMALL_TERRAIN, &id, &err));
    for (int crashes = 0; crashes < MOST_CRASHES; crashes++) {
        JobPart part = claim();
        assert_succeeds(queue_give_back(store, &part, &err));
        assert_int_equal(claim().crashes, crashes);
        assert_succeeds(queue_reclaim(store, 61, "", &err));
    }
    work_on(claim());
    assert_true(has_status(id, "failed", "3 times"));
}

// Work may get by without an allocation, as an estimate or a cache does, so a failure need not fail it.
static void fail_each_allocation_of_job(const char *request)
{
    Id id;
    assert_succeeds(submit(request, &id, &err));
    work_on(claim()); // Fills whatever caches the kind keeps.
    assert_true(has_status(id, "succeeded", ""));
    uint64_t stored = stored_bytes();
    long failures = 0;
    for (long allowed = 0, left = -1; left < 0; allowed++) {
        size_t before = mem_in_use();
        assert_succeeds(submit(request, &id, &err));
        JobPart part = claim();
        mem_fail_after(allowed);
        work_on(part);
        left = mem_fail_after(-1);
        bool failed = has_status(id, "failed", "memory");
        assert_true(failed ? left < 0 : has_status(id, "succeeded", ""));
        failures += failed;
        if (!failed)
            assert_succeeds(jobs_delete(store, id.text, &err));
        assert_int_equal(stored_bytes(), stored);
        assert_int_equal(budget_reserved(), 0);
        assert_int_equal(mem_in_use(), before);
    }
    assert_true(failures > 10);
}

TEST(a_failed_allocation_fails_one_terrain_job)
{
    fail_each_allocation_of_job("{\"kind\": \"terrain\", \"formats\": [\"glb\", \"nrrd\"],"
                                "\"params\": {\"size\": 8, \"closed\": true, \"frames\": 2, \"scroll\": true}}");
}

TEST(a_failed_allocation_fails_one_volume_job)
{
    Id volume;
    assert_succeeds(upload_volume(&volume, &err));
    char request[256];
    snprintf(request, sizeof request,
             "{\"kind\": \"volume\", \"formats\": [\"obj\", \"stl\"], \"params\": {\"volume\": \"%s\"}}", volume.text);
    fail_each_allocation_of_job(request);
}

TEST(a_failed_allocation_fails_one_metaballs_job)
{
    fail_each_allocation_of_job(
        "{\"kind\": \"metaballs\", \"formats\": [\"ply\", \"apng\"], \"params\": {\"frames\": 2,"
        "\"balls\": [[0, 0, 0, 1], [1, 0, 0, 1]], \"cell_size\": 0.5, \"width\": 16, \"height\": 16}}");
}

TEST(a_failed_allocation_fails_one_morph_job)
{
    fail_each_allocation_of_job("{\"kind\": \"morph\", \"params\": {\"meshes\": [\"builtin:cube\", \"builtin:torus\"],"
                                "\"frames\": 2, \"resolution\": 16}}");
}

// `tidy` removes what `work` made, if it succeeded.
static void fail_each_allocation_of(bool (*work)(Id *made, Error *err), bool (*tidy)(Store *, const char *, Error *))
{
    long failures = 0;
    for (long allowed = 0, left = -1; left < 0; allowed++) {
        size_t before = mem_in_use();
        Id made;
        Error failure;
        mem_fail_after(allowed);
        bool ok = work(&made, &failure);
        left = mem_fail_after(-1);
        assert_true(ok || (left < 0 && failure.kind == ERROR_NO_MEMORY));
        failures += !ok;
        if (ok && tidy)
            assert_succeeds(tidy(store, made.text, &err));

        JobCounts counts;
        assert_succeeds(jobs_count(store, &counts, &err));
        assert_int_equal(counts.with_status[JOB_QUEUED] + stored_bytes() + budget_reserved(), 0);
        assert_int_equal(mem_in_use(), before);
    }
    assert_true(failures > 3);
}

static bool submit_small_terrain(Id *made, Error *err)
{
    return submit(SMALL_TERRAIN, made, err);
}

static bool run_small_terrain(Id *made, Error *err)
{
    (void)made;
    Buffer file = {0};
    cJSON *params = cJSON_Parse("{\"size\": 8, \"closed\": true}");
    bool ok = run_request(assets_source(store), kind_find("terrain", err), params, format_find("ply", err), &file,
                          &(Stats){0}, err);
    assert_int_equal(file.data != NULL, ok);
    cJSON_Delete(params);
    buffer_free(&file);
    return ok;
}

TEST(a_request_that_runs_out_of_memory_leaves_nothing)
{
    fail_each_allocation_of(submit_small_terrain, jobs_delete);
    fail_each_allocation_of(upload_volume, assets_delete);
    fail_each_allocation_of(run_small_terrain, NULL);
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, open_store, close_store)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_STORE(a_retry_may_reorder_members_but_not_values),
        WITH_STORE(a_parameter_beside_the_kind_is_told_where_it_goes),
        WITH_STORE(a_stale_worker_is_refused_and_leaves_nothing),
        WITH_STORE(files_stored_after_the_lease_lapsed_are_removed),
        WITH_STORE(only_crashes_count_against_a_job),
        WITH_STORE(a_failed_allocation_fails_one_terrain_job),
        WITH_STORE(a_failed_allocation_fails_one_volume_job),
        WITH_STORE(a_failed_allocation_fails_one_metaballs_job),
        WITH_STORE(a_failed_allocation_fails_one_morph_job),
        WITH_STORE(a_request_that_runs_out_of_memory_leaves_nothing),
    };
    compute_set_threads(1); // Allocations then come in the same order each time.
    return cmocka_run_group_tests(tests, NULL, NULL);
}
