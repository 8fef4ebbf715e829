// The rules of RFC 9112 for a request's head that libmicrohttpd leaves to its caller.
#pragma once

#include "api/exchange.h"

// The path of a request's target, which may be a whole URL.
const char *framing_path(const char *target);

// Fails if a proxy could read the request's host or its end in another way. The connection must then be closed.
MUST_USE bool framing_check(const Exchange *exchange, Error *err);
