#!/usr/bin/env bash
# Trains on 4 machines of 16 cores. Submit it again to resume, on any number of machines:
#   sbatch examples/myofullbody/train.slurm CLIPS
#SBATCH --job-name=motoric
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=24:00:00
#SBATCH --requeue
# Ten minutes before the time is up, the run finishes its update, saves and stops.
#SBATCH --signal=TERM@600

srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
  motoric train examples/myofullbody/residual.yaml --out runs/residual \
  --set clips="$1"
