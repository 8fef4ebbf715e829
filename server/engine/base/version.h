#pragma once

#define ISOFORGE_VERSION "0.2.0"
