#!/usr/bin/env bash
# usage: hack/tools.sh PROGRAM...
# Links each program that is not on PATH into .tools/bin, installing it from conda-forge.
set -euo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
PATH=$tools/bin:$PATH

package_of() {
  case $1 in
  etcd) echo 'etcd>=3.4.16' ;;
  kube-apiserver) echo 'kubernetes-server=1.34' ;;
  kubectl) echo 'kubernetes-client=1.34' ;;
  garage) echo 'garage=2.2' ;;
  goreleaser) echo 'goreleaser=2.11' ;;
  *) echo "$0: no package is known for $1" >&2 && return 2 ;;
  esac
}

missing=() packages=()
for program; do
  if ! command -v "$program" >/dev/null; then
    missing+=("$program")
    packages+=("$(package_of "$program")")
  fi
done
((${#missing[@]})) || exit 0

if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
  cat >&2 <<EOT
Not on PATH: ${missing[*]}
Install micromamba, mamba or conda and run this again to get them in .tools,
or put them on PATH yourself. CONTRIBUTING.md says where each comes from.
EOT
  exit 1
fi

# Each run gets a prefix of its own, so a failed one breaks nothing that worked.
mkdir -p "$tools/bin"
prefix=$tools/env-$(IFS=+ && echo "${missing[*]}")
rm -rf "$prefix"
echo "Installing ${missing[*]} in $tools" >&2
"$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
for program in "${missing[@]}"; do
  ln -sf "../${prefix##*/}/bin/$program" "$tools/bin/"
done
