# Set-up that the scripts share. Sourcing this file moves to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CMAKE_GENERATOR=Ninja
# With relative paths, a checkout in another folder reuses this one's compiled objects.
export CCACHE_BASEDIR=$PWD

BUILD_PACKAGES=(
  ccache cmake g++ ninja-build libbenchmark-dev
  libboost-filesystem-dev libcli11-dev libcpuinfo-dev libflatbuffers-dev libfmt-dev libgmock-dev
  libgtest-dev libprotozero-dev libstb-dev libxxhash-dev nlohmann-json3-dev
  glslang-dev glslang-tools libvulkan-dev opencl-c-headers
)

announce() { printf '\n== %s\n' "$*"; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    announce "This system has no apt-get, so it must already have the likes of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  announce "Installing missing packages: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Makes .venv hold scripts/requirements.txt.
install_python_packages() {
  install_packages ca-certificates python3-dev python3-venv
  cmp -s scripts/requirements.txt .venv/requirements.txt && return
  announce "Installing Python packages into .venv"
  /usr/bin/python3 -m venv --clear .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
  cp scripts/requirements.txt .venv/
}

# Takes further options for CMake.
configure() {
  install_packages "${BUILD_PACKAGES[@]}"
  announce "Building in build/"
  cmake -S . -B build --log-level=WARNING -DTENON_WERROR="${TENON_WERROR:-OFF}" "$@"
}

# The same in build/aarch64, with a cross compiler. Only the kernels ask for full optimisation,
# so that CI has time to build it.
configure_aarch64() {
  dpkg --print-foreign-architectures | grep -qx arm64 || as_root dpkg --add-architecture arm64
  install_packages "${BUILD_PACKAGES[@]}" g++-aarch64-linux-gnu qemu-user \
    lib{fmt,gmock,gtest,stb}-dev:arm64 libstdc++6:arm64
  announce "Building in build/aarch64"
  cmake -S . -B build/aarch64 --log-level=ERROR --toolchain cmake/aarch64-linux-gnu.cmake \
    -DTENON_WERROR="${TENON_WERROR:-OFF}" -DCMAKE_CXX_FLAGS_RELEASE="-Og -DNDEBUG" \
    -DCMAKE_DISABLE_FIND_PACKAGE_{Python,VulkanHeaders}=ON
}

# Takes further options for `cmake --build`.
build() { cmake --build build --parallel "$(nproc)" "$@"; }

# The libraries, the command, the Python package and the tests.
build_everything() {
  install_python_packages
  configure -DTENON_BUILD_TESTS=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python"
  build
}
