// The daemon's bearer token. Reentrant.
#pragma once

#include "api/settings.h"

enum { TOKEN_MOST = 1024 };

typedef struct Token {
    char text[TOKEN_MOST + 1]; // Empty if none is needed.
    bool is_new;               // It was made just now, so nobody knows it yet.
    char path[4200];           // The file that holds it, if any.
} Token;

// Takes it from --token-file, or else ISOFORGE_TOKEN. With neither, a daemon that is `exposed` takes the one in its
// data folder, and makes that if need be.
MUST_USE bool token_settle(const Settings *settings, bool exposed, Token *out, Error *err);
