package inspect

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
)

// Withdrawal is the command that takes a request on an object back, or else the one that owns it.
func Withdrawal(request *annotate.Request, on metav1.Object) string {
	if !request.Withdrawable() {
		return render.Plugin(on.GetNamespace(), append(strings.Fields(request.Command), on.GetName())...)
	}
	return render.Plugin(on.GetNamespace(), "annotate", request.Name, on.GetName(), "--withdraw")
}
