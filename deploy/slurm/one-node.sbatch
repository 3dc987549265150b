#!/bin/bash
# One run on one node, with no port open: sbatch one-node.sbatch JOB RUN [OPTION...]
#SBATCH --job-name=bigkpca
#SBATCH --nodes=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
set -u

# Shortly before the time limit, go back into the queue. Slurm then sends SIGTERM, as it does on preemption.
trap 'scontrol requeue "$SLURM_JOB_ID"' USR1
trap 'kill -TERM "$driver" 2>/dev/null' TERM

bigkpca run "${1:?Give the job}" --out "${2:?Give the run}" --workers "$SLURM_CPUS_PER_TASK" "${@:3}" &
driver=$!
# A trapped signal ends `wait` early.
while kill -0 "$driver" 2>/dev/null; do wait "$driver"; done
wait "$driver"
