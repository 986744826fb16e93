//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
)

func (s shell) run(b *testing.B, jobs []job) {
	for _, j := range jobs {
		b.Run(nameOf(j.command), func(b *testing.B) { s.compare(b, j.command, j.replaces) })
	}
}

func (s shell) each(b *testing.B, title string, jobs ...[]job) {
	b.Run(title, func(b *testing.B) { s.run(b, slices.Concat(jobs...)) })
}

// nameOf shortens a command line's paths and hashes, and drops what every procedure has.
func nameOf(command string) string {
	words := strings.Fields(strings.TrimSuffix(command, " --dry-run"))
	for i, word := range words {
		word = filepath.Base(word)
		words[i] = word[:min(len(word), 18)]
	}
	return strings.Join(words, " ")
}

// save keeps what a command line prints, or with $OUT what it writes.
func (s shell) save(b *testing.B, line, path string) {
	words := strings.Fields(strings.ReplaceAll(line, "$OUT", path))
	out, err := s.command(words).Output()
	if testenv.Must(b, err); !strings.Contains(line, "$OUT") {
		testenv.Must(b, os.WriteFile(path, out, 0o600))
	}
}

// inputs makes the files that the shell's cluster is compared with.
func (s shell) inputs(b *testing.B) string {
	files := b.TempDir()
	s.save(b, "kubectl-garage backup --plaintext --to $OUT", files+"/backup")
	s.save(b, "kubectl-garage config", files+"/garage.toml")
	s.save(b, "kubectl get crd -o yaml", files+"/crds.yaml")
	return files
}

// offline times the commands that need no server, on a state and on manifests of the given size.
func (s shell) offline(b *testing.B, title, scope string, manifests int) {
	b.Run(title, func(b *testing.B) {
		files := b.TempDir()
		s.save(b, "kubectl get "+fourKinds+",pods,pvc -o json"+scope, files+"/json")
		s.save(b, "kubectl get "+fourKinds+",pods,pvc -o yaml"+scope, files+"/yaml")
		s.save(b, "kubectl-garage backup --plaintext --to $OUT"+scope, files+"/archive")
		var old strings.Builder
		for i := range manifests {
			fmt.Fprintf(&old, "---\n# site %d\napiVersion: garage.rajsingh.info/v1beta1\nkind: GarageCluster\nmetadata:\n  name: g%d\nspec:\n  replicas: 3\n  storage:\n    metadata: {size: 1Gi}\n    data: {size: 1Ti}\n", i, i)
		}
		testenv.Must(b, os.WriteFile(files+"/old.yaml", []byte(old.String()), 0o600))
		s.run(b, onFiles(files))
	})
}

