#!/usr/bin/env bash
# The cluster recipe on Slurm: the first two nodes train, and the third serves the responder.
# Submit it from a shared folder, with the environment active. Its arguments go to clarify-env train.
# Submitting it again resumes.
#SBATCH --job-name=clarify --nodes=3 --ntasks-per-node=1 --gpus-per-node=8 --exclusive --mem=0 --time=24:00:00
set -euo pipefail
export RAY_USAGE_STATS_ENABLED=0 VLLM_NO_USAGE_STATS=1 VLLM_SYSTEM_START_DATE=2026-01-01

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head=${nodes[0]}:6379
responder=http://${nodes[2]}:8001/v1
on() { srun --nodes=1 --ntasks=1 --overlap --nodelist="$1" "${@:2}"; }
await() {
    for _ in $(seq 120); do "$@" >/dev/null 2>&1 && return; sleep 15; done
    echo "Gave up on: $*" >&2
    return 1
}

# The serving node never joins Ray, which would hand out its GPUs.
on "${nodes[2]}" vllm serve openai/gpt-oss-120b --port 8001 --tensor-parallel-size 2 --data-parallel-size 4 \
    --max-model-len 40960 &
on "${nodes[0]}" ray start --head --port=6379 --include-dashboard=false --block &
await ray status --address="$head"
on "${nodes[1]}" ray start --address="$head" --block &
await clarify-env check --responder "$responder"

RAY_ADDRESS=$head clarify-env train cluster --set responders.0.model="$responder" --out runs/cluster "$@"
