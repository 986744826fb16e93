package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Sites is the result of status --contexts.
type Sites struct {
	render.Header
	Sites []Site `json:"sites"`
	// These two are null when the sites that could be read agree and some could not.
	SameRPCSecret *bool         `json:"sameRPCSecret"`
	SameLayout    *bool         `json:"sameLayoutVersion"`
	Findings      []SiteFinding `json:"findings"`
}

// Site is the cluster of one context, or why it could not be read.
type Site struct {
	Context string `json:"context"`
	Error   string `json:"error,omitempty"`
	// RPCFingerprint is the start of the SHA-256 that the operator keeps of the RPC secret.
	RPCFingerprint string            `json:"rpcFingerprint,omitempty"`
	Operator       *inspect.Operator `json:"operator,omitempty"`
	Cluster        *ClusterStatus    `json:"cluster,omitempty"`

	fingerprint string
	findings    []check.Finding
}

// SiteFinding is a finding of one site, or with no context of them all.
type SiteFinding struct {
	check.Finding
	Context string `json:"context,omitempty"`
}

// NewSite judges a context's cluster.
func NewSite(context string, c *inspect.Cluster) Site {
	status, fingerprint := NewStatus(c.Snapshot, []*inspect.Cluster{c}, false), c.Annotations[api.AnnotationRPCFingerprint]
	return Site{Context: context, RPCFingerprint: api.ShortID(fingerprint), Operator: &status.Operator, Cluster: &status.Clusters[0],
		fingerprint: fingerprint, findings: status.Findings}
}

// NewSites compares the sites.
func NewSites(sites []Site) *Sites {
	result := &Sites{Header: render.Kind("Sites"), Sites: sites, Findings: []SiteFinding{}}
	var fingerprints, versions []string
	for _, site := range sites {
		version := ""
		if site.Cluster != nil && site.Cluster.LayoutVersion > 0 {
			version = strconv.FormatInt(site.Cluster.LayoutVersion, 10)
		}
		fingerprints, versions = append(fingerprints, site.fingerprint), append(versions, version)
	}
	if result.SameRPCSecret = allSame(fingerprints); result.SameRPCSecret != nil && !*result.SameRPCSecret {
		result.add("", check.Finding{ID: "sites-rpc-differs", Severity: check.Error, Message: "the sites have different RPC secrets, so their nodes cannot form one store",
			Remedy: "check the contexts and namespaces; a site joins a store only with that store's secret in spec.network.rpcSecretRef"})
	}
	if result.SameLayout = allSame(versions); result.SameLayout != nil && !*result.SameLayout {
		result.add("", check.Finding{ID: "sites-layout-differs", Severity: check.Warning, Message: "the sites report different layout versions: they are cut off from each other, or a status is behind",
			Remedy: "run it again with --live, which asks each site's Garage"})
	}
	for _, site := range sites {
		if site.Error != "" {
			result.add(site.Context, check.Finding{ID: "site-unreadable", Severity: check.Warning, Message: site.Error, Remedy: render.Command("kubectl", "garage", "status", "--context", site.Context)})
		}
		for _, finding := range site.findings {
			finding.Remedy = render.Aim{render.Command("--context", site.Context)}.Text(finding.Remedy)
			result.add(site.Context, finding)
		}
	}
	return result
}

func (r *Sites) add(context string, finding check.Finding) {
	r.Findings = append(r.Findings, SiteFinding{finding, context})
}

// allSame is nil when the known values agree but some are not known.
func allSame(values []string) *bool {
	known := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	if same := len(slices.Compact(slices.Clone(known))) <= 1; !same || len(known) == len(values) {
		return &same
	}
	return nil
}

// HasErrors reports whether any finding is an error.
func (r *Sites) HasErrors() bool {
	return slices.ContainsFunc(r.Findings, func(f SiteFinding) bool { return f.Severity == check.Error })
}

func agreement(same *bool) render.Styled {
	switch {
	case same == nil:
		return render.Warn("not known for every site")
	case *same:
		return render.Good("the same on every site")
	}
	return render.Bad("differs")
}

// Text implements render.Result.
func (r *Sites) Text(p *render.Printer) {
	table := p.Table("CONTEXT", "CLUSTER", "VERDICT", "NODES UP", "RPC FINGERPRINT", "LAYOUT", "+GARAGE", "+OPERATOR", "+SUMMARY")
	for _, site := range r.Sites {
		c := site.Cluster
		if c == nil {
			table.Row(site.Context, render.Unknown, verdict(check.Unknown), render.Unknown, render.Unknown, render.Unknown, render.Unknown, render.Unknown, "")
			continue
		}
		table.Row(site.Context, c.Namespace+"/"+c.Name, verdict(c.Verdict), c.nodesUp(), cmp.Or(site.RPCFingerprint, render.Unknown), c.layout(),
			strings.Join(c.GarageVersions, ","), cmp.Or(site.Operator.Version, render.Unknown), c.Summary)
	}
	table.Flush()
	p.Blank()
	p.Line("RPC secret: %s. Layout version: %s.", agreement(r.SameRPCSecret), agreement(r.SameLayout))
	findings := make([]check.Finding, len(r.Findings))
	for i, f := range r.Findings {
		findings[i], findings[i].Cluster = f.Finding, cmp.Or(f.Context, "federation")
	}
	check.Sort(findings)
	Findings(p, findings, true)
}
