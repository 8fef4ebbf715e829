// The order of file names in which their numbers rise: frame2 before frame10, and t_0.05 before t_0.3.
#pragma once

#include <stddef.h>

void natural_sort(char **names, size_t count);

// For structs whose first member is the name.
void natural_sort_by_name(void *items, size_t count, size_t item_size);
