package testenv

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// NewBucket makes a bucket and returns a function that stores objects in it, with AWS Signature Version 4.
func (g *Garage) NewBucket(alias string) (put func(name, content string)) {
	var bucket struct{ ID string }
	var key struct{ AccessKeyID, SecretAccessKey string }
	g.Call("CreateBucket", map[string]any{"globalAlias": alias}, &bucket)
	g.Call("CreateKey", map[string]any{}, &key)
	g.Call("AllowBucketKey", map[string]any{"bucketId": bucket.ID, "accessKeyId": key.AccessKeyID, "permissions": map[string]bool{"write": true}}, nil)
	return func(name, content string) {
		request, _ := http.NewRequestWithContext(g.t.Context(), http.MethodPut, g.S3URL+"/"+alias+"/"+name, strings.NewReader(content))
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
			g.t.Fatal(response, err)
		}
	}
}

// Blocks lists the hashes of the blocks on the nodes' disks.
func (g *Garage) Blocks() (hashes []string) {
	for _, node := range g.Nodes {
		files, err := filepath.Glob(filepath.Join(filepath.Dir(node.ConfigFile), "data", "*", "*", "*"))
		Must(g.t, err)
		for _, file := range files {
			hashes = append(hashes, filepath.Base(file)[:64])
		}
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}
