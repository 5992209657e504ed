# shellcheck shell=bash
# Runs the command with NVIDIA's headers, stub library and PTX assembler at hand.

prefix=$(conda_env cuda-12.9 cuda-version=12.9 cuda-cudart-dev cuda-driver-dev cuda-nvcc-tools)
targets=("$prefix"/targets/*-linux)
export TIDEMARK_CUDA_INCLUDE=${targets[0]}/include
export TIDEMARK_CUDA_STUB=${targets[0]}/lib/stubs/libcuda.so
export TIDEMARK_PTXAS=$prefix/bin/ptxas
exec "$@"
