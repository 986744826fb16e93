//go:build bench

package bench

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-garage/kubectl-garage/pkg/cmd"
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

const fourKinds = "garagecluster,garagenode,garagebucket,garagekey"

// garageCLI asks Garage itself, as the plugin does through a port-forward.
func garageCLI(words string) string {
	return "kubectl exec garage-storage-0-0 -c garage -- /garage " + words
}

func with(lines []string, more ...string) []string { return slices.Concat(lines, more) }

// reading is every command that reads one cluster. Where the result holds Garage's own answer, the
// kubectl side fetches that too.
func reading(files string) []job {
	var (
		triage   = get("garagecluster garage -o yaml", "garagecluster garage -o custom-columns=PHASE:.status.phase,READY:.status.readyReplicas", "garagenode -o wide", "pods,pvc,events")
		survey   = with(get("garagebucket,garagekey,garagereferencegrant -A", "nodes,storageclasses"), triage...)
		layout   = get("garagecluster garage -o jsonpath={.status.layoutHistory}", "garagenode -o wide")
		config   = get("pod garage-storage-0-0 -o yaml", "configmaps -o yaml")
		listing  = get("garagebucket -o wide", "garagekey -o wide")
		objects  = get("garagecluster,garagenode -o yaml", "garagebucket,garagekey -A -o yaml")
		backup   = with(objects, get("secrets,configmaps,pvc,pv -o yaml")...)
		logs     = "kubectl logs -l garage.rajsingh.info/cluster=garage -c garage --prefix --tail=-1"
		report   = with(objects, with(get("pods,pvc,events,configmaps -o yaml"), logs)...)
		operator = "deployments -A -l control-plane=controller-manager -o wide"
		roles    = garageCLI("layout show")
	)
	return []job{
		{"status", triage},
		{"status --live", with(triage, garageCLI("status"))},
		{"doctor --live=false", survey},
		{"doctor", with(survey, garageCLI("status"))},
		{"nodes", get("garagenode -o custom-columns=NAME:.metadata.name,ID:.status.nodeId", "pods,pvc -o wide")},
		{"layout", layout},
		{"layout --live", with(layout, roles)},
		{"conditions", get(fourKinds + " -o jsonpath={.items[*].status.conditions}")},
		{"version", get("garagecluster garage -o jsonpath={.status.buildInfo}", operator)},
		{"what-if --live=false --down node=garage-storage-0", layout},
		{"what-if --down node=garage-storage-0", with(layout, roles)},
		{"config", config},
		{"diff config --legacy " + files + "/garage.toml", config},
		{"bucket list", listing},
		{"key list", listing},
		{"key credentials photos-app", get("garagekey photos-app -o yaml", "secret photos-app -o yaml")},
		{"blocks list", with(get("pods"), garageCLI("block list-errors"))},
		{"logs", []string{logs}},
		{"cli -- status", with(get("pods"), garageCLI("status"))},
		{"backup --live=false --plaintext --to $OUT", backup},
		{"backup --plaintext --to $OUT", with(backup, roles)},
		{"report --live=false --to $OUT", report},
		{"report --to $OUT", with(report, garageCLI("status"))},
		{"verify " + files + "/backup", with(get(fourKinds+" -o yaml", "secrets,pvc -o yaml"), garageCLI("status"))},
		{"upgrade check", get("crd -o yaml", operator, "garagecluster,garagenode,pods -A -o yaml")},
		{"__complete cycle node g", []string{"kubectl __complete get garagenode g"}},
	}
}

// changing is every procedure, timed up to its first write or its refusal; from there on the
// operator sets the pace. Most ask Garage first, which the kubectl side does not.
func changing(files string) []job {
	hash := strings.Repeat("ab", 32)
	patch := func(kind string) []string { return runbook("label " + kind + " a=b") }
	cluster, node := patch("garagecluster garage"), patch("garagenode garage-storage-0")
	jobs := []job{
		{"restore " + files + "/backup", get(fourKinds+" -o yaml", "secrets,configmaps,pvc,pv -o yaml")},
		{"upgrade crds -f " + files + "/crds.yaml", with(get("crd -o yaml"), "kubectl apply --server-side --force-conflicts --dry-run=server -f "+files+"/crds.yaml")},
		{"migrate stored-versions", get("crd -o yaml", fourKinds+" -A -o name")},
		{"bucket cleanup-uploads photos --older-than 7d", patch("garagebucket photos")},
	}
	for _, command := range []string{"cycle node", "drain node", "suspend node", "resume node", "replace node --lost"} {
		jobs = append(jobs, job{command + " garage-storage-0", node})
	}
	for _, command := range []string{
		"snapshot", "repair blocks", "scrub start", "scrub pause", "scrub resume", "scrub cancel", "blocks retry", "blocks purge " + hash,
		"layout revert", "layout skip-dead-nodes", "connect " + hash + "@peer.example:3901", "rollout recover", "annotate force-layout-apply",
		"add node new --zone a --data 1Gi", "replace node garage-storage-0 new", "scale --storage 4", "drain cluster", "suspend cluster", "resume cluster",
		"migrate rpc-secret", "migrate config", "migrate env", "migrate statefulset", "migrate gateway", "migrate gateway-metadata", "migrate layout-policy",
		"migrate replication-factor --factor 2", "migrate storage --data-size 20Gi",
	} {
		jobs = append(jobs, job{command, cluster})
	}
	for i := range jobs {
		jobs[i].command += " --dry-run"
	}
	return jobs
}

// serverless is the commands that read neither a server nor a state.
func serverless(files string) []job {
	return []job{
		{"rbac --for status", []string{"kubectl create role r --verb=list --resource=pods --dry-run=client -o yaml"}},
		{"options", []string{"kubectl options"}},
		{"completion install --dir " + files, nil},
	}
}

// onFiles is the commands that read the files of shell.offline.
func onFiles(files string) []job {
	read := func(file, output string) []string {
		return []string{"kubectl label --local a=b -o " + output + " -f " + files + "/" + file}
	}
	return []job{
		{"status -A --from " + files + "/json", read("json", "name")},
		{"status -A --from " + files + "/yaml", read("yaml", "name")},
		{"status -A --from " + files + "/archive", nil},
		{"convert -f " + files + "/old.yaml", read("old.yaml", "yaml")},
	}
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

// coversEveryCommand fails if a command has no job, so that a new one cannot go untimed.
func coversEveryCommand(b *testing.B, jobs []job) {
	root, timed := cmd.New("bench", nil, genericiooptions.IOStreams{}), map[*cobra.Command]bool{}
	for _, j := range jobs {
		command, _, _ := root.Find(strings.Fields(j.command))
		timed[command] = true
	}
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if !timed[command] && !command.HasSubCommands() {
			b.Errorf("%s has no job", command.CommandPath())
		}
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(root)
}
