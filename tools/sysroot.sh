#!/usr/bin/env bash
# Fills a folder with static aarch64 builds of the core's dependencies, from Debian 12's packages.
# It keeps apt's state to itself, so the machine gains no foreign architecture.
set -euo pipefail

sysroot=${1:?name the folder to fill}
toolchain=$(cd "$(dirname "$0")/.." && pwd)/cmake/aarch64.cmake
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
security=${DEBIAN_SECURITY_MIRROR:-http://deb.debian.org/debian-security}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial root/licenses
cat >sources.list <<END
deb [arch=arm64] $mirror bookworm main
deb [arch=arm64] $security bookworm-security main
deb-src $mirror bookworm main
END
touch status
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- -o Dir::Cache="$work"
  -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status")
"${apt[@]}" update

"${apt[@]}" download libzstd-dev zlib1g-dev libssl-dev libssl3 libxxhash-dev libhwy-dev libhwy1 \
  nlohmann-json3-dev libmsgpack-cxx-dev libcli11-dev libprotozero-dev libgtest-dev
for package in *.deb; do dpkg-deb --extract "$package" root; done
libraries=root/usr/lib/aarch64-linux-gnu
rm -f $libraries/lib{zstd,z,ssl,crypto,xxhash}.so*
cp $libraries/../../include/aarch64-linux-gnu/openssl/* root/usr/include/openssl

# Debian has no static build of these, or none that CMake's package names.
build() {
  "${apt[@]}" source "$1" >/dev/null
  cmake -S "$1"-*/ -B "build-$1" -G Ninja --toolchain "$toolchain" -Wno-dev --log-level=ERROR \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=/usr -DBUILD_SHARED_LIBS=OFF \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_INSTALL_LIBDIR=lib/aarch64-linux-gnu --no-warn-unused-cli "${@:2}" >/dev/null
  DESTDIR=$work/root ninja -C "build-$1" install >/dev/null
  cp "$1"-*/debian/copyright "root/licenses/$1"
}
build fmtlib -DFMT_TEST=OFF -DFMT_DOC=OFF
build yaml-cpp -DYAML_CPP_BUILD_{TESTS,TOOLS}=OFF
build libzip -DBUILD_{TOOLS,REGRESS,EXAMPLES,DOC}=OFF -DZLIB_INCLUDE_DIR="$work/root/usr/include" \
  -DENABLE_{GNUTLS,MBEDTLS,OPENSSL,BZIP2,LZMA,ZSTD}=OFF -DZLIB_LIBRARY="$work/$libraries/libz.a"

for package in libzstd-dev zlib1g-dev libssl3 libxxhash-dev libhwy-dev nlohmann-json3-dev \
  libmsgpack-cxx-dev libcli11-dev libprotozero-dev; do
  cp "root/usr/share/doc/$package/copyright" "root/licenses/${package%-dev}"
done
rm -rf "$sysroot.partial"
mv root "$sysroot.partial"
mv "$sysroot.partial" "$sysroot"
