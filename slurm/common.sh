# shellcheck shell=bash
# Sourced by the other scripts: reads the site's settings, and finds and starts coppice.
set -euo pipefail
scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$scripts/site.sh"
# shellcheck source=/dev/null
[[ -z ${COPPICE_SITE-} ]] || source "$COPPICE_SITE"

readonly failed=1 wrong_usage=2 some_rejected=3

say() { echo "coppice job: $*" >&2; }
fail() {
  say "$2"
  exit "$1"
}

# need_job ARGUMENTS LEAST USAGE
need_job() { [[ -n ${SLURM_JOB_ID-} && $1 -ge $2 ]] || fail $wrong_usage "usage: slurm/submit $3"; }

# srun places ranks best, but Open MPI starts under it only through PMIx, which Slurm may list
# and yet fail to load. Any MPI starts under its own mpirun, where a rank must not be tied to one core.
choose_launcher() {
  if [[ $(mpirun --version 2>&1) == *"Open MPI"* ]] && srun --mpi=pmix true </dev/null &>/dev/null; then
    echo "srun --mpi=pmix"
  elif command -v mpirun >/dev/null; then
    echo "mpirun --bind-to none"
  else
    echo "srun"
  fi
}

find_coppice() {
  command -v "$scripts/../build/bin/coppice" || command -v "$scripts/../../../bin/coppice" ||
    command -v coppice
}

# A checkout that scripts/setup has given a conda environment needs that one's mpirun and Python.
enter_environment() {
  local environment=$scripts/../.cache/conda
  [[ ! $coppice -ef $scripts/../build/bin/coppice || ! -f $environment/environment.yml ]] ||
    PATH=$environment/bin:$PATH
}

set_up() {
  prepare
  coppice=${coppice:-$(find_coppice)} ||
    fail $failed "cannot find coppice; build it, put it on PATH or name it in slurm/site.sh"
  enter_environment
  read -ra launch <<<"${launcher:-$(choose_launcher)}"
  # srun does not inherit --cpus-per-task from sbatch in all versions.
  export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
  # Ends a step a minute after its first rank has gone: one that dies before MPI starts leaves the
  # others waiting. --kill-on-bad-exit would also kill ranks that are about to report status 3.
  export SLURM_WAIT=60
}

# Runs coppice on the job's ranks, and leaves its exit status in `status`.
on_ranks() {
  status=0
  "${launch[@]}" "$coppice" "$@" || status=$?
}

# As on_ranks, but ends the job unless a result was written.
write_result() {
  on_ranks "$@"
  ((status == 0 || status == some_rejected)) || exit "$status"
}
