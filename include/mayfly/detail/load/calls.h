// The typed side of the bulk and loading calls.
#pragma once

#include "mayfly/detail/load/async.h"
#include "mayfly/detail/load/blocking.h"
#include "mayfly/detail/load/bulk.h"
