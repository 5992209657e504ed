# shellcheck shell=bash disable=SC2154
# What hsa.sh and hip.sh share: fetching ROCm, and putting the stand-in under it.
# docs/amd.md lists the settings.

amd=$standin/amd
# shellcheck source=hw/standin/amd/topology.sh
source "$amd/topology.sh"

rocm=${TIDEMARK_AMD_ROCM:-6.3}
[[ $rocm == 5.2 || $rocm == 6.3 ]] || die "TIDEMARK_AMD_ROCM must be 5.2 or 6.3, not $rocm"

# unpack_debs PACKAGE... DIR: unpacks Debian 12's packages without installing them.
unpack_debs() {
  local dir=${!#} deb
  need apt-get "to fetch ${*:1:$#-1} from Debian 12"
  mkdir -p "$dir"
  (cd "$dir" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "${@:1:$#-1}") ||
    die "these are Debian 12's packages; has apt-get update run?"
  for deb in "$dir"/*.deb; do
    dpkg-deb --extract "$deb" "$dir" && rm "$deb" || return
  done
}

# link_libraries FROM LIBRARIES DIR: links LIBRARIES, and what they need of FROM, into DIR.
# FROM itself on LD_LIBRARY_PATH would also replace libraries of the shell and the compiler.
link_libraries() {
  local library name path
  mkdir -p "$3"
  for library in $2; do
    ln -sf "$1/$library" "$3" || return
    while read -r name _ path _; do
      [[ $path != not ]] || die "$library needs $name, which is missing"
      if [[ $path == "$1"/* ]]; then ln -sf "$path" "$3/$name"; fi
    done < <(LD_LIBRARY_PATH=$1 ldd "$1/$library")
  done
}

# use_runtime KIND LIBRARIES PACKAGE...: fetches the packages that hold LIBRARIES, and puts those on the path.
use_runtime() {
  local prefix from
  if [[ $rocm == 6.3 ]]; then
    prefix=$(conda_env "amd-$1-$rocm" "${@:3}")
    from=$prefix/lib
  else
    prefix=$(cached "amd-$1-$rocm" unpack_debs "${@:3}" 'libhsa-runtime64-1=5.2.*' 'libhsa-runtime-dev=5.2.*' \
      libhsakmt1 libdrm2 libdrm-amdgpu1 libdrm-dev libelf1 libnuma1)/usr
    from=$prefix/lib/$(uname -m)-linux-gnu
  fi
  headers=$prefix/include
  libraries=$(cached "amd-$1-$rocm-lib" link_libraries "$from" "$2")
  export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# build NAME COMPILER STANDARD: prints the path of a library made from the sources in the directory NAME.
build() {
  local sum dir
  sum=$({ echo "$headers" && cat "$amd/$1"/* "$amd/rocm.sh"; } | cksum)
  dir=$(cached "amd-$1-${sum%% *}" compile "$@") || exit
  echo "$dir/libtidemark-amd-$1.so"
}

# compile NAME COMPILER STANDARD DIR
compile() {
  need "$2" "to build the stand-in"
  mkdir -p "$4" && ln -s "$headers/libdrm" "$4/drm" &&
    "$2" "$3" -D_GNU_SOURCE -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter -fno-strict-aliasing \
      -shared -fPIC -fvisibility=hidden -isystem "$4" -isystem "$headers" -isystem "$headers/libdrm" \
      -Wl,-soname,"libtidemark-amd-$1.so" -o "$4/libtidemark-amd-$1.so" "$amd/$1"/*.c*
}

# run_on_standin COMMAND...
run_on_standin() {
  local doorbell=${TIDEMARK_AMD_DOORBELL:-direct} driver sum
  export TIDEMARK_AMD_ISA=${TIDEMARK_AMD_ISA:-gfx90a} TIDEMARK_AMD_ROCM=$rocm TIDEMARK_AMD_TOPOLOGY
  sum=$({ echo "$TIDEMARK_AMD_ISA $doorbell" && getconf _NPROCESSORS_ONLN && cat "$amd/topology.sh"; } | cksum)
  TIDEMARK_AMD_TOPOLOGY=$(cached "amd-topology-${sum%% *}" write_topology "$TIDEMARK_AMD_ISA" "$doorbell")
  driver=$(build driver gcc -std=gnu11)
  # The stand-in has no copy engine, so ROCr copies with kernels.
  HSA_ENABLE_SDMA=0 LD_PRELOAD=$driver${LD_PRELOAD:+:$LD_PRELOAD} exec "$@"
}
