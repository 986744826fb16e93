package upgrade

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const (
	// An operator that cannot watch a kind says so every ten seconds.
	quietLog = 12 * time.Second
	// An operator that gave up on the old CRDs may be in its longest back-off.
	recoveryPatience = 6 * time.Minute
)

// Apply brings the CRDs to those of the target, and proves that nothing was lost.
type Apply struct {
	Target          *Manifests
	AllowNotStarted bool

	in            *Installation
	before, after map[string]Listing
	// began is when this run first asked for a write; applied is when it first saw nothing left to write.
	began, applied time.Time
	complaints     []string
	complained     time.Time
	logErr         error
	owners         []Owner
}

// Needs implements procedure.Procedure.
func (p *Apply) Needs() procedure.Needs {
	rights := slices.Concat(procedure.May(CRDs.Resource, "get", "create", "patch"), procedure.May(kube.Pods, "list"), procedure.May(Admissions.Resource, "list"))
	for _, plural := range Plurals() {
		rights = append(rights, procedure.May(inspect.GarageResource(v1beta1, plural, ""), "list")...)
	}
	return procedure.Needs{Look: p.look, Rights: rights}
}

func (p *Apply) look(ctx context.Context, server inspect.Server) (err error) {
	if p.in, err = Read(ctx, server, p.Target); err != nil {
		return err
	}
	if p.in.Unread != nil {
		return p.in.Unread
	}
	p.after, p.owners = ListAll(ctx, server, p.in.CRDs), readOwners(ctx, server, p.in.CRDs)
	if p.began.IsZero() {
		p.before = p.after
	}
	if p.logErr = nil; !p.began.IsZero() {
		p.readLogs(ctx, server)
	}
	return nil
}

// readLogs notes when a Pod's latest complaint last changed, which needs no clock of the Pod's.
func (p *Apply) readLogs(ctx context.Context, server inspect.Server) {
	for _, pod := range p.in.Pods {
		complaint, err := findInLog(ctx, server, pod, "sinceSeconds", 60, func(line string) bool {
			return api.Mentions(line, api.MsgKindNotServed, api.MsgConversionFailed)
		})
		if p.logErr = cmp.Or(p.logErr, err); complaint != "" && !slices.Contains(p.complaints, complaint) {
			p.complaints, p.complained = append(p.complaints, complaint), server.Now()
		}
	}
}

// Next implements procedure.Procedure.
func (p *Apply) Next(s *inspect.Snapshot) procedure.Move {
	if p.Target.crd(clusterCRD) == nil {
		return procedure.Invalid(errors.New("the manifests lack the GarageCluster CRD; give the release's install.yaml, or the output of helm template"))
	}
	state, why := p.in.Classify(p.Target)
	changes, err := p.in.Changes(p.Target)
	oneRelease := len(p.in.Releases()) == 1
	switch {
	case err == nil && len(changes) == 0 && !p.began.IsZero():
		return p.verify(s.Now)
	case state == Done, state == Mixed && oneRelease && p.AllowNotStarted && err == nil && len(changes) == 0:
		return procedure.Done("nothing to do: the CRDs are those of the manifests").Showing(p.result())
	case state == Mixed && oneRelease:
		return procedure.Refuse("the installation is mixed", inspect.Obstaclef("upgrade the operator, then run this again", "%s", why))
	case state == Mixed:
		return procedure.Refuse("the installation is mixed", inspect.Obstaclef("let the operator's rollout finish, then run this again", "%s", why))
	case state == Unknown:
		return procedure.Refuse("the state of the installation is unknown", inspect.Obstaclef(CheckCommand, "%s", why))
	case state == NotStarted && !p.AllowNotStarted:
		return procedure.Refuse("the upgrade has not started", inspect.Obstaclef("upgrade the operator first, or put the CRDs ahead of it with --allow-not-started", "%s", why))
	case err != nil:
		return procedure.Refuse("the new CRDs cannot be applied safely", inspect.Obstacle{Message: err.Error(), Remedy: CheckCommand})
	case len(changes) == 0 && state == NotStarted:
		return procedure.Done("nothing to do: the CRDs are already those of the manifests").Showing(p.result())
	case len(changes) == 0:
		return procedure.Refuse("these manifests do not repair the installation", inspect.Obstacle{Message: why, Remedy: CheckCommand})
	}
	plan, writes := (&procedure.Plan{}).Note("Found: %s.", why), []procedure.Write{}
	for _, crd := range changes {
		write, err := p.write(crd)
		if err != nil {
			return procedure.Invalid(err)
		}
		plan.Step("%s", write)
		writes = append(writes, write)
	}
	plan.Step("check that every kind reads, that no count has dropped, and the operator's log")
	if live := p.in.CRD(clusterCRD); live != nil {
		plan.GitEdit(live, "use the same release, with the CRDs applied server-side")
	}
	if state == NotStarted {
		plan.Note("The CRDs will be ahead of the operator until you upgrade it.")
	}
	p.began, p.applied = s.Now, time.Time{}
	return procedure.Act(plan, writes...)
}

