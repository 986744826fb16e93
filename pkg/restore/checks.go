package restore

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/redact"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// checkFile finds what no state of the cluster could make up for.
func (r *Restore) checkFile() {
	for _, c := range r.clusters {
		_, unused := c.Claims()
		switch name := backup.Label(inspect.Clusters.Resource, api.RefTo(c)); {
		case r.rebuilds(c) || c.Spec.Storage == nil:
		case c.Status.FactorMigration.Running():
			r.cannot("restore a backup from before or after it", "%s was in the middle of a change of replication factor", name)
		case len(unused) > 0 && !slices.ContainsFunc(c.Members, (*inspect.Member).Stores):
			r.cannot(emptyStoreRemedy, "%s had claims but no storage node, so a new cluster would start empty beside them", name)
		}
	}
	for _, it := range r.items {
		if !r.file.Redacted || it.manifest == nil {
			continue
		}
		for key, value := range it.saved.Annotations {
			if strings.Contains(value, redact.Marker) {
				it.annotate(key, nil)
			}
		}
		if text, _ := json.Marshal(it.manifest); bytes.Contains(text, []byte(redact.Marker)) || it.manifest["binaryData"] != nil { // it came from JSON
			it.manifest = nil
		}
	}
}

// obstacles reports at once everything that stands in the way.
func (r *Restore) obstacles(s *inspect.Snapshot) (inspect.Obstacles, error) {
	found := slices.Clone(r.impossible)
	if operator := s.Operator(); operator.State == inspect.Down && len(r.present(s)) == 0 {
		found.Add("install garage-operator first", "the operator is down: %s", operator.Why)
	}
	for _, saved := range r.clusters {
		live := s.Cluster(api.RefTo(saved))
		if live != nil {
			if _, err := restoring.Read(live); cmp.Or(err, live.Malformed()) != nil {
				return nil, cmp.Or(err, live.Malformed())
			}
		}
		found = append(found, r.clusterObstacles(s, saved, live)...)
	}
	for _, it := range r.items {
		live, err := r.find(s, it)
		switch {
		case err != nil:
			return nil, err
		case live == nil && it.manifest == nil && (it.resource == inspect.Clusters.Resource || it.resource == inspect.Nodes.Resource):
			// Made by hand, it would start on new volumes.
			found.Add("restore a backup that has its secrets", "%s had literal values that --without-secrets left out", it)
		case live == nil && it.manifest == nil:
			found.Add("create it, then run this again", "%s does not exist, and the backup lacks it or its secret values", it)
		case live == nil && it.resource.Kind == api.KindKey && r.file.Redacted && r.losesID(s, it):
			found.Add("create it with its old credentials in spec.importKey, or restore a backup that has its secrets",
				"%s would get new credentials, and --without-secrets left out its old ones", it)
		case live != nil && api.Deleting(live) && !it.disposable:
			found.Add("wait until it is gone, then run this again", "%s is being deleted", it)
		case it.resource == inspect.Claims.Resource:
			found = append(found, r.claimObstacles(s, it)...)
		case live != nil && it.resource != kube.Namespaces && it.resource != inspect.Volumes.Resource:
			if why := r.conflict(it, live); why != "" {
				found.Add("", "%s exists and %s; a restore never overwrites", it, why)
			}
		}
	}
	return found, nil
}

func (r *Restore) clusterObstacles(s *inspect.Snapshot, saved, live *inspect.Cluster) (found inspect.Obstacles) {
	name := backup.Label(inspect.Clusters.Resource, api.RefTo(saved))
	if left := r.oldDisks(s, saved); r.rebuilds(saved) && len(left) > 0 {
		found.Add("restore without --empty-store, or remove them first", "%s would start empty beside its old disks: %s", name, render.Names(left))
	}
	for _, m := range saved.Members {
		if m.Backing() == inspect.NodeLocal && !r.rebuilds(saved) && inspect.Hosts.Get(s, "", m.Node.Spec.HostName) == nil {
			found.Add(emptyStoreRemedy, "%s kept the data of %s on the host %s, which cannot be found here", name, m.Name, m.Node.Spec.HostName)
		}
	}
	switch p := ours(live); {
	case live == nil:
	case p != nil && !p.Backup.Equal(r.file.Taken):
		found.Add("finish that restore with its own file", "%s is being restored from the backup of %s", name, p.Backup.UTC().Format(time.RFC3339))
	case p != nil && p.Empty != r.Empty:
		found.Add(fmt.Sprintf("finish it with --empty-store=%t", p.Empty), "%s is being restored in the other way", name)
	case p == nil && !r.rebuilds(saved):
		lacks := slices.ContainsFunc(saved.Members, func(m *inspect.Member) bool { return m.Node != nil && live.Member(m.Name) == nil })
		if i := slices.IndexFunc(live.Members, func(m *inspect.Member) bool { return m.Node != nil && saved.Member(m.Name) == nil }); lacks && i >= 0 {
			found.Add("", "%s exists with other nodes than in the backup, such as %s", name, live.Members[i].Name)
		}
	}
	return found
}

