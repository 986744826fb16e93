package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

const (
	quotaWarning  = 0.9
	expiryWarning = 14 * 24 * time.Hour
	// An empty bucket is gone within seconds.
	deletionPatience = 2 * time.Minute
)

// dataChecks find the trouble that a bucket or key has while it is Ready.
func dataChecks() []Check {
	return []Check{
		{"quota-nearly-full", Warning, "A bucket has used 90% of its quota of bytes or objects. At 100% uploads are refused.", quotaNearlyFull},
		{"key-expired", Warning, "A key has expired, so Garage refuses it.", keyExpired},
		{"key-expiring", Warning, "A key expires within 14 days.", keyExpiring},
		{"bucket-stuck-deleting", Warning, "A bucket has been deleting for minutes. The operator never removes objects, so one that is not empty stays.", bucketStuckDeleting},
		{"bucket-condition-bad", Warning, "A bucket is Ready, but another of its conditions is bad, such as a lifecycle rule that was not applied.", bucketConditionBad},
		{"rights-missing", Warning, "A bucket or key declares rights that Garage did not hold when the operator last looked.", rightsMissing},
	}
}

func quotaNearlyFull(s *Subject) {
	s.cannotSee(inspect.Buckets.Collection)
	for _, b := range s.Buckets {
		usage := b.Status.Usage
		if usage == nil {
			continue
		}
		report := func(used, limit int64, field string, word func(int64) string) {
			if limit <= 0 || float64(used) < quotaWarning*float64(limit) {
				return
			}
			effect := "are refused at the limit"
			if used >= limit {
				effect = "are being refused"
			}
			s.Report(bucket(b).object(), "raise spec.quotas."+field+", or delete objects", "%s holds %s of the %s that it may; uploads %s", bucket(b), word(used), word(limit), effect)
		}
		report(usage.Bytes, usage.ByteLimit, "maxSize", render.Bytes)
		report(usage.Objects, usage.ObjectLimit, "maxObjects", func(n int64) string { return render.Count(int(n), "object") })
	}
}

// eachExpiry calls found for each key that has an end. Garage's date counts, and the spec's until it has one.
func (s *Subject) eachExpiry(found func(k dependant, end time.Time)) {
	s.cannotSee(inspect.Keys.Collection)
	for _, k := range s.Keys {
		if text := k.Expiry(); text == "" {
			continue
		} else if end, err := time.Parse(time.RFC3339, text); err != nil {
			s.Skip(fmt.Errorf("the expiry of %s is not a date and time: %q", key(k), text))
		} else {
			found(key(k), end)
		}
	}
}

const expiryRemedy = "move its spec.expiresAt, or give its users a new key"

func keyExpired(s *Subject) {
	s.eachExpiry(func(k dependant, end time.Time) {
		if !end.After(s.Snapshot.Now) {
			s.Report(k.object(), expiryRemedy, "%s expired %s ago, so Garage refuses it", k, render.Age(s.Snapshot.Now, end))
		}
	})
}

func keyExpiring(s *Subject) {
	s.eachExpiry(func(k dependant, end time.Time) {
		if left := end.Sub(s.Snapshot.Now); left > 0 && left <= expiryWarning {
			s.Report(k.object(), expiryRemedy, "%s expires in %s, at %s", k, render.Age(end, s.Snapshot.Now), end.UTC().Format(time.RFC3339))
		}
	})
}

func bucketStuckDeleting(s *Subject) {
	s.cannotSee(inspect.Buckets.Collection)
	for _, b := range s.Buckets {
		if !api.Deleting(b) {
			continue
		}
		says, remedy := bucket(b).says(), render.Kubectl(b.Namespace, "describe", bucket(b).object())
		why := "the operator says: " + cmp.Or(says, "nothing")
		if api.Mentions(says, api.MsgNotEmpty) || (b.Status.Usage != nil && b.Status.Usage.Objects > 0) {
			why, remedy = "it is not empty", "copy what you need and empty it with an S3 client; the deletion then ends by itself"
		} else if s.Snapshot.Now.Sub(b.DeletionTimestamp.Time) < deletionPatience {
			continue
		}
		s.Report(bucket(b).object(), remedy, "%s has been deleting for %s: %s", bucket(b), render.Age(s.Snapshot.Now, b.DeletionTimestamp.Time), why)
	}
}

