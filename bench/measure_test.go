//go:build bench

// Package bench times whole processes beside the kubectl commands they replace. Run it with make bench.
package bench

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
)

// cost is what a run of commands took: their times added up, and the largest one's memory.
type cost struct {
	// What time has beyond cpu was spent waiting for a server.
	time, cpu time.Duration
	memory    int64
}

// shell runs command lines as a user with one kubeconfig would, with kubectl's discovery cache warm.
type shell struct {
	home, kubeconfig string
	// rounds is the fewest runs that a median is taken of.
	rounds int
}

func (s shell) command(words []string) *exec.Cmd {
	command := exec.Command(words[0], words[1:]...)
	command.Env = append(os.Environ(), "HOME="+s.home, "KUBECONFIG="+s.kubeconfig)
	return command
}

func (s shell) words(line string) []string {
	out := filepath.Join(s.home, "out")
	_ = os.Remove(out) // an archive is never written over
	return strings.Fields(strings.ReplaceAll(line, "$OUT", out))
}

// elapsed runs each line as a process. A finding or a refusal is an answer; an error has measured nothing.
func (s shell) elapsed(b *testing.B, lines []string) (total cost) {
	for _, line := range lines {
		var stderr bytes.Buffer
		command := s.command(s.words(line))
		command.Stderr = &stderr
		started := time.Now()
		err := command.Run()
		total.time += time.Since(started)
		ours := strings.HasPrefix(line, "kubectl-garage ") || strings.HasPrefix(line, "kubectl garage ")
		if code := command.ProcessState.ExitCode(); err != nil && (!ours || (code != 1 && code != 3)) {
			b.Fatalf("%s: %v\n%s", line, err, &stderr)
		}
		total.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	return total
}

// peak is the memory of the largest of the lines' processes, in KiB on Linux.
func (s shell) peak(b *testing.B, lines []string) (most int64) {
	for _, line := range lines {
		out, err := s.command(append([]string{"peak"}, s.words(line)...)).Output()
		testenv.Must(b, err)
		memory, err := strconv.ParseInt(string(out), 10, 64)
		testenv.Must(b, err)
		most = max(most, memory)
	}
	return most
}

// medians warms each contender up, and then runs them in turn, so that noise falls on all alike.
func (s shell) medians(b *testing.B, contenders ...[]string) []cost {
	costs, samples := make([]cost, len(contenders)), make([][]cost, len(contenders))
	for i, lines := range contenders {
		costs[i].memory = s.peak(b, lines)
	}
	for started := time.Now(); len(samples[0]) < s.rounds || time.Since(started) < time.Second; {
		for i, lines := range contenders {
			samples[i] = append(samples[i], s.elapsed(b, lines))
		}
	}
	for i, runs := range samples {
		slices.SortFunc(runs, func(a, b cost) int { return cmp.Compare(a.time, b.time) })
		costs[i].time, costs[i].cpu = runs[len(runs)/2].time, runs[len(runs)/2].cpu
	}
	return costs
}

// compare reports a command, run directly and through kubectl, beside what it replaces.
func (s shell) compare(b *testing.B, command string, replaces []string) {
	costs := s.medians(b, []string{"kubectl-garage " + command}, []string{"kubectl garage " + command}, replaces)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(costs[0].time), "ms")
	b.ReportMetric(milliseconds(costs[0].cpu), "ms-of-cpu")
	b.ReportMetric(milliseconds(costs[1].time), "ms-through-kubectl")
	b.ReportMetric(float64(costs[0].memory>>10), "MiB")
	if len(replaces) > 0 {
		b.ReportMetric(milliseconds(costs[2].time), "ms-replaced")
		b.ReportMetric(float64(costs[0].time)/float64(costs[2].time), "time-ratio")
		b.ReportMetric(float64(costs[0].memory)/float64(costs[2].memory), "memory-ratio")
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// build compiles a program as the release does, into a folder on PATH, and returns its size.
func build(b *testing.B, dir, name, source string) int64 {
	path := filepath.Join(dir, name)
	if out, err := exec.Command("go", "build", "-tags=bench", "-trimpath", "-ldflags=-s -w", "-o", path, testenv.Root(source)).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	info, err := os.Stat(path)
	testenv.Must(b, err)
	return info.Size()
}

// with returns the same shell with an edited kubeconfig.
func (s shell) with(b *testing.B, edit func(*clientcmdapi.Config)) shell {
	config, err := clientcmd.LoadFromFile(s.kubeconfig)
	testenv.Must(b, err)
	edit(config)
	s.kubeconfig = filepath.Join(b.TempDir(), "kubeconfig")
	testenv.Must(b, clientcmd.WriteToFile(*config, s.kubeconfig))
	return s
}

func (s shell) in(b *testing.B, namespace string) shell {
	return s.with(b, func(config *clientcmdapi.Config) { config.Contexts[config.CurrentContext].Namespace = namespace })
}

// far returns the same shell with a round trip added to every connection.
func (s shell) far(b *testing.B, roundTrip time.Duration) shell {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	var server string
	s.rounds = 1 // the waiting is the same each time
	s = s.with(b, func(config *clientcmdapi.Config) {
		for _, cluster := range config.Clusters {
			server, cluster.Server = strings.TrimPrefix(cluster.Server, "https://"), "https://"+listener.Addr().String()
		}
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go func() {
				time.Sleep(roundTrip) // TCP's own handshake
				if remote, err := net.Dial("tcp", server); err == nil {
					go delay(near, remote, roundTrip/2)
					delay(remote, near, roundTrip/2)
				}
			}()
		}
	}()
	return s
}

// delay copies one direction of a connection, late but at full rate.
func delay(to io.WriteCloser, from io.Reader, by time.Duration) {
	type packet struct {
		due  time.Time
		data []byte
	}
	packets := make(chan packet, 4096)
	go func() {
		defer close(packets)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if packets <- (packet{time.Now().Add(by), bytes.Clone(buffer[:n])}); err != nil {
				return
			}
		}
	}()
	for p := range packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data)
	}
	_ = to.Close()
}
