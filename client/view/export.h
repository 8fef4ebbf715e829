// From the screen to a job.
#pragma once

#include "client/view/viewer.h"

// The job that makes what the window shows, with any changes that are still on their way. NULL if memory runs out.
cJSON *export_job(const Viewer *viewer);
