#pragma once

#include "motoric/adapter.h"
#include "motoric/chunk_source.h"
#include "motoric/controller.h"
#include "motoric/error.h"
#include "motoric/loop.h"
#include "motoric/policy.h"
#include "motoric/runner.h"
#include "motoric/scheduler.h"
