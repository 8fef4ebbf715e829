// The listening socket. Reentrant.
#pragma once

#include "base/error.h"

typedef struct Listener {
    int descriptor;
    bool loopback; // Only this machine can reach it.
    char url[96];  // http://HOST:PORT, with the port that was really bound.
} Listener;

// `address` is HOST:PORT, with an IPv6 host in brackets. Port 0 picks a free one.
MUST_USE bool listener_open(const char *address, Listener *out, Error *err);

// Whether a numeric address, without brackets, belongs to the loopback interface.
bool address_is_loopback(const char *host);
