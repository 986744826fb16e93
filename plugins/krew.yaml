# The template of dist/garage.yaml. `make dist` fills in the words between @ signs.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: garage
spec:
  version: "@VERSION@"
  homepage: https://github.com/@REPOSITORY@
  shortDescription: Inspect and operate Garage S3 clusters
  description: |
    For Garage S3 stores run by garage-operator. Shows the true health of a
    cluster, root cause first, and turns each of the operator's runbooks into
    one checked command that resumes when it is run again.
  caveats: |
    For tab completion (kubectl 1.26 or later), run:
      kubectl garage completion install
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: https://github.com/@REPOSITORY@/releases/download/@VERSION@/kubectl-garage_linux_amd64.tar.gz
      sha256: "@SHA256@"
      bin: kubectl-garage
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: https://github.com/@REPOSITORY@/releases/download/@VERSION@/kubectl-garage_linux_arm64.tar.gz
      sha256: "@SHA256@"
      bin: kubectl-garage
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: https://github.com/@REPOSITORY@/releases/download/@VERSION@/kubectl-garage_darwin_amd64.tar.gz
      sha256: "@SHA256@"
      bin: kubectl-garage
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: https://github.com/@REPOSITORY@/releases/download/@VERSION@/kubectl-garage_darwin_arm64.tar.gz
      sha256: "@SHA256@"
      bin: kubectl-garage
    - selector:
        matchLabels: {os: windows, arch: amd64}
      uri: https://github.com/@REPOSITORY@/releases/download/@VERSION@/kubectl-garage_windows_amd64.zip
      sha256: "@SHA256@"
      bin: kubectl-garage.exe
    - selector:
        matchLabels: {os: windows, arch: arm64}
      uri: https://github.com/@REPOSITORY@/releases/download/@VERSION@/kubectl-garage_windows_arm64.zip
      sha256: "@SHA256@"
      bin: kubectl-garage.exe
