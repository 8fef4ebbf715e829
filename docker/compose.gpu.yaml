# Gives the daemons this machine's NVIDIA GPUs. It is apart because Docker starts no container that asks for a GPU on a
# machine with none:  docker compose -f compose.yaml -f compose.gpu.yaml up
x-gpus: &gpus
  deploy:
    resources:
      reservations:
        devices:
          - { driver: nvidia, count: all, capabilities: [gpu, compute, graphics, utility] }

services:
  isoforge: *gpus
  api: *gpus
  worker: *gpus
