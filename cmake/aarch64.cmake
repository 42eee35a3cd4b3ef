# Cross-compiles for 64-bit Arm with Debian's compiler, against the static libraries that
# tools/sysroot.sh gathers. What is built runs under qemu, as on a Raspberry Pi 4's processor.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu)

if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(MOTORIC_SYSROOT "$ENV{XDG_CACHE_HOME}/motoric/aarch64-1")
else()
  set(MOTORIC_SYSROOT "$ENV{HOME}/.cache/motoric/aarch64-1")
endif()
set(CMAKE_FIND_ROOT_PATH ${MOTORIC_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(ENV{PKG_CONFIG_LIBDIR} ${MOTORIC_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${MOTORIC_SYSROOT})
# GCC notes where an argument is passed otherwise than before its version 10.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
