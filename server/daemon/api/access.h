// Who may call the daemon: the bearer token, the checks that stand in for one on loopback, and CORS.
#pragma once

#include "api/exchange.h"

// Refuses an --allow-origin that could never match, or that would open a daemon with no token to every site.
MUST_USE bool access_check_settings(const Services *services, Error *err);

MUST_USE bool access_check(const Exchange *exchange, Error *err);

// Whether this is a browser asking, ahead of a request, if its page may make it.
bool access_is_preflight(const Exchange *exchange);
MUST_USE bool access_answer_preflight(Exchange *exchange, Error *err);

// Lets a page from an allowed origin read the reply.
MUST_USE bool access_share_reply(Exchange *exchange, Error *err);
