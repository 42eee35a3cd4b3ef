#pragma once

#include "motoric/adapter.h"
#include "motoric/error.h"
#include "motoric/policy.h"
#include "motoric/runner.h"
