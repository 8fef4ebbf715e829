// Apart from json.c, which the clients link without the scheduler.
#include "base/budget.h"
#include "params/json.h"

// cJSON's trees come from malloc, unseen by the memory limit, and can be 40 times the size of their text.
bool json_reserve(Bytes text, double seconds, size_t *reserved, Error *err)
{
    size_t values = 0;
    for (size_t i = 0; i < text.size; i++)
        values += text.data[i] == ',' || text.data[i] == '[' || text.data[i] == ':' || text.data[i] == '"';
    // Twice, as a stream's scene keeps a copy. A small tree is not worth waiting in line for.
    size_t bytes = 2 * (text.size + values * (sizeof(cJSON) + 2 * sizeof(void *)));
    if (bytes < MIB)
        return true;
    if (!budget_check(bytes, err) || !budget_reserve(bytes, seconds, err))
        return false;
    *reserved = bytes;
    return true;
}
