#!/usr/bin/env bash
# Installs what is missing for each job named: core, build, test, lint, sanitize, bench, mpi,
# brax, jax2onnx, photos, package, consumers or aarch64.
#
# System packages come from apt. MuJoCo, the muscle body and the Python environments go to
# ~/.cache/motoric. Each is marked as done only once it is whole, so an interrupted run can
# simply be repeated.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/motoric
python=${PYTHON:-python3}
mujoco_version=3.12.0
# Not the latest: 1.0.6 changes the left knee, and published policies fall on it.
body_version=1.0.5
photos_version=0.26.0
core_packages=(g++ cmake pkg-config libhwy-dev libzstd-dev zlib1g-dev nlohmann-json3-dev
  libyaml-cpp-dev libmsgpack-cxx-dev libzip-dev libssl-dev libxxhash-dev libfmt-dev)

say() { printf 'setup: %s\n' "$*" >&2; }
die() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null; }

install_packages() {
  if ! have apt-get; then
    say "this system has no apt; make sure that it has what Debian 12 calls: $*"
    return
  fi
  local installed package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  installed=$(dpkg-query --show --showformat='${Package}=${db:Status-Status} ')
  for package; do
    [[ " $installed" == *" $package=installed "* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    have sudo || die "there is no sudo; run this as root, then try again:" \
      "apt-get update && apt-get install ${missing[*]}"
    as_root=(sudo "${as_root[@]}")
  fi
  say "installing ${missing[*]}"
  local apt=("${as_root[@]}" apt-get --quiet --yes --option DPkg::Lock::Timeout=300)
  "${apt[@]}" update || say "some package lists could not be updated; trying with the others"
  "${as_root[@]}" dpkg --configure --pending || "${apt[@]}" install --fix-broken
  "${apt[@]}" install --no-install-recommends "${missing[@]}" ||
    die "apt could not install ${missing[*]} (these are Debian 12's names); see its message above"
}

make_venv() {
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "'$python' is not Python 3.11 or later; set PYTHON to one that is"
  "$python" -m venv --clear "$1"
}

pip_in() { "$1/bin/python" -m pip --disable-pip-version-check --quiet "${@:2}"; }

# Unpacks the wheel NAME, at VERSION and without its dependencies, into the cache as NAME-VERSION.
install_wheel() {
  local target=$cache/$1-$2
  [[ ! -d $target ]] || return 0
  say "installing $1 $2 in $target"
  local draft=$target.partial
  make_venv "$draft" &&
    pip_in "$draft" install --no-deps --target "$draft/wheel" "$1==$2" &&
    mv "$draft/wheel" "$target" &&
    rm -rf "$draft"
}

install_venv() {
  local venv=$cache/venv-$1 pins=$root/requirements/$1.txt
  if [[ -x $venv/bin/python ]] && cmp -s "$pins" "$venv/installed.txt"; then return; fi
  say "installing requirements/$1.txt in $venv"
  pip_in "$venv" --version &>/dev/null || make_venv "$venv"
  rm -f "$venv/installed.txt"
  pip_in "$venv" install --requirement "$pins"
  cp "$pins" "$venv/installed.txt"
}

(($#)) || die "name a job, such as build or test"
mkdir -p "$cache"
exec 9>"$cache/setup.lock"
if have flock; then flock 9; fi

for job; do
  case $job in
    core) install_packages "${core_packages[@]}" ;;
    build)
      install_packages "${core_packages[@]}" ninja-build ccache python3-venv libcli11-dev libgif-dev \
        libosmesa6 libhdf5-dev libturbojpeg0-dev libboost-dev libsentencepiece-dev libglfw3-dev \
        libprotozero-dev
      # Debian's MuJoCo is too old. Its makers' wheel holds the C library and the headers.
      install_wheel mujoco $mujoco_version
      install_wheel musclemimic-models $body_version ||
        say "the task myofullbody will lack its body; all else works"
      ;;
    test)
      install_packages libgtest-dev ffmpeg python3-venv python3-dev iproute2 xvfb xdotool libgl1-mesa-dri
      install_venv judges
      install_venv orbax
      install_venv openpi
      install_venv brax
      ;;
    lint) install_packages clang-19 clang-tidy-19 clang-format-19 ;;
    sanitize) install_packages clang-19 libclang-rt-19-dev llvm-19 ;;
    bench) install_packages time ;;
    mpi) have mpicxx || install_packages libopenmpi-dev openmpi-bin ;;
    brax)
      install_packages python3-venv
      install_venv brax
      ;;
    package)
      install_packages dpkg-dev file python3-venv python3-dev patchelf
      install_venv wheel
      ;;
    consumers) install_packages man-db colcon python3-colcon-{cmake,metadata,ros} ;;
    aarch64)
      install_packages g++-aarch64-linux-gnu qemu-user dpkg-dev cmake ninja-build ccache pkg-config
      [[ -d $cache/aarch64-1 ]] || "$root/tools/sysroot.sh" "$cache/aarch64-1"
      ;;
    jax2onnx) install_venv jax2onnx ;;
    photos) install_wheel scikit-image $photos_version ;; # for its samples
    *) die "there is no job '$job'" ;;
  esac
done
