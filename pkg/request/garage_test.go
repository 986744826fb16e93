package request

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// decide shows a procedure a healthy cluster whose Garage is a real one.
func decide(t *testing.T, g *testenv.Garage, p *Send) procedure.Move {
	t.Helper()
	for state := range replay.States(t, "one-shots") {
		c, client, live := state.Clusters()[0], admin.New(g.AdminURL, g.Token, http.DefaultTransport), &inspect.Live{}
		var status admin.Status
		g.Call("GetClusterStatus", nil, &status)
		g.Call("GetClusterLayout", nil, &live.Layout)
		g.Call("GetClusterLayoutHistory", nil, &live.History)
		live.Nodes, state.Live[api.RefTo(c)] = status.Nodes, live
		if p.probe != nil {
			if err := p.probe(t.Context(), c, client); err != nil {
				t.Fatal(err)
			}
		}
		c.Members = nil // they are not this Garage's nodes
		return p.Next(state.Snapshot)
	}
	panic("the trace is empty")
}

func expect(t *testing.T, move procedure.Move, state procedure.State, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if move.State != state || !strings.Contains(words(move), fragment) {
			t.Errorf("want %s with %q, got %s: %s", state, fragment, move.State, words(move))
		}
	}
}

// uploader returns a function that stores objects in a new bucket, with AWS Signature Version 4.
func uploader(t *testing.T, g *testenv.Garage) func(key, content string) {
	var bucket struct{ ID string }
	var key struct{ AccessKeyID, SecretAccessKey string }
	g.Call("CreateBucket", map[string]any{"globalAlias": "photos"}, &bucket)
	g.Call("CreateKey", map[string]any{}, &key)
	g.Call("AllowBucketKey", map[string]any{"bucketId": bucket.ID, "accessKeyId": key.AccessKeyID, "permissions": map[string]bool{"write": true}}, nil)
	return func(name, content string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, g.S3URL+"/photos/"+name, strings.NewReader(content))
		const signed, payload = "host;x-amz-content-sha256;x-amz-date", "UNSIGNED-PAYLOAD"
		now := time.Now().UTC().Format("20060102T150405Z")
		scope := []string{now[:8], g.Region, "s3", "aws4_request"}
		canonical := fmt.Appendf(nil, "PUT\n%s\n\nhost:%s\nx-amz-content-sha256:%s\nx-amz-date:%s\n\n%s\n%[3]s", request.URL.Path, request.Host, payload, now, signed)
		signature := []byte("AWS4" + key.SecretAccessKey)
		for _, part := range append(scope, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", now, strings.Join(scope, "/"), sha256.Sum256(canonical))) {
			mac := hmac.New(sha256.New, signature)
			mac.Write([]byte(part))
			signature = mac.Sum(nil)
		}
		request.Header.Set("X-Amz-Date", now)
		request.Header.Set("X-Amz-Content-Sha256", payload)
		request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s,SignedHeaders=%s,Signature=%x", key.AccessKeyID, strings.Join(scope, "/"), signed, signature))
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Fatal(response, err)
		}
	}
}

func TestPurgeShowsWhatItWouldDestroy(t *testing.T) {
	t.Parallel()
	g := testenv.StartGarage(t, 1)
	put, content := uploader(t, g), strings.Repeat(rand.Text(), 400)
	put("cat.jpg", content)
	put("tiny.txt", "stored inline")
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(g.Nodes[0].ConfigFile), "data", "*", "*", "*"))
	if len(files) != 1 {
		t.Fatalf("want one block, got %v", files)
	}
	hash := filepath.Base(files[0])[:64]
	purge := func(hashes ...string) *Send {
		p, err := PurgeBlocks(Target{}, hashes)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	shown := purge(hash)
	move := decide(t, g, shown)
	expect(t, move, procedure.StateAct, "/cat.jpg", "may well be intact")
	if move.Plan.Confirm == nil || strings.Contains(words(move), "tiny.txt") {
		t.Errorf("want a typed confirmation, for that one object: %s", words(move))
	}
	// The runner decides again once the name has been typed.
	expect(t, decide(t, g, shown), procedure.StateAct, "/cat.jpg")
	expect(t, decide(t, g, purge(hash, strings.Repeat("0", 64))), procedure.StateRefused, "no node knows the block 0000")

	put("same-content.jpg", content)
	expect(t, decide(t, g, shown), procedure.StateRefused, "changed since it was shown")
	expect(t, decide(t, g, purge(hash)), procedure.StateAct, "/cat.jpg", "/same-content.jpg")

	g.Call("PurgeBlocks?node=*", []string{hash}, nil)
	expect(t, decide(t, g, purge(hash)), procedure.StateDone, "nothing to do")
}

func TestLayoutRequestsGoByWhatGarageSays(t *testing.T) {
	t.Parallel()
	g := testenv.StartGarage(t, 3)
	expect(t, decide(t, g, RevertLayout(Target{})), procedure.StateDone, "nothing to do")
	expect(t, decide(t, g, SkipDeadNodes(Target{}, true)), procedure.StateDone, "waits for no node that is down")

	dead := g.Nodes[2]
	dead.Stop()
	g.Call("UpdateClusterLayout", map[string]any{"roles": []any{map[string]any{"id": dead.ID, "zone": "elsewhere", "capacity": 2e9, "tags": []string{}}}}, nil)
	expect(t, decide(t, g, RevertLayout(Target{})), procedure.StateAct, "Staged: "+api.ShortID(dead.ID), "zone elsewhere")

	g.Call("ApplyClusterLayout", map[string]any{"version": 2}, nil)
	skip := SkipDeadNodes(Target{}, false)
	move := decide(t, g, skip)
	for deadline := time.Now().Add(time.Minute); move.State != procedure.StateAct && time.Now().Before(deadline); move = decide(t, g, skip) {
		time.Sleep(200 * time.Millisecond)
	}
	expect(t, move, procedure.StateAct, "for "+api.ShortID(dead.ID))
	expect(t, decide(t, g, Snapshot(Target{})), procedure.StateRefused, api.ShortID(dead.ID)+" is down")

	move.Written(0)
	expect(t, decide(t, g, skip), procedure.StateWait, "waiting for Garage to show")
	g.Call("ClusterLayoutSkipDeadNodes", map[string]any{"version": 2, "allowMissingData": false}, nil)
	expect(t, decide(t, g, skip), procedure.StateDone, "layout v2")
}
