#!/usr/bin/env bash
# A task of the job array that `slurm/submit array` queues: reads one part of an archive.
# Arguments: FOLDER PARTS ARCHIVE [OPTION of coppice aggregate]...
#
#SBATCH --job-name=coppice-part
#SBATCH --output=coppice-%A_%a.out
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=2
#SBATCH --time=00:30:00

# Slurm runs a copy of this file, so $0 may not lead to its folder.
here=$0
[[ -f ${here%/*}/site.sh ]] ||
  here=$(scontrol show job "${SLURM_JOB_ID-}" | sed -n '/^ *Command=/{s///;s/\.sbatch.*//p;q}')
# shellcheck source=common.sh
source "${here%/*}/common.sh" || exit

need_job $# 3 "array PARTS ARCHIVE RESULT.h5 [OPTION]..."
set_up
write_result aggregate "$3" --part "$SLURM_ARRAY_TASK_ID/$2" -o "$1/$SLURM_ARRAY_TASK_ID.h5" "${@:4}"
# The merge waits for every part to succeed, so it learns of rejections in another way.
((status == 0)) || touch "$1/rejected"
