package cmd

import (
	"github.com/spf13/pflag"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// aimOf picks the flags that say which server is reached and as whom. None of them holds a secret.
func aimOf(flags *pflag.FlagSet) (aim render.Aim) {
	for _, name := range []string{"kubeconfig", "context", "cluster", "server", "tls-server-name", "certificate-authority", "insecure-skip-tls-verify",
		"user", "client-certificate", "client-key", "as", "as-uid", "as-group", "as-user-extra"} {
		flag := flags.Lookup(name)
		if !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case flag.NoOptDefVal != "":
				aim = append(aim, render.Command("--"+name+"="+value))
			case name == "server":
				aim = append(aim, render.Command("--"+name, kube.WithoutLogin(value)))
			default:
				aim = append(aim, render.Command("--"+name, value))
			}
		}
	}
	return aim
}
