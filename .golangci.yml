version: "2"

run:
  build-tags: [e2e, bench]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - predeclared
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        small-binary:
          deny:
            - {pkg: k8s.io/client-go/kubernetes$, desc: "the typed clientset is large: use the client in pkg/inspect"}
            - {pkg: k8s.io/kubectl, desc: it is large and slows start-up}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it is large and slows start-up}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
