#include "stream/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/compute.h"

// The pieces that a walk of the coverage finds.
typedef struct Survey {
    const Scene *scene;
    Piece *pieces;
    size_t count;
} Survey;

static bool may_hold_surface(void *context, Box box)
{
    const Scene *scene = ((Survey *)context)->scene;
    return scene->kind->world->may_hold_surface(scene, box);
}

static bool add_piece(void *context, const ChunkKey *key, Error *err)
{
    Survey *survey = context;
    if (!task_continue(err) || !mem_reserve(&survey->pieces, survey->count + 1, err))
        return false;
    uint64_t fingerprint = survey->scene->kind->world->fingerprint(survey->scene, key);
    survey->pieces[survey->count++] = (Piece){*key, fingerprint, .owed = true};
    return true;
}

static int compare_places(const void *left, const void *right)
{
    const ChunkKey *a = &((const Piece *)left)->key, *b = &((const Piece *)right)->key;
    return chunk_compare_places(a->origin, a->level, b->origin, b->level);
}

static int compare_distances(const void *left, const void *right)
{
    double a = ((const Debt *)left)->squared_distance, b = ((const Debt *)right)->squared_distance;
    return COMPARE(a, b);
}

static void drop(Plan *plan, const Piece *piece)
{
    const ChunkKey *key = &piece->key;
    if (piece->shown)
        plan->drops[plan->drop_count++] = (Place){{key->origin[0], key->origin[1], key->origin[2]}, key->level};
}

static Piece succeed(const Piece *held, Piece found)
{
    found.shown = held->shown;
    found.owed =
        held->owed || held->fingerprint != found.fingerprint || memcmp(&held->key, &found.key, sizeof found.key) != 0;
    return found;
}

// After a survey of the rim alone, a held piece that was not found stays if the coverage still reaches it.
static void merge(const Plan *old, const Survey *survey, bool rim_only, Plan *plan)
{
    for (size_t held = 0, found = 0; held < old->piece_count || found < survey->count;) {
        int order = held == old->piece_count ? 1
                    : found == survey->count ? -1
                                             : compare_places(&old->pieces[held], &survey->pieces[found]);
        if (order > 0)
            plan->pieces[plan->piece_count++] = survey->pieces[found++];
        else if (order == 0)
            plan->pieces[plan->piece_count++] = succeed(&old->pieces[held++], survey->pieces[found++]);
        else if (rim_only && coverage_reaches(&plan->coverage, chunk_key_box(&old->pieces[held].key)))
            plan->pieces[plan->piece_count++] = old->pieces[held++];
        else
            drop(plan, &old->pieces[held++]);
    }
}

static void list_debts(Plan *plan, Vec3 eye)
{
    for (Piece *piece = plan->pieces; piece < plan->pieces + plan->piece_count; piece++) {
        if (piece->owed)
            plan->debts[plan->debt_count++] = (Debt){piece, box_squared_distance(chunk_key_box(&piece->key), eye)};
    }
    qsort(plan->debts, plan->debt_count, sizeof(Debt), compare_distances);
}

// Room for every drop is made here, so that plan_pay() cannot fail.
static bool allocate(Plan *plan, size_t most_pieces, size_t most_drops, Error *err)
{
    return (plan->pieces = mem_alloc(most_pieces, sizeof(Piece), err)) &&
           (plan->debts = mem_alloc(most_pieces, sizeof(Debt), err)) &&
           (plan->drops = mem_alloc(most_drops, sizeof(Place), err));
}

bool plan_update(Plan *plan, const Coverage *coverage, const Scene *scene, bool same_scene, Vec3 eye, Error *err)
{
    bool rim_only = same_scene && plan->coverage.shape == COVERAGE_BALL;
    Survey survey = {.scene = scene};
    CoverageVisitor visitor = {rim_only ? &plan->coverage : NULL, may_hold_surface, add_piece, &survey};
    Plan next = {.coverage = *coverage};
    bool ok = mem_reserve(&survey.pieces, 1, err) && coverage_walk(coverage, &visitor, err) &&
              allocate(&next, survey.count + (rim_only ? plan->piece_count : 0), plan->piece_count, err);
    if (ok) {
        qsort(survey.pieces, survey.count, sizeof(Piece), compare_places);
        merge(plan, &survey, rim_only, &next);
        list_debts(&next, eye);
        plan_free(plan);
        *plan = next;
    } else {
        plan_free(&next);
    }
    mem_free(survey.pieces);
    return ok;
}

void plan_pay(Plan *plan, bool has_mesh)
{
    Piece *piece = plan->debts[plan->paid++].piece;
    if (!has_mesh)
        drop(plan, piece);
    piece->shown = has_mesh;
    piece->owed = false;
}

size_t plan_bytes(const Plan *plan)
{
    return mem_size(plan->pieces) + mem_size(plan->debts) + mem_size(plan->drops);
}

void plan_free(Plan *plan)
{
    mem_free(plan->pieces);
    mem_free(plan->debts);
    mem_free(plan->drops);
    *plan = (Plan){0};
}