func BenchmarkCommands(b *testing.B) {
	coversEveryCommand(b, slices.Concat(reading(""), changing(""), serverless(""), onFiles("")))
	programs := b.TempDir()
	b.Setenv("PATH", programs+string(filepath.ListSeparator)+os.Getenv("PATH"))
	size, bareSize := build(b, programs, "kubectl-garage", "cmd/kubectl-garage"), build(b, programs, "bare", "bench/bare")
	build(b, programs, "peak", "bench/peak")
	st := testenv.LoadRunning(b, "healthy")
	near := shell{home: b.TempDir(), kubeconfig: st.Kubeconfig, rounds: 3}
	version, err := near.command([]string{"kubectl", "version", "--client"}).Output()
	testenv.Must(b, err)
	fmt.Println("kubectl:", strings.Fields(string(version))[2]) // every ratio depends on which one is on PATH
	b.Run("start-up", func(b *testing.B) {
		near.compare(b, "--help", []string{"bare --help"})
		b.ReportMetric(float64(size)/1e6, "MB")
		b.ReportMetric(float64(size)/float64(bareSize), "size-ratio")
	})
	b.Run("garage-alone", func(b *testing.B) { garageAlone(b, st.Garage) })
	b.Run("noticing", func(b *testing.B) { noticing(b, near, st) })

	files := near.inputs(b)
	near.each(b, "one", reading(files), changing(files), serverless(files))
	near.far(b, 50*time.Millisecond).each(b, "one-50ms", reading(files), changing(files))
	near.offline(b, "one-file", "", 1)

	b.Run("tenfold", func(b *testing.B) {
		st.LoadCopies(b, testenv.Growth{StorageNodes: 36, Buckets: 250, Keys: 250}, "tenfold")
		st.RunIn("tenfold")
		large := near.in(b, "tenfold")
		files := large.inputs(b)
		large.each(b, "near", reading(files), changing(files))
		large.far(b, 50*time.Millisecond).each(b, "50ms", reading(files))
		large.offline(b, "file", "", 10)
	})
	b.Run("fleet", func(b *testing.B) {
		var sites []string
		for i := range 200 {
			sites = append(sites, fmt.Sprintf("site-%d", i))
		}
		st.LoadCopies(b, testenv.Growth{Buckets: 25, Keys: 25}, sites[0])
		site := near.in(b, sites[0])
		// The two sides cannot run in turn, so each takes long enough to outlast the server's work after a load.
		patient := site
		patient.rounds = 500
		status := func() time.Duration { return patient.medians(b, []string{"kubectl-garage status"})[0].time }
		alone := status()
		st.LoadCopies(b, testenv.Growth{Buckets: 25, Keys: 25}, sites[1:]...)
		b.Run("among-others", func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(status())/float64(alone), "time-ratio")
		})
		near.each(b, "all", wholeFleet())
		near.far(b, 50*time.Millisecond).each(b, "all-50ms", wholeFleet())
		st.RunIn(sites[0])
		files := site.inputs(b)
		site.each(b, "one", reading(files), changing(files))
		near.rounds = 1
		near.offline(b, "file", " -A", 200)
		// So far no Garage has answered for the fleet. Here one answers for all of it, on the same cores.
		st.RunIn(sites...)
		near.each(b, "answering", []job{{"status -A --live", nil}, {"backup -A --plaintext --to $OUT", nil}})
	})
}

// garageAlone is the floor under a command that asks Garage: its four calls, sent straight to the process.
func garageAlone(b *testing.B, garage *testenv.Garage) {
	median := func(endpoints ...string) float64 {
		var times []time.Duration
		for range 21 {
			var calls sync.WaitGroup
			started := time.Now()
			for _, endpoint := range endpoints {
				calls.Go(func() { garage.Call(endpoint, nil, nil) })
			}
			calls.Wait()
			times = append(times, time.Since(started))
		}
		slices.Sort(times)
		return milliseconds(times[len(times)/2])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median("GetClusterHealth"), "ms-one-call")
	b.ReportMetric(median("GetClusterHealth", "GetClusterStatus", "GetClusterLayout", "GetClusterLayoutHistory"), "ms-four-calls")
}

// noticing measures from the answer to the operator's write until a waiting procedure has printed it.
func noticing(b *testing.B, s shell, st *testenv.State) {
	st.Patch("GarageNode", "garage-storage-0", `metadata: {annotations: {garage.rajsingh.info/cycle: "true"}}`)
	defer st.Patch("GarageNode", "garage-storage-0", `metadata: {annotations: null}`)
	defer st.PatchStatus("GarageNode", "garage-storage-0", `status: {cycleSiblingName: null}`)
	command := s.command([]string{"kubectl-garage", "cycle", "node", "garage-storage-0", "--yes"})
	progress, err := command.StderrPipe()
	testenv.Must(b, err)
	testenv.Must(b, command.Start())
	defer command.Wait()         //nolint:errcheck // it is killed
	defer command.Process.Kill() //nolint:errcheck // it may have ended
	var worst time.Duration
	lines := bufio.NewScanner(progress)
	for i := range 21 {
		name := fmt.Sprintf("sibling-%d", i)
		st.PatchStatus("GarageNode", "garage-storage-0", `status: {cycleSiblingName: `+name+`}`)
		written := time.Now()
		for !strings.Contains(lines.Text(), "create "+name) {
			if !lines.Scan() {
				b.Fatal("the procedure ended")
			}
		}
		if i > 0 { // the first includes its start
			worst = max(worst, time.Since(written))
		}
		time.Sleep(37 * time.Millisecond)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(worst), "ms-at-worst")
}
