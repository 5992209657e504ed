# shellcheck shell=bash disable=SC2154 # run sets $standin
# Runs "$@" with Intel's loader and its parameter validation over the stand-in driver.
#
# TIDEMARK_L0_DRIVERS chooses what the stand-in poses as; driver/pose.c has the syntax.

# shellcheck source=hw/standin/l0/sid.sh
source "$standin/l0/sid.sh"

build_driver() {
  need gcc "to build the stand-in Level Zero driver"
  mkdir -p "$1/serial"
  local compile=(gcc -std=gnu11 -O2 -g -Wall -Wextra -Wno-unused-parameter -D_GNU_SOURCE -shared -fPIC -pthread)
  "${compile[@]}" -isystem "$TIDEMARK_L0_INCLUDE" -fvisibility=hidden -Wl,-z,nodelete \
    -o "$1/libze_standin.so" "$standin"/l0/driver/*.c || return
  sed -n 's/^\(ze[A-Za-z]*\)(.*/FORWARD(\1)/p' "$TIDEMARK_L0_INCLUDE/level_zero/ze_api.h" >"$1/functions.h"
  "${compile[@]}" -O0 -g0 -I "$1" -o "$1/serial/libze_loader.so.1" "$standin/l0/serial/loader.c"
}

sid=$(sid_prefix)
export TIDEMARK_L0_INCLUDE=$sid/usr/include
loader=$(conda_env l0-loader level-zero=1.33.1)
sources=$(cat "$standin"/l0/{driver,serial}/* "$standin/l0/l0.sh" | sha256sum)
driver=$(cached "l0-driver-${sources:0:16}" build_driver)

export LD_LIBRARY_PATH=$loader/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export ZE_ENABLE_ALT_DRIVERS=$driver/libze_standin.so
export ZE_ENABLE_VALIDATION_LAYER=${ZE_ENABLE_VALIDATION_LAYER:-1} ZE_ENABLE_PARAMETER_VALIDATION=1
export TIDEMARK_L0_STANDIN=$ZE_ENABLE_ALT_DRIVERS
export TIDEMARK_L0_LOADER=$loader/lib/libze_loader.so.1 TIDEMARK_L0_SERIAL=$driver/serial
export TIDEMARK_L0_DRIVERS=${TIDEMARK_L0_DRIVERS:-core:36+64,zex:32,pool:36,none:32,legacy:36}
export TIDEMARK_DEVICE=${TIDEMARK_DEVICE:-l0:0}
exec "$@"
