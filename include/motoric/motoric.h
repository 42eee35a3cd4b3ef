#pragma once

#include "motoric/error.h"
#include "motoric/policy.h"
#include "motoric/runner.h"
