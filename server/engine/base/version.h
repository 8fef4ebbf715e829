#pragma once

#define ISOFORGE_VERSION "0.3.0"
