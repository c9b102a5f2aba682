#!/usr/bin/env bash
# Aggregates an archive of profiles as one batch job:
#
#   sbatch slurm/aggregate.sbatch ARCHIVE RESULT.h5 [OPTION of coppice aggregate]...
#
# Options to sbatch override the lines below, as in
#
#   sbatch --nodes=4 --ntasks=16 --cpus-per-task=8 slurm/aggregate.sbatch ARCHIVE RESULT.h5
#
# The job ends with coppice's exit status. It reads these variables of the environment:
#   COPPICE           the program; by default build/bin/coppice of this checkout, else from PATH
#   COPPICE_LAUNCHER  how to start the ranks, such as "srun --mpi=pmi2"; by default chosen below
#
#SBATCH --job-name=coppice
#SBATCH --output=coppice-%j.out
#SBATCH --ntasks=2
#SBATCH --time=00:30:00
set -euo pipefail

fail() {
  echo "aggregate.sbatch: $2" >&2
  exit "$1"
}

find_program() {
  # Slurm runs a copy of this file, so $0 does not lead to the checkout.
  local script
  script=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=\(.*\.sbatch\).*/\1/p')
  command -v "$(dirname "$script")/../build/bin/coppice" || command -v coppice
}

# srun places ranks best, but Open MPI starts under it only through PMIx. Any MPI starts under
# its own mpirun, where a rank must not be tied to one core.
choose_launcher() {
  if [[ $(mpirun --version 2>&1) == *"Open MPI"* && $(srun --mpi=list 2>&1) == *pmix* ]]; then
    echo "srun --mpi=pmix"
  elif command -v mpirun >/dev/null; then
    echo "mpirun --bind-to none"
  else
    echo "srun"
  fi
}

[[ -n ${SLURM_JOB_ID-} && $# -ge 2 ]] ||
  fail 2 "usage: sbatch slurm/aggregate.sbatch ARCHIVE RESULT.h5 [OPTION]..."
program=${COPPICE:-$(find_program)} ||
  fail 1 "cannot find coppice; build it, put it on PATH or name it in COPPICE"
read -ra launcher <<<"${COPPICE_LAUNCHER:-$(choose_launcher)}"

# srun does not inherit --cpus-per-task from sbatch in all versions.
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
# Ends the job a minute after its first rank has gone: one that dies before MPI starts leaves the
# others waiting. --kill-on-bad-exit would also kill ranks that are about to report status 3.
export SLURM_WAIT=60

exec "${launcher[@]}" "$program" aggregate "$1" -o "$2" "${@:3}"