// conflict says how a live object differs from both the saved and the restored form, or is empty.
// It names fields, never values.
func (r *Restore) conflict(it *item, live *whole) string {
	if it.resource.Group != api.Group {
		return r.dataConflict(it, live)
	}
	key := api.AnnotationRPCFingerprint
	if was, now := it.saved.Annotations[key], live.Annotations[key]; was != "" && now != "" && was != now {
		return "has another RPC secret"
	}
	if live.UID == it.saved.UID && live.Generation == it.saved.Generation && live.id() == it.id {
		return "" // the saved object itself, with the same spec
	}
	is := live.content()
	spec, _ := is["spec"].(procedure.Fields)
	pinned, _ := cmp.Or(spec["nodeId"], spec["bucketId"]).(string)
	id := cmp.Or(live.id(), pinned)
	if it.id != "" && id != "" && id != it.id {
		return fmt.Sprintf("has the ID %s, not %s", id, it.id)
	}
	// The operator keeps an Auto node's spec in step with its cluster's.
	if it.manifest == nil || it.owner != nil && id == it.id {
		return ""
	}
	field := firstDifference("spec", it.manifest["spec"], is["spec"])
	if field == "" || id == it.id && firstDifference("spec", it.saved.content()["spec"], is["spec"]) == "" {
		return ""
	}
	return "differs in " + field
}

func (r *Restore) dataConflict(it *item, live *whole) string {
	if owner := metav1.GetControllerOfNoCopy(live); it.owner != nil && owner != nil && (owner.Kind != it.owner.resource.Kind || owner.Name != it.owner.Name) {
		return "belongs to " + strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	if it.manifest != nil {
		if field := firstDifference("data", it.manifest["data"], live.content()["data"]); field != "" {
			return "differs in " + field
		}
		return ""
	}
	// A generated RPC secret that the user has supplied must be the old one.
	if it.owner == nil || it.owner.resource != inspect.Clusters.Resource {
		return ""
	}
	secret, err := rpcSecretIn(live, api.RPCSecretKey)
	if was, _ := r.file.Fingerprint(it.owner.cluster); err != nil || was != "" && was != secret.Fingerprint() {
		return "does not hold the RPC secret with the fingerprint " + api.ShortID(was)
	}
	return ""
}

func rpcSecretIn(secret *whole, key string) (api.RPCSecret, error) {
	var supplied struct {
		Data map[string][]byte `json:"data"`
	}
	_ = secret.Decode(&supplied) // what is unreadable has no valid secret
	return api.ParseRPCSecret(string(supplied.Data[key]))
}

// losesID reports a key whose ID does not follow from the RPC secret that the user has supplied.
func (r *Restore) losesID(s *inspect.Snapshot, it *item) bool {
	spec := keySpecOf(it.saved)
	if it.id == "" || spec.Import != nil {
		return false
	}
	was, _ := r.file.Fingerprint(it.cluster) // with none, no secret can be trusted to tell
	for _, source := range backup.RPCSources(it.cluster) {
		if live := r.kinds.of(inspect.Secrets.Resource).Get(s, it.cluster.Namespace, source.Name); live != nil {
			if secret, err := rpcSecretIn(live, source.Key); err == nil && secret.Fingerprint() == was {
				return !r.derives(secret, it, spec)
			}
		}
	}
	return false
}

// firstDifference names the first field of want that has lacks or holds another value. Further
// fields do not count, since a later operator adds defaults. Nor does a suspension.
func firstDifference(path string, want, has any) string {
	switch want := want.(type) {
	case nil:
	case procedure.Fields:
		fields, _ := has.(procedure.Fields)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if field := firstDifference(path+"."+key, want[key], fields[key]); field != "" && path+"."+key != "spec.maintenance" {
				return field
			}
		}
	case []any:
		entries, _ := has.([]any)
		if len(entries) != len(want) {
			return path
		}
		for i := range want {
			if field := firstDifference(fmt.Sprintf("%s[%d]", path, i), want[i], entries[i]); field != "" {
				return field
			}
		}
	default:
		if want != has && (has != nil || !reflect.ValueOf(want).IsZero()) {
			return path
		}
	}
	return ""
}
