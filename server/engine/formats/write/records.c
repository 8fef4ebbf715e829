#include "formats/write/records.h"

#include "base/memory.h"

#define BLOCK_BYTES (256 * KIB)
enum { BLOCKS_PER_THREAD = 12, MOST_BLOCKS = 256 };

// Some consecutive blocks of records, each written to a slot of its own.
typedef struct Round {
    Records records;
    size_t first; // Record.
    uint8_t *slots;
    size_t slot_size;
    size_t sizes[MOST_BLOCKS];
    uint8_t *places[MOST_BLOCKS];
} Round;

static size_t records_per_block(Records records)
{
    return MAX(1, BLOCK_BYTES / records.size);
}

static bool write_in_place(void *context, Span span)
{
    const Round *round = context;
    return round->records.write(round->records.source, span, round->slots + span.first * round->records.size);
}

bool records_append(Records records, Buffer *out, Error *err)
{
    Round round = {.records = records, .slots = buffer_extend(out, records.count * records.size, err)};
    return round.slots && spans_for(records.count, records_per_block(records), write_in_place, &round, err);
}

static bool fill_slot(void *context, Span span)
{
    Round *round = context;
    uint8_t *slot = round->slots + span.index * round->slot_size;
    span.first += round->first;
    span.end += round->first;
    uint8_t *end = round->records.write(round->records.source, span, slot);
    round->sizes[span.index] = end ? (size_t)(end - slot) : 0;
    return end != NULL;
}

static bool empty_slot(void *context, Step step)
{
    const Round *round = context;
    memcpy(round->places[step.index], round->slots + step.index * round->slot_size, round->sizes[step.index]);
    return true;
}

static bool append_slots(Round *round, size_t count, Buffer *out, Error *err)
{
    size_t total = 0;
    for (size_t slot = 0; slot < count; slot++)
        total += round->sizes[slot];
    uint8_t *place = buffer_extend(out, total, err);
    if (!place)
        return false;
    for (size_t slot = 0; slot < count; place += round->sizes[slot++])
        round->places[slot] = place;
    return parallel_for(count, empty_slot, round, err);
}

bool records_append_varying(Records records, Buffer *out, Error *err)
{
    size_t per_block = records_per_block(records);
    size_t per_round = per_block * MIN((size_t)compute_threads() * BLOCKS_PER_THREAD, MOST_BLOCKS);
    Round round = {.records = records, .slot_size = per_block * records.size};
    round.slots = mem_alloc(MIN(records.count, per_round), records.size, err);
    bool ok = round.slots != NULL;
    for (; ok && round.first < records.count; round.first += per_round) {
        size_t count = MIN(records.count - round.first, per_round);
        ok = spans_for(count, per_block, fill_slot, &round, err) &&
             append_slots(&round, howmany(count, per_block), out, err);
    }
    mem_free(round.slots);
    return ok;
}
