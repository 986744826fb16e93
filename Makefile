SHELL := /usr/bin/env bash
export PATH := $(CURDIR)/.tools/bin:$(PATH)
export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.1.0-dev)
BUILD = -trimpath -ldflags '-s -w -X main.version=$(VERSION)' ./cmd/kubectl-garage
SERVERS := etcd kube-apiserver kubectl garage
# It must be built with a Go at least as new as the code's.
LINTER := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

.PHONY: build install tools test e2e lint docs bench dist help

build: ## Build bin/kubectl-garage
	go build -o bin/ $(BUILD)

install: ## Install kubectl-garage in Go's bin folder
	go install $(BUILD)

tools: ## Install every missing development program in .tools
	@hack/tools.sh $(SERVERS) goreleaser

test: ## Run the tests against a local API server and Garage
	@hack/tools.sh $(SERVERS)
	go test -trimpath -count=1 -parallel 8 -timeout 45m $(TESTFLAGS) ./...

e2e: ## Run the procedures on the disposable cluster that KUBECONFIG names
	@test -n "$$KUBECONFIG" || { echo 'make e2e changes a cluster: set KUBECONFIG to a disposable one that runs garage-operator' >&2; exit 2; }
	@hack/tools.sh kubectl
	go test -trimpath -tags e2e -count=1 -timeout 2h -v $(TESTFLAGS) ./e2e/...

lint: ## Check formatting, types and lint rules, tests included
	@unformatted=$$(gofmt -l */) && test -z "$$unformatted" || { echo "run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet -trimpath -tags e2e,bench ./...
	GOFLAGS="$$GOFLAGS -trimpath" $(LINTER) run

docs: ## Generate the reference pages in docs
	go run -trimpath ./internal/gendocs
	go test -trimpath ./pkg/check ./pkg/annotate -run 'FindingsPage|ManualLists' -update

bench: ## Time the commands beside the kubectl commands they replace
	@hack/tools.sh $(SERVERS)
	go test -trimpath -tags bench -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./bench

dist: ## Build the release archives and the krew manifest in dist, publishing nothing
	@hack/tools.sh goreleaser
	VERSION=$(VERSION) goreleaser release --snapshot --clean --timeout 2h $(DISTFLAGS)
	hack/krew-manifest.sh $(VERSION)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "%-8s %s\n", $$1, $$2 }' Makefile
