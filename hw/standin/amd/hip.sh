# shellcheck shell=bash disable=SC2154
# Runs "$@" with the real HIP and ROCr libraries over the stand-in kernel driver.

# shellcheck source=hw/standin/amd/rocm.sh
source "$standin/amd/rocm.sh"

if [[ $rocm == 6.3 ]]; then
  use_runtime hip libamdhip64.so.6 hip-runtime-amd=6.3.3
else
  use_runtime hip "libamdhip64.so.5 libamd_comgr.so.2" 'libamdhip64-5=5.2.*' libamd-comgr2 libllvm15 libz3-4 libedit2 libxml2
fi

# conda-forge has HIP's libraries but not its headers.
TIDEMARK_HIP_INCLUDE=$(cached amd-hip-headers unpack_debs libamdhip64-dev)/usr/include
export TIDEMARK_HIP_INCLUDE TIDEMARK_DEVICE=hip:0
run_on_standin "$@"
