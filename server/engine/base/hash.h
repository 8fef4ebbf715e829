// Fast non-cryptographic hashing, and random numbers that depend on nothing but their seed.
#pragma once

#include <string.h>

#include "base/macros.h"

// Folds `value` into `hash`, with the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    uint64_t x = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15u + value + 0x9E3779B97F4A7C15u;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)data + at, MIN(size - at, 8));
        hash = hash_mix(hash, word);
    }
    return hash_mix(hash, size);
}

// Starts as {.seed = …}.
typedef struct Random {
    uint64_t seed, drawn;
} Random;

static inline uint64_t random_bits(Random *random)
{
    return hash_mix(hash_mix(0, random->seed), random->drawn++);
}

// Uniform in [low, high).
static inline double random_between(Random *random, double low, double high)
{
    return low + (high - low) * 0x1p-53 * (double)(random_bits(random) >> 11);
}
