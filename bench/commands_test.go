//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"os"

	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
)

// job is a command and the kubectl commands that a user runs for the same purpose, if there are any.
type job struct {
	command  string
	replaces []string
}

func get(what ...string) []string {
	for i := range what {
		what[i] = "kubectl get " + what[i]
	}
	return what
}

// runbook is the least that a runbook does before it waits: look at the cluster and its nodes, and write once.
func runbook(write string) []string {
	return append(get("garagecluster garage -o yaml", "garagenode -o wide", "pods"), "kubectl "+write+" --dry-run=server")
}

func request(annotation string) []string {
	return runbook("annotate garagecluster garage garage.rajsingh.info/" + annotation)
}

const fourKinds = "garagecluster,garagenode,garagebucket,garagekey"

// oneCluster is every command that is about one cluster. A procedure is timed up to its first write
// or its refusal; from there on the operator sets the pace.
func oneCluster(files string) []job {
	triage := get("garagecluster garage -o yaml", "garagecluster garage -o custom-columns=PHASE:.status.phase,READY:.status.readyReplicas", "garagenode -o wide", "pods,pvc,events")
	jobs := []job{
		{"status", triage},
		{"doctor --live=false", append(get("garagebucket,garagekey,garagereferencegrant -A", "nodes,storageclasses"), triage...)},
		{"nodes", get("garagenode -o custom-columns=NAME:.metadata.name,ID:.status.nodeId", "pods,pvc -o wide")},
		{"layout", get("garagecluster garage -o jsonpath={.status.layoutHistory}", "garagenode -o wide")},
		{"conditions", get(fourKinds + " -o jsonpath={.items[*].status.conditions}")},
		{"version", get("garagecluster garage -o jsonpath={.status.buildInfo}", "deployments -A -l control-plane=controller-manager -o wide")},
		{"what-if --live=false --down node=garage-storage-0", get("garagecluster garage -o yaml", "garagenode -o wide")},
		{"config", get("pod garage-storage-0-0 -o yaml", "configmaps -o yaml")},
		{"diff config --legacy " + files + "/garage.toml", get("pod garage-storage-0-0 -o yaml", "configmaps -o yaml")},
		{"bucket list", get("garagebucket -o wide", "garagekey -o wide")},
		{"key list", get("garagebucket -o wide", "garagekey -o wide")},
		{"key credentials photos-app", get("garagekey photos-app -o yaml", "secret photos-app -o yaml")},
		{"backup --plaintext --to $OUT", get("garagecluster,garagenode -o yaml", "garagebucket,garagekey -A -o yaml", "secrets,configmaps,pvc,pv -o yaml")},
		{"report --to $OUT", get("garagecluster,garagenode -o yaml", "garagebucket,garagekey -A -o yaml", "pods,pvc,events,configmaps -o yaml")},
		{"verify " + files + "/backup", get(fourKinds+" -o yaml", "secrets,pvc -o yaml")},
		{"restore " + files + "/backup --dry-run", get(fourKinds+" -o yaml", "secrets,configmaps,pvc,pv -o yaml")},
		{"upgrade check", get("crd -o yaml", "deployments -A -l control-plane=controller-manager -o wide", "garagecluster,garagenode,pods -A -o yaml")},
		{"migrate stored-versions --dry-run", get("crd -o yaml", fourKinds+" -A -o name")},
		{"__complete cycle node g", []string{"kubectl __complete get garagenode g"}},
	}
	for _, j := range []job{
		{"snapshot", request("trigger-snapshot=true")}, {"repair blocks", request("trigger-repair=Blocks")}, {"scrub start", request("scrub-command=start")},
		{"blocks retry", request("retry-block-resync=true")}, {"blocks purge " + strings.Repeat("ab", 32), request("purge-blocks=ab")},
		{"layout revert", request("revert-layout=true")}, {"layout skip-dead-nodes", request("skip-dead-nodes=true")},
		{"connect " + strings.Repeat("ab", 32) + "@peer.example:3901", request("connect-nodes=ab")}, {"rollout recover", request("recover-storage-rollout=1")},
		{"annotate force-layout-apply", request("force-layout-apply=true")},
		{"bucket cleanup-uploads photos --older-than 7d", runbook("annotate garagebucket photos garage.rajsingh.info/cleanup-mpu=true")},
		{"cycle node garage-storage-0", runbook("annotate garagenode garage-storage-0 garage.rajsingh.info/cycle=true")},
		{"drain node garage-storage-0", runbook("annotate garagenode garage-storage-0 garage.rajsingh.info/drain=true")},
		{"add node new --zone a --data 1Gi", request("x=y")}, {"replace node garage-storage-0 new", request("x=y")},
		{"scale --storage 4", request("x=y")}, {"suspend cluster", request("x=y")}, {"resume cluster", request("x=y")},
		{"migrate rpc-secret", request("x=y")}, {"migrate config", request("x=y")}, {"migrate env", request("x=y")}, {"migrate statefulset", request("x=y")},
		{"migrate gateway", request("x=y")}, {"migrate gateway-metadata", request("x=y")}, {"migrate layout-policy", request("x=y")},
		{"migrate replication-factor --factor 2", request("x=y")}, {"migrate storage --data-size 20Gi", request("x=y")},
	} {
		jobs = append(jobs, job{j.command + " --dry-run --without-live-checks", j.replaces})
	}
	return jobs
}

