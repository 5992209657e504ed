# shellcheck shell=bash
# Fetches and builds what the stand-ins need, once, into a cache outside the checkout.

cache=${TIDEMARK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tidemark}

die() {
  echo "standin: $*" >&2
  exit 2
}

# need PROGRAM WHY
need() {
  command -v "$1" >/dev/null || die "$1 is missing; it is needed $2"
}

# cached NAME COMMAND...: prints the directory NAME of the cache. On first use
# COMMAND fills it, with the directory as its last argument.
cached() {
  local dir=$cache/$1
  shift
  mkdir -p "$cache"
  (
    flock 9
    [[ -e $dir.ready ]] && exit
    rm -rf "$dir"
    "$@" "$dir" >&2 || die "could not prepare $dir"
    touch "$dir.ready"
  ) 9>"$dir.lock" || exit
  echo "$dir"
}

# conda_env NAME PACKAGE...: prints a prefix that holds conda-forge's packages.
conda_env() {
  cached "$1" conda_create "${@:2}"
}

conda_create() {
  need micromamba "to fetch ${*:1:$#-1} from conda-forge"
  micromamba create --yes --quiet --channel conda-forge "${@:1:$#-1}" --prefix "${!#}"
}
