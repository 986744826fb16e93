package rights

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
)

// Role is a Role or a ClusterRole, with none of the empty fields that Kubernetes' own type prints.
type Role struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace,omitempty"`
	} `json:"metadata"`
	Rules []rbacv1.PolicyRule `json:"rules"`
}

// Roles is a List that kubectl can apply.
type Roles struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Items      []Role `json:"items"`
}

// Roles returns the Role and the ClusterRole that hold the grants, leaving out an empty one.
// With no namespace everything goes in the ClusterRole.
func (grants Grants) Roles(name, namespace string) *Roles {
	var local, global Grants
	for _, g := range grants {
		if g.Everywhere || g.Resource.ClusterScoped || namespace == "" {
			global = append(global, g)
		} else {
			local = append(local, g)
		}
	}
	roles := &Roles{APIVersion: "v1", Kind: "List", Items: []Role{}}
	add := func(kind, namespace string, grants Grants) {
		role := Role{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind, Rules: grants.rules()}
		if role.Metadata.Name, role.Metadata.Namespace = name, namespace; len(grants) > 0 {
			roles.Items = append(roles.Items, role)
		}
	}
	add("Role", namespace, local)
	add("ClusterRole", "", global)
	return roles
}

// rules gives the resources of one group that have the same verbs one rule.
func (grants Grants) rules() []rbacv1.PolicyRule {
	type object struct{ group, name, resource string }
	verbs := map[object][]string{}
	for _, g := range grants {
		o := object{g.Resource.Group, g.Name, strings.TrimSuffix(g.Resource.Plural+"/"+g.Subresource, "/")}
		verbs[o] = append(verbs[o], g.Verb)
	}
	merged := map[string]rbacv1.PolicyRule{}
	for o, list := range verbs {
		list = slices.Compact(slices.Sorted(slices.Values(list)))
		key := strings.Join(append([]string{o.group, o.name}, list...), " ")
		merged[key] = rbacv1.PolicyRule{APIGroups: []string{o.group}, Verbs: list, ResourceNames: strings.Fields(o.name),
			Resources: slices.Sorted(slices.Values(append(merged[key].Resources, o.resource)))}
	}
	var rules []rbacv1.PolicyRule
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		rules = append(rules, merged[key])
	}
	return rules
}

// Text writes one YAML document for each role.
func (r *Roles) Text(p *render.Printer) {
	if len(r.Items) == 0 {
		p.Line("# No rights are needed.")
	}
	for _, role := range r.Items {
		p.Line("---")
		_ = render.YAML(p.Out, role) // a failed write shows when the output is flushed
	}
}