func bucketConditionBad(s *Subject) {
	s.cannotSee(inspect.Buckets.Collection)
	explained := slices.ContainsFunc(s.Findings, func(f Finding) bool {
		return f.ID == "setting-ignored" && strings.HasPrefix(f.Object, inspect.Buckets.Object(""))
	})
	for _, b := range s.Buckets {
		for _, c := range b.Status.Conditions {
			if c.Type != api.Ready && Judge(c) == Bad && !api.Deleting(b) && !Behind(c, b.Generation) && (c.Type != api.LifecycleConfigured || !explained) {
				s.Report(bucket(b).object(), render.Plugin(b.Namespace, "conditions", bucket(b).object()), "%s has %s=%s (%s): %s", bucket(b), c.Type, c.Status, c.Reason, inspect.OperatorSays(c))
			}
		}
	}
}

func describeRights(r api.Rights) string {
	var words []string
	for i, has := range []bool{r.Read, r.Write, r.Owner} {
		if has {
			words = append(words, []string{"read", "write", "owner"}[i])
		}
	}
	return cmp.Or(strings.Join(words, " and "), "no rights")
}

func without(want, have api.Rights) api.Rights {
	return api.Rights{Read: want.Read && !have.Read, Write: want.Write && !have.Write, Owner: want.Owner && !have.Owner}
}

// rightsMissing goes by the status of the side that declares a right, which the operator writes in
// the pass that grants it. The other side's can be five minutes behind.
func rightsMissing(s *Subject) {
	s.cannotSee(inspect.Buckets.Collection, inspect.Keys.Collection)
	report := func(declarer dependant, k *api.Key, target string, missing api.Rights) {
		if missing != (api.Rights{}) && declarer.conditions.At(api.Ready, declarer.GetGeneration()).True() && !api.Deleting(declarer) {
			s.Report(declarer.object(), s.Command("logs", "--operator"), "%s should have %s on the bucket %s, but Garage does not give it that", key(k), describeRights(missing), target)
		}
	}
	for _, b := range s.Buckets {
		for _, p := range b.Spec.KeyPermissions {
			if ref := p.KeyRef.In(b.Namespace); s.Snapshot.Has(inspect.Keys.Collection, ref) {
				k := inspect.Keys.Get(s.Snapshot, ref.Namespace, ref.Name)
				report(bucket(b), k, b.Name, without(p.Rights, bucketGives(b, k)))
			}
		}
	}
	for _, k := range s.Keys {
		byID, byAlias := map[string]api.Rights{}, map[string]api.Rights{}
		for _, held := range k.Status.Buckets {
			byID[held.BucketID], byAlias[held.GlobalAlias] = held.Rights, held.Rights
		}
		for _, p := range k.Spec.BucketPermissions {
			var b *api.Bucket
			name, id := api.ShortID(p.BucketID), p.BucketID
			if p.BucketRef != nil {
				b = inspect.Buckets.Get(s.Snapshot, p.BucketRef.In(k.Namespace).Namespace, p.BucketRef.Name)
			} else {
				b = s.bucketNamed(p.BucketID, p.GlobalAlias)
			}
			if b != nil {
				name, id = b.Name, b.Status.BucketID
			}
			if id != "" {
				report(key(k), k, name, without(p.Rights, byID[id]))
			} else if p.GlobalAlias != "" {
				report(key(k), k, p.GlobalAlias, without(p.Rights, byAlias[p.GlobalAlias]))
			}
		}
		if k.Spec.AllBuckets == nil {
			continue
		}
		for _, b := range s.Buckets {
			// A bucket that is newer than the key is granted in the bucket's own pass.
			if b.Status.Phase == api.PhaseReady {
				report(key(k), k, b.Name, without(without(*k.Spec.AllBuckets, byID[b.Status.BucketID]), bucketGives(b, k)))
			}
		}
	}
}

func bucketGives(b *api.Bucket, k *api.Key) api.Rights {
	for _, held := range b.Status.Keys {
		if held.ID == k.Status.AccessKeyID {
			return held.Rights
		}
	}
	return api.Rights{}
}
