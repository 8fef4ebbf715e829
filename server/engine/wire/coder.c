#include "wire/coder.h"

#include "base/memory.h"
#include "wire/rice.h"

int32_t *coder_begin(Coder *coder, size_t count)
{
    coder->count = count;
    if (!mem_reserve(&coder->residuals, count + 2 * LANES, coder->err))
        return NULL;
    if (coder->out || SIMD(rice_read)(&coder->rest, coder->residuals, count))
        return coder->residuals;
    coder_corrupt(coder, "a list of numbers is cut short or malformed");
    return NULL;
}

bool coder_end(Coder *coder)
{
    return !coder->out || SIMD(rice_write)(coder->residuals, coder->count, coder->out, coder->err);
}

bool coder_corrupt(const Coder *coder, const char *why)
{
    return error_set(coder->err, ERROR_UNREADABLE, "the lattice payload is corrupt: %s", why);
}
