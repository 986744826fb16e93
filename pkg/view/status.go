package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Status is the result of the status command.
type Status struct {
	render.Header
	// Time is the moment that ages count from.
	Time     time.Time        `json:"time"`
	Operator inspect.Operator `json:"operator"`
	Clusters []ClusterStatus  `json:"clusters"`
	Findings []check.Finding  `json:"findings"`

	fleet bool
}

// ClusterStatus is one cluster in it.
type ClusterStatus struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Shape     api.Shape     `json:"shape"`
	Verdict   check.Verdict `json:"verdict"`
	Summary   string        `json:"summary"`
	// Store is the cluster behind an edge gateway or a handle.
	Store          string   `json:"store,omitempty"`
	GarageVersions []string `json:"garageVersions,omitempty"`
	Factor         int      `json:"replicationFactor,omitempty"`
	Mode           string   `json:"consistencyMode,omitempty"`
	LayoutVersion  int64    `json:"layoutVersion,omitempty"`
	LayoutSettled  *bool    `json:"layoutSettled,omitempty"`
	// Live is Garage's own count, with --live.
	Live *api.Health `json:"live,omitempty"`
	// Buckets and Keys are left out when they could not be read.
	Buckets *int `json:"buckets,omitempty"`
	Keys    *int `json:"keys,omitempty"`
	// OperatorPhase is what kubectl get shows, and Frozen why the operator does not refresh it.
	OperatorPhase string         `json:"operatorPhase,omitempty"`
	Frozen        string         `json:"frozen,omitempty"`
	Nodes         []Node         `json:"nodes"`
	Work          []inspect.Work `json:"work"`
}

// NewStatus judges the clusters. A fleet gets one row for each.
func NewStatus(s *inspect.Snapshot, clusters []*inspect.Cluster, fleet bool) *Status {
	result := &Status{Header: render.Kind("Status"), Time: s.Now.UTC().Truncate(time.Second), Operator: s.Operator(),
		Clusters: []ClusterStatus{}, Findings: []check.Finding{}, fleet: fleet}
	checks := check.Status()
	for _, c := range clusters {
		findings := check.Run(c, checks)
		result.Clusters = append(result.Clusters, clusterStatus(c, findings))
		result.Findings = append(result.Findings, findings...)
	}
	check.Sort(result.Findings)
	return result
}

func clusterStatus(c *inspect.Cluster, findings []check.Finding) ClusterStatus {
	layout, _ := c.Layout()
	status := ClusterStatus{Namespace: c.Namespace, Name: c.Name, Shape: c.Shape(), Factor: layout.Factor, Mode: string(layout.Mode),
		OperatorPhase: c.Status.Phase, Frozen: c.Frozen(), Nodes: nodesOf(c), Work: append([]inspect.Work{}, c.Work()...), GarageVersions: GarageVersions(c)}
	status.Verdict, status.Summary = check.Conclude(c, findings)
	if c.Store != nil && c.Store != c {
		status.Store = api.RefTo(c.Store).String()
	}
	if history := c.History(); history != nil {
		status.LayoutVersion = history.CurrentVersion
		if c.Live() != nil || cmp.Or(c.Store, c).Frozen() == "" {
			status.LayoutSettled = new(history.Settled())
		}
	}
	if live := c.Live(); live != nil {
		status.Live = live.Health
	}
	if inspect.Buckets.Known(c.Snapshot) {
		status.Buckets = new(len(c.Buckets))
	}
	if inspect.Keys.Known(c.Snapshot) {
		status.Keys = new(len(c.Keys))
	}
	return status
}

