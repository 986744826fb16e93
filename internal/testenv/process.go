// Package testenv gives tests real servers on loopback: one Kubernetes API
// server per test binary, recorded states loaded into it, and Garage clusters.
// No operator runs, so a test plays its part by writing status.
package testenv

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// startTimeout is generous because test machines are often busy.
const startTimeout = 4 * time.Minute

// supervise runs its arguments until its standard input closes. That happens
// however the test binary ends, so no server outlives a panic or a kill.
const supervise = `
trap '' INT HUP
exec 3<&0
"$@" & server=$!
(read _ <&3; kill -9 $server) & watcher=$!
wait $server
kill -9 $watcher 2>/dev/null`

type process struct {
	name, log string
	lifeline  io.Closer
	ended     chan struct{}
}

// start runs a program found on PATH, with its output in dir/name.log.
func start(dir, name string, args ...string) (*process, error) {
	program, err := exec.LookPath(name)
	if err != nil {
		return nil, fmt.Errorf("the tests need %s on PATH: run them with `make test`, which installs it in .tools/bin", name)
	}
	p := &process{name: name, log: filepath.Join(dir, name+".log"), ended: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command("sh", append([]string{"-c", supervise, "sh", program}, args...)...)
	cmd.Stdout, cmd.Stderr = log, log
	// The fixed threshold stops Garage from keeping the buffers of its token hashing.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "MALLOC_MMAP_THRESHOLD_=131072"}
	if p.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the server is always killed, so its status says nothing
		close(p.ended)
	}()
	return p, nil
}

func (p *process) stop() {
	_ = p.lifeline.Close()
	<-p.ended
}

// await retries ready until it succeeds, and otherwise reports the end of the program's log.
func (p *process) await(ready func() error) error {
	deadline := time.After(startTimeout)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-p.ended:
			err = errors.New("it exited")
		case <-deadline:
		}
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s did not get ready: %w\n%s", p.name, err, log[max(0, len(log)-2000):])
	}
}

// tempDirUntilExit makes a folder that is removed once the test binary has ended.
func tempDirUntilExit() (string, error) {
	dir, err := os.MkdirTemp("", "testenv-")
	if err != nil {
		return "", err
	}
	janitor := exec.Command("sh", "-c", `trap '' INT HUP; read _; sleep 1; rm -rf "$0"`, dir)
	if _, err := janitor.StdinPipe(); err != nil {
		return "", err
	}
	if err := janitor.Start(); err != nil {
		return "", err
	}
	go func() { _ = janitor.Wait() }() // keeps the pipe from the garbage collector
	return dir, nil
}

// freeAddresses returns n distinct loopback addresses that nothing listens on.
func freeAddresses(n int) ([]string, error) {
	addresses := make([]string, n)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}
