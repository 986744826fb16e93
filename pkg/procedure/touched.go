package procedure

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// touched is the objects that a run has patched and not deleted.
type touched map[kube.Target]types.UID

func (t touched) note(w Write) {
	if object := w.Target.Sub(""); w.Verb == "delete" {
		delete(t, object)
	} else if w.uid != "" {
		t[object] = w.uid
	}
}

// lasting is an object's UID, or empty for one that is being deleted: its name is free to be taken.
func lasting(o metav1.Object) types.UID {
	if api.Deleting(o) {
		return ""
	}
	return o.GetUID()
}

// replaced names a cluster or node whose name now belongs to another object, or is empty.
func (t touched) replaced(s *inspect.Snapshot) string {
	for object, uid := range t {
		now := uid
		if c := inspect.Clusters.Get(s, object.Namespace, object.Name); c != nil && object.Resource == inspect.Clusters.Resource {
			now = c.UID
		} else if n := inspect.Nodes.Get(s, object.Namespace, object.Name); n != nil && object.Resource == inspect.Nodes.Resource {
			now = n.UID
		}
		if now != uid {
			return object.Object(object.Name)
		}
	}
	return ""
}

// next is the procedure's move, unless that would carry the user's consent over to a new object.
func (r *Runner) next(s *inspect.Snapshot) Move {
	move := r.procedure.Next(s)
	if object := r.touched.replaced(s); object != "" && move.State != StateFailed {
		return Fail(object+" was deleted and created again while this ran",
			inspect.Obstacle{Message: "what was checked and agreed applied to the old object", Remedy: r.Resume})
	}
	return move
}
