#pragma once

// The C++ interface lasts as source: a program compiles with each later release, and must be built
// again for it. Fields and enumerators are only ever appended. c.h lasts in binary form too.

#include "motoric/adapter.h"
#include "motoric/chunk_source.h"
#include "motoric/controller.h"
#include "motoric/error.h"
#include "motoric/loop.h"
#include "motoric/policy.h"
#include "motoric/runner.h"
#include "motoric/scheduler.h"
