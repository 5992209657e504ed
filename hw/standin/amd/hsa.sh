# shellcheck shell=bash disable=SC2154
# Runs "$@" with the real ROCr library over the stand-in kernel driver.

# shellcheck source=hw/standin/amd/rocm.sh
source "$standin/amd/rocm.sh"

if [[ $rocm == 6.3 ]]; then
  use_runtime hsa libhsa-runtime64.so.1 rocr-runtime=6.3.3
else
  use_runtime hsa libhsa-runtime64.so.1
fi

HSA_TOOLS_LIB=$(build tool g++ -std=gnu++17)
export HSA_TOOLS_LIB TIDEMARK_HSA_INCLUDE=$headers TIDEMARK_DEVICE=hsa:0
run_on_standin "$@"
