#!/usr/bin/env bash
# usage: hack/krew-manifest.sh VERSION
# Writes dist/garage.yaml from plugins/krew.yaml and the checksums that goreleaser left in dist.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:?usage: hack/krew-manifest.sh VERSION}
repository=${GITHUB_REPOSITORY:-kubectl-garage/kubectl-garage}

# Each SHA256 belongs to the archive that the uri above it names.
manifest=$(awk -v version="$version" -v repository="$repository" '
  FILENAME == ARGV[1] { checksum[$2] = $1; next }
  /^#/ { next }
  { gsub(/@VERSION@/, version); gsub(/@REPOSITORY@/, repository) }
  $1 == "uri:" { archive = $2; sub(/.*\//, "", archive) }
  /@SHA256@/ {
    if (!(archive in checksum)) { print "dist/checksums.txt does not list " archive > "/dev/stderr"; exit 1 }
    sub(/@SHA256@/, checksum[archive])
  }
  { print }
' dist/checksums.txt plugins/krew.yaml)
printf '%s\n' "$manifest" >dist/garage.yaml
