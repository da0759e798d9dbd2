// redkit for C++17: distributed locks and a reliable message queue on Redis and Valkey.
//
// Failures are thrown as subclasses of redkit::Error. No destructor throws.

#pragma once

#include "redkit/client.hpp"
#include "redkit/loop.hpp"
