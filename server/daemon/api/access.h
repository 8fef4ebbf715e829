// Who may call the daemon: the bearer token, tickets, the checks that stand in for one on loopback, and CORS.
#pragma once

#include "api/exchange.h"

// Refuses an --allow-origin that could never match, or that would open a daemon with no token to every site.
MUST_USE bool access_check_settings(const Services *services, Error *err);

// A request that offers a ticket, to a route that takes them, passes. It must then be redeemed, which blocks.
MUST_USE bool access_check(Exchange *exchange, Error *err);
Handler access_redeem_ticket;

// Whether this is a browser asking, ahead of a request, if its page may make it.
bool access_is_preflight(const Exchange *exchange);
MUST_USE bool access_answer_preflight(Exchange *exchange, Error *err);

// Lets a page from an allowed origin read the reply.
MUST_USE bool access_share_reply(Exchange *exchange, Error *err);