func (p *Apply) write(crd *CRD) (procedure.Write, error) {
	live, what := p.in.CRD(crd.Name), "apply the new versions"
	conversion, _ := p.in.Conversion()
	byWebhook := crd.Spec.Conversion.Strategy == strategyWebhook
	switch {
	case live == nil:
		what = "create it"
	case byWebhook && live.Spec.Conversion.Strategy == strategyWebhook && !conversion.inCRD():
		what += ", keeping the conversion webhook and its CA"
	case byWebhook:
		what += ", converting through " + address(crd.Spec.Conversion.Webhook.ClientConfig)
	case live.Spec.Conversion.Strategy == strategyWebhook:
		// An apply cannot remove the caBundle that a CA injector owns, and the server refuses to keep it.
		versions, err := json.Marshal(crd.Spec.Versions)
		spec := procedure.Fields{"versions": jsontext.Value(versions), "conversion": procedure.Fields{"strategy": strategyNone, "webhook": nil}}
		return procedure.Patch(CRDs.Resource, live, what+", with no conversion: only "+crd.StorageVersion()+" is served and stored",
			procedure.Fields{"spec": spec}).Annotating(annotationInjectCA, nil), err
	}
	body, err := json.Marshal(crd, json.Deterministic(true))
	return procedure.Write{Target: CRDs.At("", crd.Name), What: what, Verb: "patch", ContentType: string(types.ApplyYAMLPatchType), Body: jsontext.Value(body)}, err
}

// verify waits out what the API server and the operator need to notice the new CRDs.
func (p *Apply) verify(now time.Time) procedure.Move {
	p.applied = cmp.Or(p.applied, now)
	var problem inspect.Obstacle
	for _, crd := range p.in.CRDs {
		before, after := p.before[crd.Name], p.after[crd.Name]
		if after.Err != nil {
			problem = inspect.Obstaclef(CheckCommand, "%s cannot be read: %v", crd.Spec.Names.Plural, after.Err)
		} else if before.Err == nil && len(after.Objects) < len(before.Objects) {
			return procedure.Fail("the CRDs are applied, and objects are missing", inspect.Obstaclef("find out whether someone deleted them meanwhile, before anything else",
				"there were %d %s, and now there are %d", len(before.Objects), crd.Spec.Names.Plural, len(after.Objects))).Showing(p.result())
		}
	}
	switch conversion, why := p.in.Conversion(); {
	case !conversion.Sound():
		problem = inspect.Obstaclef(CheckCommand, "conversion is not working: %s", why)
	case !p.in.operatorReady():
		problem = inspect.Obstaclef(CheckCommand, "no operator Pod is Ready")
	case problem.Message == "" && now.Sub(p.complained) <= quietLog && now.Sub(p.applied) > quietLog:
		pod := p.in.Pods[0]
		problem = inspect.Obstaclef(render.Kubectl(pod.Namespace, "logs", pod.Name), "the operator's log still shows kind or conversion errors")
	}
	move := procedure.Wait("reading the operator's log for kind and conversion errors")
	switch elapsed := now.Sub(p.applied); {
	case problem.Message != "" && elapsed > recoveryPatience:
		return procedure.Fail("the CRDs are applied, and the installation has not recovered", problem).Showing(p.result())
	case problem.Message != "" && elapsed == 0:
		move.Summary = "waiting for the API server to take up the new CRDs"
	case problem.Message != "":
		move.Summary = "waiting, because " + problem.Message
	case elapsed > quietLog, p.logErr != nil:
		result := p.result()
		if result.Log = "no kind or conversion error"; p.logErr != nil {
			result.Log = fmt.Sprintf("not checked: %v", p.logErr)
		}
		return procedure.Done("the CRDs are those of the manifests, and every kind reads").Showing(result)
	}
	move.Since, move.Recheck, move.CarriesOn = p.applied, 3*time.Second, "The CRDs are applied."
	return move
}

// Applied is the proof that follows an apply.
type Applied struct {
	Kinds []KindCount `json:"kinds"`
	// Log is what the operator's log showed afterwards.
	Log    string  `json:"log,omitempty"`
	Owners []Owner `json:"owners,omitempty"`
}

// KindCount is how many objects of a kind could be read. Nil means that none could.
type KindCount struct {
	Kind   string `json:"kind"`
	Before *int   `json:"before"`
	After  *int   `json:"after"`
}

func (p *Apply) result() *Applied {
	count := func(listings map[string]Listing, name string) *int {
		if listing, found := listings[name]; found && listing.Err == nil {
			return new(len(listing.Objects))
		}
		return nil
	}
	result := &Applied{Owners: p.owners}
	for _, crd := range p.in.CRDs {
		result.Kinds = append(result.Kinds, KindCount{crd.Spec.Names.Kind, count(p.before, crd.Name), count(p.after, crd.Name)})
	}
	return result
}

// Text implements render.Result.
func (r *Applied) Text(p *render.Printer) {
	cell := func(count *int) any {
		if count == nil {
			return render.Unknown
		}
		return *count
	}
	p.Blank()
	table := p.Table("KIND", "BEFORE", "AFTER")
	for _, kind := range r.Kinds {
		table.Row(kind.Kind, cell(kind.Before), cell(kind.After))
	}
	table.Flush()
	if r.Log != "" {
		p.Line("The operator's log: %s.", r.Log)
	}
	for _, owner := range r.Owners {
		p.Line("%s", owner.String())
	}
}
