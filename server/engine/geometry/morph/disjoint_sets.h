// Union-find over an array of parents, in which each member starts as its own. A set's root is its lowest member.
#pragma once

#include "base/macros.h"

static inline uint32_t sets_root(uint32_t *parents, uint32_t member)
{
    while (parents[member] != member) {
        parents[member] = parents[parents[member]]; // Path halving.
        member = parents[member];
    }
    return member;
}

static inline void sets_join(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = sets_root(parents, a);
    b = sets_root(parents, b);
    parents[MAX(a, b)] = MIN(a, b);
}
