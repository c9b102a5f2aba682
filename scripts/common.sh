# shellcheck shell=bash
# Sourced by the other scripts: stops them at the first failure and moves to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where scripts/setup puts the tools that the system does not package, and the conda environment.
tools=$PWD/.cache/tools
environment=$PWD/.cache/conda
PATH=$PATH:$tools/bin

have() { command -v "$1" >/dev/null; }
say() { printf '%s: %s\n' "$0" "$*" >&2; }
die() {
  say "$@"
  exit 1
}

if have ccache; then
  export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
  export CCACHE_BASEDIR=${CCACHE_BASEDIR-$PWD}
fi

# clang_tool NAME prints the program to run. Version 16 is preferred, as versions format
# differently; earlier ones cannot parse the code.
clang_tool() {
  local tool
  for tool in "$1-16" "$1" "$1"-{17..30}; do
    if have "$tool" && [[ $("$tool" --version) =~ version\ ([0-9]+) ]] &&
      ((BASH_REMATCH[1] >= 16)); then
      echo "$tool"
      return
    fi
  done
  say "$1 16 or later is needed"
  return 1
}

# set_up SET... runs scripts/setup, and enters the conda environment if there is one.
set_up() {
  scripts/setup "$@"
  [[ -f $environment/environment.yml ]] || return 0
  export PATH=$environment/bin:$PATH CMAKE_PREFIX_PATH=$environment
  # Modules and other environments set these, and their libraries do not fit this one's.
  unset CC CXX CPATH LD_LIBRARY_PATH LIBRARY_PATH PKG_CONFIG_PATH PYTHONHOME PYTHONPATH
}

# configure PRESET [CMAKE OPTION]...
configure() {
  cmake --log-level=WARNING --preset "$@" >/dev/null ||
    die "cannot configure the build; docs/install.md lists what it needs, and three ways to get it"
}

# configure_sanitize [CMAKE OPTION]... chooses clang, which brings libFuzzer.
configure_sanitize() {
  local compiler
  compiler=$(clang_tool clang)
  configure sanitize -DCMAKE_C_COMPILER="$compiler" -DCMAKE_CXX_COMPILER="${compiler/clang/clang++}" "$@"
}

# Lets Open MPI 4 and 5 run as root, and with more ranks than cores. Other MPIs need no leave.
allow_local_mpi() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1
  export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}
