// What a message's vertices may carry besides positions, normals and colours: four bytes for each channel. A reader
// passes over the channels that it does not know. Reentrant.
#pragma once

#include "geometry/materials.h"

enum { CHANNEL_BYTES = 4 };

// By its bit in the header; NULL if it is unknown. An attribute of fewer bytes is followed by zeros.
static inline const AttributeLayout *channel_layout(int channel)
{
    return channel < WEIGHT_ATTRIBUTES    ? &attribute_paint[channel]
           : channel == WEIGHT_ATTRIBUTES ? &attribute_occlusion
                                          : NULL;
}

static inline uint32_t channels_of(const Mesh *mesh)
{
    uint32_t channels = 0;
    for (int channel = 0; channel_layout(channel); channel++)
        channels |= (uint32_t)(mesh_attribute(mesh, channel_layout(channel)) != NULL) << channel;
    return channels;
}
