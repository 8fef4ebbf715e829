// A fluid's spacing is the length at which its particles' neighbours weigh what they would on a lattice. The distance
// to the nearest ones is only a first guess, as it depends on how the particles are arranged.
#include <stdlib.h>

#include "base/compute.h"
#include "base/hash.h"
#include "geometry/balls/fluid.h"
#include "geometry/balls/neighbourhood.h"
#include "geometry/balls/spacing.h"

// The clusters' unit over the first guess, which leaves the search room for a spacing that is larger.
#define UNIT_PER_GUESS 1.25
#define WIDEST_SPACING (LONGEST_SEARCH / SUPPORT)
enum { SAMPLED_CLUSTERS = 256, STEP_CLUSTERS = 16, ROUNDS = 8 };

// The least eigenvalue from which a neighbourhood counts as full, and the middle one up to which it is a thread's.
#define BULK_THICKNESS 0.6
#define THREAD_WIDTH 0.4F
// The median weight over the densest particles'. It is 0.4 even in a film beside a pool, but less in a galaxy.
#define LEAST_EVENNESS 0.3F

// Fewer could as well be a molecule or a sketch, and are too few to tell their density.
enum { FEWEST_FLUID_PARTICLES = 100 };

typedef struct PackingSample {
    float weight, least, middle;
} PackingSample;

typedef struct PackingSurvey {
    Clusters clusters;
    float spacing; // In the clusters' unit.
    size_t cluster_count, count;
    size_t picked[SAMPLED_CLUSTERS], firsts[SAMPLED_CLUSTERS]; // The clusters, and where their samples go.
    PackingSample samples[SAMPLED_CLUSTERS * LANES];
    Neighbourhood scratch[]; // For each worker.
} PackingSurvey;

// One from each of so many equal runs, at random, as any stride could fall in step with the rows of a lattice.
static void pick_clusters(PackingSurvey *survey)
{
    size_t all = survey->clusters.count, count = survey->cluster_count = MIN(all, SAMPLED_CLUSTERS);
    for (size_t i = 0; i < count; i++) {
        size_t first = i * all / count, end = (i + 1) * all / count;
        survey->picked[i] = first + hash_mix(i, 0) % (end - first);
        survey->firsts[i] = survey->count;
        survey->count += survey->clusters.all[survey->picked[i]].count;
    }
}

static bool sample_clusters(void *context, Step step)
{
    PackingSurvey *survey = context;
    Neighbourhood *around = &survey->scratch[step.worker];
    for (size_t i = step.index * STEP_CLUSTERS; i < MIN((step.index + 1) * STEP_CLUSTERS, survey->cluster_count); i++) {
        const Cluster *cluster = &survey->clusters.all[survey->picked[i]];
        uint32_t words[MOST_NEIGHBOUR_WORDS];
        float radius = MIN(SUPPORT * survey->spacing, LONGEST_SEARCH);
        size_t count = SIMD(clusters_search)(&survey->clusters, cluster, radius, &(RowCursors){0}, words);
        neighbourhood_open(around, &survey->clusters, cluster, words, count);
        Moments moments = moments_of(around, survey->spacing);
        PrincipalAxes axes = principal_axes(moments.covariance);
        for (size_t lane = 0; lane < cluster->count; lane++)
            survey->samples[survey->firsts[i] + lane] =
                (PackingSample){moments.weight[lane], axes.least[lane], axes.middle[lane]};
    }
    return true;
}

static int densest_first(const void *a, const void *b)
{
    const PackingSample *first = a, *second = b;
    return first->weight != second->weight ? COMPARE(second->weight, first->weight) : memcmp(a, b, sizeof *first);
}

// The mean of the densest fifth, which are the least likely to lack neighbours. It leaves the samples in that order.
static PackingSample typical_sample(PackingSurvey *survey)
{
    qsort(survey->samples, survey->count, sizeof *survey->samples, densest_first);
    size_t count = howmany(survey->count, 5);
    PackingSample mean = {0};
    for (const PackingSample *sample = survey->samples; sample < survey->samples + count; sample++) {
        mean.weight += sample->weight / (float)count;
        mean.least += sample->least / (float)count;
        mean.middle += sample->middle / (float)count;
    }
    return mean;
}

static bool refine_guess(PackingSurvey *survey, Packing *packing, Error *err)
{
    pick_clusters(survey);
    survey->spacing = 1 / UNIT_PER_GUESS;
    PackingSample typical;
    for (int round = 0; round < ROUNDS; round++) {
        if (!parallel_for(howmany(survey->cluster_count, STEP_CLUSTERS), sample_clusters, survey, err))
            return false;
        typical = typical_sample(survey);
        double expected = SHEET_WEIGHT + (BULK_WEIGHT - SHEET_WEIGHT) * MIN(typical.least / BULK_THICKNESS, 1);
        survey->spacing *= (float)cbrt(expected / typical.weight);
        if (survey->spacing > WIDEST_SPACING)
            return true;
    }
    packing->is_fluid =
        typical.middle > THREAD_WIDTH && survey->samples[survey->count / 2].weight > LEAST_EVENNESS * typical.weight;
    if (packing->is_fluid)
        packing->spacing *= UNIT_PER_GUESS * survey->spacing;
    return true;
}

bool SIMD(fluid_measure_packing)(const Particles *particles, Packing *out, Error *err)
{
    *out = (Packing){0};
    if (!spacing_measure(particles, &out->spacing, err))
        return false;
    if (particles->count < FEWEST_FLUID_PARTICLES || out->spacing == 0)
        return true;
    PackingSurvey *survey =
        mem_alloc_zeroed(1, sizeof *survey + (size_t)compute_workers() * sizeof(Neighbourhood), err);
    if (!survey)
        return false;
    bool measured = clusters_build(particles, UNIT_PER_GUESS * out->spacing, &survey->clusters, err) &&
                    refine_guess(survey, out, err);
    clusters_free(&survey->clusters);
    mem_free(survey);
    return measured;
}