func wholeFleet() []job {
	everything := get(fourKinds + ",pods,pvc -A")
	return []job{
		{"status -A", everything},
		{"doctor -A --live=false", everything},
		{"nodes -A", get("garagenode -A -o custom-columns=NAME:.metadata.name,ID:.status.nodeId", "pods,pvc -A -o wide")},
		{"conditions -A", get(fourKinds + " -A -o jsonpath={.items[*].status.conditions}")},
		{"bucket list -A", get("garagebucket,garagekey -A -o wide")},
		{"key list -A", get("garagebucket,garagekey -A -o wide")},
		{"backup -A --plaintext --to $OUT", get(fourKinds + " -A -o yaml")},
	}
}

func (s shell) each(b *testing.B, title string, jobs []job) {
	b.Run(title, func(b *testing.B) {
		for _, j := range jobs {
			name, _, _ := strings.Cut(j.command, " --")
			name, _, _ = strings.Cut(name, " /")
			b.Run(name[:min(len(name), 28)], func(b *testing.B) { s.compare(b, j.command, j.replaces) })
		}
	})
}

// save keeps what a command line prints, or with $OUT what it writes.
func (s shell) save(b *testing.B, line, path string) {
	words := strings.Fields(strings.ReplaceAll(line, "$OUT", path))
	out, err := s.command(words).Output()
	if must(b, err); !strings.Contains(line, "$OUT") {
		must(b, os.WriteFile(path, out, 0o600))
	}
}

// inputs makes the files that the shell's cluster is compared with.
func (s shell) inputs(b *testing.B) string {
	files := b.TempDir()
	s.save(b, "kubectl-garage backup --plaintext --to $OUT", files+"/backup")
	s.save(b, "kubectl-garage config", files+"/garage.toml")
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
		must(b, os.WriteFile(files+"/old.yaml", []byte(old.String()), 0o600))
		for _, form := range []string{"json", "yaml", "archive"} {
			var replaces []string
			if form != "archive" {
				replaces = []string{"kubectl label --local -o name a=b -f " + files + "/" + form} // only reads the file
			}
			b.Run("status --from "+form, func(b *testing.B) { s.compare(b, "status -A --from "+files+"/"+form, replaces) })
		}
		b.Run("convert", func(b *testing.B) {
			s.compare(b, "convert -f "+files+"/old.yaml", []string{"kubectl label --local -o yaml a=b -f " + files + "/old.yaml"})
		})
	})
}

func BenchmarkCommands(b *testing.B) {
	programs := b.TempDir()
	b.Setenv("PATH", programs+string(filepath.ListSeparator)+os.Getenv("PATH"))
	size, bareSize := build(b, programs, "kubectl-garage", "cmd/kubectl-garage"), build(b, programs, "bare", "bench/bare")
	build(b, programs, "peak", "bench/peak")
	st := testenv.Load(b, "healthy")
	near := shell{home: b.TempDir(), kubeconfig: st.Kubeconfig, rounds: 3}
	b.Run("start-up", func(b *testing.B) {
		near.compare(b, "--help", []string{"bare --help"})
		b.ReportMetric(float64(size)/1e6, "MB")
		b.ReportMetric(float64(size)/float64(bareSize), "size-ratio")
	})
	b.Run("noticing", func(b *testing.B) { noticing(b, near, st) })

	jobs := oneCluster(near.inputs(b))
	near.each(b, "one", jobs)
	near.far(b, 50*time.Millisecond).each(b, "one-50ms", jobs)
	near.offline(b, "one-file", "", 1)

	b.Run("tenfold", func(b *testing.B) {
		st.LoadCopies(b, map[string]int{"GarageNode": 36, "Pod": 36, "PersistentVolumeClaim": 63, "GarageBucket": 250, "GarageKey": 250}, "tenfold")
		large := near.in(b, "tenfold")
		large.each(b, "near", oneCluster(large.inputs(b)))
		large.offline(b, "file", "", 10)
	})
	b.Run("fleet", func(b *testing.B) {
		var sites []string
		for i := range 200 {
			sites = append(sites, fmt.Sprintf("site-%d", i))
		}
		st.LoadCopies(b, map[string]int{"GarageBucket": 25, "GarageKey": 25}, sites[0])
		site := near.in(b, sites[0])
		alone := site.medians(b, []string{"kubectl-garage status"})[0]
		st.LoadCopies(b, map[string]int{"GarageBucket": 25, "GarageKey": 25}, sites[1:]...)
		b.Run("among-others", func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(site.medians(b, []string{"kubectl-garage status"})[0].time)/float64(alone.time), "time-ratio")
		})
		near.each(b, "all", wholeFleet())
		near.far(b, 50*time.Millisecond).each(b, "all-50ms", wholeFleet())
		site.rounds = 1
		site.each(b, "one", slices.DeleteFunc(oneCluster(site.inputs(b)), func(j job) bool { return strings.Contains(j.command, "--without-live-checks") }))
		near.rounds = 1
		near.offline(b, "file", " -A", 200)
	})
}

// noticing measures from the answer to the operator's write until a waiting procedure has printed it.
func noticing(b *testing.B, s shell, st *testenv.State) {
	st.Patch("GarageNode", "garage-storage-0", `metadata: {annotations: {garage.rajsingh.info/cycle: "true"}}`)
	defer st.Patch("GarageNode", "garage-storage-0", `metadata: {annotations: null}`)
	defer st.PatchStatus("GarageNode", "garage-storage-0", `status: {cycleSiblingName: null}`)
	command := s.command([]string{"kubectl-garage", "cycle", "node", "garage-storage-0", "--yes"})
	progress, err := command.StderrPipe()
	must(b, err)
	must(b, command.Start())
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
