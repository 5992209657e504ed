# shellcheck shell=bash
# Unpacks Level Zero's headers and Intel's driver from Debian unstable, through private apt lists.
# Nothing is installed. Unstable moves, so no version is pinned.

# sid_prefix: prints the directory that holds the unpacked packages.
sid_prefix() {
  cached l0-sid sid_unpack
}

sid_unpack() {
  local dir=$1 keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror deb
  need apt-get "to fetch the Level Zero headers from Debian"
  need dpkg-deb "to unpack the Level Zero headers"
  [[ -r $keyring ]] || die "$keyring is missing; install debian-archive-keyring"
  mirror=${TIDEMARK_DEBIAN_MIRROR:-$(debian_mirror)}
  [[ -n $mirror ]] || die "apt knows no Debian mirror; name one in TIDEMARK_DEBIAN_MIRROR"

  mkdir -p "$dir"/apt/{lists,archives}/partial
  echo "deb [signed-by=$keyring target=Packages] $mirror sid main" >"$dir/apt/sources.list"
  local apt=(apt-get -qq -o "APT::Sandbox::User=$(id -un)" -o APT::Update::Error-Mode=any -o Acquire::Retries=3
    -o "Dir::Etc::SourceList=$dir/apt/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$dir/apt"
    -o "Dir::State::Lists=$dir/apt/lists" -o Dir::State::status=/dev/null)
  "${apt[@]}" update || return
  (cd "$dir/apt" && "${apt[@]}" download libze-dev libze1 libze-intel-gpu1 libigdgmm12 libc6 libgcc-s1 libstdc++6) || return
  for deb in "$dir"/apt/*.deb; do
    dpkg-deb --extract "$deb" "$dir" || return
  done
  rm -r "$dir/apt"
}

# debian_mirror: prints the first of this machine's apt sources that carries a Debian release.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands these
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(COMPONENT)' |
    awk '!found && $1 ~ /\/debian\/?$/ && $2 == "main" { print $1; found = 1 }'
}
