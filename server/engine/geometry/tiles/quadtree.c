#include "geometry/tiles/quadtree.h"

int quadtree_root_level(Quadtree tree)
{
    int level = 0;
    while (1 << level < MAX(tree.columns, tree.rows))
        level++;
    return level;
}

// The tile itself included; 0 if it lies outside the grid.
static int count_under(Quadtree tree, TilePlace tile)
{
    int span = 1 << tile.level, count = 0;
    int columns = CLAMP(tree.columns - tile.x * span, 0, span), rows = CLAMP(tree.rows - tile.z * span, 0, span);
    for (int step = 1; step <= span; step *= 2)
        count += howmany(columns, step) * howmany(rows, step);
    return count;
}

int quadtree_count(Quadtree tree)
{
    return count_under(tree, (TilePlace){.level = quadtree_root_level(tree)});
}

TilePlace quadtree_place(Quadtree tree, int index)
{
    assert(index >= 0 && index < quadtree_count(tree));
    TilePlace tile = {.level = quadtree_root_level(tree)};
    while (index > 0) {
        TilePlace parent = tile;
        int closes = index == count_under(tree, parent) - 1 ? parent.closes + 1 : 0;
        index--;
        for (int child = 0;; child++) {
            tile = (TilePlace){parent.level - 1, 2 * parent.x + child % 2, 2 * parent.z + child / 2, closes};
            if (index < count_under(tree, tile))
                break;
            index -= count_under(tree, tile);
        }
    }
    return tile;
}