// GarageVersions lists each release that the cluster's members run.
func GarageVersions(c *inspect.Cluster) []string {
	var versions []string
	for _, m := range c.Members {
		if version := m.Version(); version != "" {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 && c.Status.BuildInfo.Version != "" {
		return []string{c.Status.BuildInfo.Version}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// Text puts the verdict first and the findings last, next to the prompt.
func (r *Status) Text(p *render.Printer) {
	switch {
	case len(r.Clusters) == 0:
		p.Line("No GarageCluster was found.")
	case r.fleet:
		r.fleetText(p)
	default:
		r.clusterText(p, r.Clusters[0])
	}
	Findings(p, r.Findings, r.fleet)
}

func verdict(v check.Verdict) render.Styled {
	switch v {
	case check.Healthy:
		return render.Good(string(v))
	case check.Working, check.Unknown:
		return render.Warn(string(v))
	}
	return render.Bad(string(v))
}

func (r *Status) clusterText(p *render.Printer, c ClusterStatus) {
	p.Line("%s   %s: %s", render.Bold(c.Namespace+"/"+c.Name), verdict(c.Verdict), c.Summary)
	p.Facts(c.facts(r.Operator)...)
	if len(c.Nodes) > 0 {
		p.Blank()
		table := p.Table("NODE", "ID", "ZONE", "ROLE", "STATE", "DISK", "HOST", "+CAPACITY", "+BACKING", "+VERSION", "+POD", "+OPERATOR SAYS")
		for _, n := range c.Nodes {
			table.Row(n.Name, cmp.Or(api.ShortID(n.ID), render.Unknown), n.Zone, n.role(), stateText(n.State), n.disk(), n.Host,
				capacity(n.Role, n.Capacity), n.Backing, n.Version, n.Pod, n.OperatorPhase)
		}
		table.Flush()
	}
	if len(c.Work) > 0 {
		p.Blank()
		table := p.Table("WORK", "ON", "FOR", "STEP")
		for _, w := range c.Work {
			if w.Until.After(r.Time) {
				w.Step += ", " + render.Age(w.Until, r.Time) + " left"
			}
			_, name, _ := strings.Cut(w.Object, "/")
			table.Row(w.Kind, name, render.Age(r.Time, w.Since), w.Step)
		}
		table.Flush()
	}
}

func (c ClusterStatus) facts(operator inspect.Operator) []string {
	var facts []string
	if c.Shape == api.ShapeEdge || c.Shape == api.ShapeHandle {
		facts = append(facts, fmt.Sprintf("%s of %s", c.Shape, cmp.Or(c.Store, "a store elsewhere")))
	}
	if c.Shape != api.ShapeHandle {
		facts = append(facts, "Garage "+cmp.Or(strings.Join(c.GarageVersions, " and "), render.Unknown))
	}
	if operator.State == inspect.Down {
		operator.Version = string(inspect.Down)
	}
	facts = append(facts, "operator "+cmp.Or(operator.Version, render.Unknown))
	if c.Factor > 0 {
		facts = append(facts, strings.TrimSuffix(fmt.Sprintf("factor %d, %s", c.Factor, c.Mode), ", "))
	}
	facts = append(facts, "layout "+c.layout())
	if c.Live != nil {
		facts = append(facts, fmt.Sprintf("live: %s, %d of %d partitions quorate", c.Live.Status, c.Live.PartitionsQuorum, c.Live.Partitions))
	}
	return append(facts, count(c.Buckets, "bucket")+", "+count(c.Keys, "key"))
}

func count(n *int, noun string) string {
	if n == nil {
		return noun + "s " + render.Unknown
	}
	return render.Count(*n, noun)
}

func (c ClusterStatus) layout() string {
	switch {
	case c.LayoutVersion == 0:
		return render.Unknown
	case c.LayoutSettled == nil:
		return fmt.Sprintf("v%d when last seen", c.LayoutVersion)
	case *c.LayoutSettled:
		return fmt.Sprintf("v%d, settled", c.LayoutVersion)
	}
	return fmt.Sprintf("v%d, moving data", c.LayoutVersion)
}

func (c ClusterStatus) nodesUp() string {
	if slices.ContainsFunc(c.Nodes, func(n Node) bool { return n.State == inspect.StateUnknown }) {
		return render.Unknown
	}
	up := len(slices.DeleteFunc(slices.Clone(c.Nodes), func(n Node) bool { return n.State != inspect.Up }))
	return fmt.Sprintf("%d/%d", up, len(c.Nodes))
}

func (r *Status) fleetText(p *render.Printer) {
	table := p.Table("NAMESPACE", "NAME", "VERDICT", "NODES UP", "+SHAPE", "+GARAGE", "+LAYOUT", "+OPERATOR SAYS", "SUMMARY")
	for _, c := range r.Clusters {
		table.Row(c.Namespace, c.Name, verdict(c.Verdict), c.nodesUp(), c.Shape, strings.Join(c.GarageVersions, ","), c.layout(), c.OperatorPhase, c.Summary)
	}
	table.Flush()
}

// Findings writes findings below a result. With several clusters each names its own, and one
// that they all share, such as the operator being down, is shown once.
func Findings(p *render.Printer, findings []check.Finding, several bool) {
	if len(findings) > 0 {
		p.Blank()
	}
	clusters := map[string][]string{}
	for _, f := range findings {
		clusters[f.Message+f.Remedy] = append(clusters[f.Message+f.Remedy], f.Cluster)
	}
	marks := map[check.Severity]render.Styled{check.Error: render.Bad("✗"), check.Warning: render.Warn("!"), check.Info: render.Faint("i")}
	for _, f := range findings {
		affected, message := clusters[f.Message+f.Remedy], f.Message
		delete(clusters, f.Message+f.Remedy)
		if several {
			message = render.Names(affected) + ": " + message
		}
		if affected != nil {
			p.Item(marks[f.Severity], message+". ["+f.ID+"]", f.Remedy)
		}
	}
}

// Gist changes when the status does, and not merely because time passes or a disk fills a little.
func (r *Status) Gist() string {
	gist := fmt.Appendln(nil, r.Operator.State)
	for _, c := range r.Clusters {
		gist = fmt.Appendln(gist, c.Namespace, c.Name, c.Verdict, c.Summary, c.layout())
		for _, n := range c.Nodes {
			gist = fmt.Appendln(gist, n.Name, n.ID, n.State, n.InLayout)
		}
		for _, w := range c.Work {
			gist = fmt.Appendln(gist, w.Object, w.Step)
		}
	}
	for _, f := range r.Findings {
		gist = fmt.Appendln(gist, f.ID, f.Cluster, f.Object)
	}
	return string(gist)
}
