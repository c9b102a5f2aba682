#!/usr/bin/env bash
# Aggregates an archive of profiles as one job, which ends with coppice's exit status:
#
#   slurm/submit [SBATCH OPTION]... aggregate ARCHIVE RESULT.h5 [OPTION of coppice aggregate]...
#   sbatch [SBATCH OPTION]... slurm/aggregate.sbatch ARCHIVE RESULT.h5 [OPTION]...
#
#SBATCH --job-name=coppice
#SBATCH --output=coppice-%j.out
#SBATCH --ntasks=2
#SBATCH --time=00:30:00

# Slurm runs a copy of this file, so $0 may not lead to its folder.
here=$0
[[ -f ${here%/*}/site.sh ]] ||
  here=$(scontrol show job "${SLURM_JOB_ID-}" | sed -n '/^ *Command=/{s///;s/\.sbatch.*//p;q}')
# shellcheck source=common.sh
source "${here%/*}/common.sh" || exit

need_job $# 2 "aggregate ARCHIVE RESULT.h5 [OPTION]..."
set_up
on_ranks aggregate "$1" -o "$2" "${@:3}"
exit "$status"
