//go:build bench

// Command peak runs a program and prints its peak memory. A child's figure starts from its
// parent's, so the benchmark, which is large, cannot ask for it directly.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

func main() {
	command := exec.Command(os.Args[1], os.Args[2:]...) //nolint:gosec // running it is the purpose
	_ = command.Run()                                   // the timed runs check how it ends
	fmt.Print(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}
