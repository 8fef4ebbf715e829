#pragma once

#define ISOFORGE_VERSION "0.1.0"
