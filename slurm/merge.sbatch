#!/usr/bin/env bash
# The job that `slurm/submit array` queues after the parts: merges them, and removes them.
# Arguments: FOLDER PARTS RESULT.h5 [OPTION of coppice aggregate]...
#
#SBATCH --job-name=coppice-merge
#SBATCH --output=coppice-%j.out
#SBATCH --ntasks=2
#SBATCH --time=00:30:00

# Slurm runs a copy of this file, so $0 may not lead to its folder.
here=$0
[[ -f ${here%/*}/site.sh ]] ||
  here=$(scontrol show job "${SLURM_JOB_ID-}" | sed -n '/^ *Command=/{s///;s/\.sbatch.*//p;q}')
# shellcheck source=common.sh
source "${here%/*}/common.sh" || exit

need_job $# 3 "array PARTS ARCHIVE RESULT.h5 [OPTION]..."
set_up
folder=$1 count=$2 result=$3
shift 3
parts=() options=()
for ((part = 1; part <= count; part++)); do
  parts+=("$folder/$part.h5")
done
# The user's --on-error is about profiles. A missing or damaged part must stop the merge.
while (($# > 0)); do
  case $1 in
    --on-error) shift ;;
    --on-error=*) ;;
    *) options+=("$1") ;;
  esac
  shift
done

write_result aggregate "${parts[@]}" -o "$result" --on-error fail "${options[@]}"
if [[ -e $folder/rejected ]]; then
  say "the result is written, without these files:"
  "$coppice" table "$result" --name rejected >&2
  status=$some_rejected
fi
rm -f -- "${parts[@]}" "$folder/rejected" "$folder"/.*.h5.*
rmdir -- "$folder"
exit "$status"
