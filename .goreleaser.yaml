version: 2
project_name: kubectl-garage

builds:
  - main: ./cmd/kubectl-garage
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  # plugins/krew.yaml lists these names.
  - name_template: "{{ .ProjectName }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE]

checksum:
  name_template: checksums.txt

snapshot:
  # `make dist` sets VERSION, so a checkout needs no tag and no remote.
  version_template: '{{ trimprefix (envOrDefault "VERSION" "v0.0.0-dev") "v" }}'

release:
  # The workflow adds the krew manifest and then publishes.
  draft: true
  prerelease: auto
