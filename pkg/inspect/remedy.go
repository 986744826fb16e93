package inspect

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
)

// Obstacle is something in the way, and what to do about it.
type Obstacle struct {
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Obstaclef makes an Obstacle.
func Obstaclef(remedy, format string, args ...any) Obstacle {
	return Obstacle{Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

// Obstacles gathers everything in a procedure's way, so that the user learns of it all at once.
type Obstacles []Obstacle

// Add adds one.
func (o *Obstacles) Add(remedy, format string, args ...any) {
	*o = append(*o, Obstaclef(remedy, format, args...))
}

// Report is the remedy where none is known: gather what the operator's maintainers will ask for.
func (c *Cluster) Report() string {
	return c.Command("report", "--to", c.Name+"-report.tar.gz")
}

// Command is one of our commands, about this cluster.
func (c *Cluster) Command(words ...string) string {
	return render.Plugin(c.Namespace, slices.Insert(words, flagsAt(words), c.Name)...)
}

func flagsAt(words []string) int {
	if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }); i >= 0 {
		return i
	}
	return len(words)
}

// Command is one of our commands, about this node.
func (m *Member) Command(verb string, flags ...string) string {
	return render.Plugin(m.Cluster.Namespace, append([]string{verb, "node", m.Name}, flags...)...)
}

// Look is the command that shows why the member is not up.
func (m *Member) Look() string {
	namespace := m.Cluster.Namespace
	switch a := m.Assess(); {
	case a.PendingClaim != nil:
		return render.Kubectl(namespace, "describe", "pvc", a.PendingClaim.Name)
	case m.Pod == nil && m.Node == nil:
		return render.Kubectl(namespace, "describe", "statefulset", m.Cluster.GatewayWorkload())
	case m.Pod == nil && m.PodName() != "":
		return render.Kubectl(namespace, "describe", "statefulset", m.Name)
	case m.Pod == nil:
		return render.Kubectl(namespace, "describe", m.Object())
	case a.Crashed:
		return render.Kubectl(namespace, "logs", m.Pod.Name, "--previous")
	case PodReady(m.Pod):
		return render.Kubectl(namespace, "logs", m.Pod.Name)
	}
	return render.Kubectl(namespace, "describe", "pod", m.Pod.Name)
}

// Withdrawal is the command that takes a request on an object back, or else the one that owns it.
func Withdrawal(request *annotate.Request, on metav1.Object) string {
	if !request.Withdrawable() {
		return render.Plugin(on.GetNamespace(), append(strings.Fields(request.Command), on.GetName())...)
	}
	return render.Plugin(on.GetNamespace(), "annotate", request.Name, on.GetName(), "--withdraw")
}
