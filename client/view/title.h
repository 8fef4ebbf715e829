// The window's title: the values in force that keys can change, and how the stream is doing.
#pragma once

#include "client/view/viewer.h"

void title_update(Viewer *viewer);
