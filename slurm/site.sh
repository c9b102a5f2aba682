# shellcheck shell=bash disable=SC2034
# The settings of your site; the other scripts need no edits. It works as it is. To keep your
# settings outside this folder, put the lines that differ into a file and name it in COPPICE_SITE.

# For every job that slurm/submit queues, and for each next night. Such as:
#   sbatch_options=(--account=perf --partition=batch --ntasks=8 --mem-per-cpu=2G --time=1:00:00)
sbatch_options=()

# Runs in each job before coppice does. Such as: module load openmpi hdf5
prepare() { :; }

# The program. If empty: that of this checkout or installation, else the one on PATH.
coppice=${COPPICE-}

# How to start the ranks, such as "srun --mpi=pmi2". If empty: "srun --mpi=pmix" for Open MPI where
# Slurm's PMIx works, else "mpirun --bind-to none", else "srun".
launcher=${COPPICE_LAUNCHER-}

# How many tasks of a job array may run at once.
parts_at_once=16

# When the next night starts, as for sbatch --begin; "never" under scrontab.
night_starts=${COPPICE_NIGHT_STARTS:-02:00}

# More options for the night's `coppice aggregate --update`, such as: update_options=(--compress)
update_options=()

# The night's analysis. If empty: jobs/nightly.toml.
nightly_job=
