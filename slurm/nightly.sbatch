#!/usr/bin/env bash
# One night: queues the next, adds the new profiles to RESULT.h5, analyses it into
# RESULT.tonight.h5, and writes RESULT.html if Python is there.
#
#   slurm/submit [SBATCH OPTION]... nightly ARCHIVE RESULT.h5 [OPTION of coppice run]...
#
# Ends with 4 after a regression, else with 3 if files were rejected; with 1 or 2 if it failed.
#
#SBATCH --job-name=coppice-nightly
#SBATCH --output=coppice-nightly-%j.out
#SBATCH --ntasks=2
#SBATCH --time=00:30:00

# Slurm runs a copy of this file, so $0 may not lead to its folder.
here=$0
[[ -f ${here%/*}/site.sh ]] ||
  here=$(scontrol show job "${SLURM_JOB_ID-}" | sed -n '/^ *Command=/{s///;s/\.sbatch.*//p;q}')
# shellcheck source=common.sh
source "${here%/*}/common.sh" || exit

readonly regression=4

# In a subshell, because the next job would inherit the variables of this one.
queue_next_night() (
  # Named after the result, so that a requeued job or a second start makes no second chain.
  name=coppice-nightly-$(realpath -m -- "$2" | cksum | cut -d ' ' -f 1)
  queued=$(squeue --noheader --user="$(id -u)" --states=PENDING --name="$name" --format=%i)
  if [[ -n $queued ]]; then
    say "the next night is queued already, as job $queued; to replace it, scancel it first"
    exit
  fi
  as_tonight=(--time="$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%l)")
  for pair in partition:JOB_PARTITION account:JOB_ACCOUNT qos:JOB_QOS nodes:JOB_NUM_NODES \
    ntasks:NTASKS cpus-per-task:CPUS_PER_TASK mem:MEM_PER_NODE mem-per-cpu:MEM_PER_CPU; do
    variable=SLURM_${pair#*:}
    [[ -z ${!variable-} ]] || as_tonight+=("--${pair%:*}=${!variable}")
  done
  night=("${sbatch_options[@]}" --parsable --job-name="$name" --begin="$night_starts"
    --dependency="afterany:$SLURM_JOB_ID" "$scripts/nightly.sbatch" "$@")
  for variable in "${!SLURM_@}"; do
    [[ $variable == SLURM_CONF* ]] || unset "$variable"
  done
  # Tonight's resources may clash with settings that have changed since.
  queued=$(sbatch "${as_tonight[@]}" "${night[@]}" || sbatch "${night[@]}") || exit
  say "the next night is job $queued, at $night_starts"
)

need_job $# 2 "nightly ARCHIVE RESULT.h5 [OPTION]..."
tonight=${2%.h5}.tonight.h5 report=${2%.h5}.html outcome=0

# Before all else: no failure, time limit or lost node can then end the chain.
if [[ $night_starts != never ]] && ! queue_next_night "$@"; then
  say "could not queue the next night; submit it again"
  outcome=$failed
fi
set_up

write_result aggregate "$1" -o "$2" --update "${update_options[@]}"
((outcome != 0)) || outcome=$status

# The analysis is derived from the result, so nothing is lost with the last one.
on_ranks run "${nightly_job:-$scripts/../jobs/nightly.toml}" "$2" -o "$tonight" --force "${@:3}"
((status == 0 || status == regression)) || exit "$status"

if ! "$coppice" report "$tonight" -o "$report"; then
  rm -f -- "$report" # An earlier night's would pass for tonight's.
  say "no report tonight"
fi

((status == 0)) || fail "$status" "something got slower: coppice table $tonight --name changepoints"
((outcome != some_rejected)) || say "some files were rejected: coppice table $2 --name rejected"
exit "$outcome"
