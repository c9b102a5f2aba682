# shellcheck shell=bash
# Sourced by the other scripts: stops them at the first failure and moves to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where scripts/setup puts the tools that the system does not package.
tools=$PWD/.cache/tools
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

# configure PRESET [CMAKE OPTION]...
configure() { cmake --log-level=WARNING --preset "$@" >/dev/null; }

# Lets Open MPI 4 and 5 run as root, and with more ranks than cores. Other MPIs need no leave.
allow_local_mpi() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1
  export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}
