#pragma once

#include <dlfcn.h>

#include <initializer_list>

#include "core/error.h"

namespace motoric::sim {

/// The first of these libraries that loads, for good; null if none does, and `dlerror` says why.
/// MuJoCo finds OpenGL among the process's global symbols, so its own become global.
inline void* load_library(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_GLOBAL)) return library;
  }
  return nullptr;
}

template <class Function>
Function* find_function(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) fail("{}; install that library again", dlerror());
  return reinterpret_cast<Function*>(address);
}

}  // namespace motoric::sim
