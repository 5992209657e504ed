# shellcheck shell=bash disable=SC2154 # run sets $standin
# Runs "$@" with Intel's own driver, which describes a GPU that is not there and executes nothing.
#
# The driver needs the C library that it was built with, so a program has to start through that
# library's dynamic linker. "go test" and "go run" are told to do so; any other command is
# started that way itself.

# shellcheck source=hw/standin/l0/sid.sh
source "$standin/l0/sid.sh"

[[ $(uname -m) == x86_64 ]] || die "Debian builds Intel's driver for x86_64 only"
sid=$(sid_prefix)
libraries=$sid/usr/lib/x86_64-linux-gnu
linker=("$libraries/ld-linux-x86-64.so.2" --library-path "$libraries")

export NEOReadDebugKeys=1 SetCommandStreamReceiver=5 UseAubStream=0 EnableLocalMemory=0
export ProductFamilyOverride=pvc HardwareInfoOverride=2x4x5
export ZE_ENABLE_ALT_DRIVERS=$libraries/libze_intel_gpu.so.1
export ZE_ENABLE_VALIDATION_LAYER=${ZE_ENABLE_VALIDATION_LAYER:-1} ZE_ENABLE_PARAMETER_VALIDATION=1
export TIDEMARK_L0_INCLUDE=$sid/usr/include TIDEMARK_L0_NO_DEVICE=1 TIDEMARK_DEVICE=l0:0

if [[ $1 == go && ${2:-} =~ ^(test|run)$ ]]; then
  exec go "$2" -exec "$(printf "'%s' " "${linker[@]}")" "${@:3}"
fi
need "$1" "as the command to run"
exec "${linker[@]}" "$(command -v "$1")" "${@:2}"
