package testenv

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

const garageConfig = `
metadata_dir = %q
data_dir = %q
db_engine = "sqlite"
replication_factor = %d
rpc_secret = "%x"
rpc_bind_addr = %[5]q
rpc_public_addr = %[5]q

[s3_api]
s3_region = %q
api_bind_addr = %q

[admin]
api_bind_addr = %q
admin_token = %q
`

// Garage is a real Garage cluster with one process for each node.
type Garage struct {
	AdminURL, S3URL string // the first node's
	Token, Region   string
	Nodes           []*GarageNode

	t testing.TB
}

// GarageNode is one storage node, alone in its zone.
type GarageNode struct {
	ID, Zone        string
	AdminURL, S3URL string
	ConfigFile      string // for `garage -c`

	cluster    *Garage
	rpcAddress string
	process    *process
}

// StartGarage runs a healthy cluster until the test ends. Its nodes have 1 GB
// each in layout version 1, and its replication factor is their number, at most 3.
func StartGarage(t testing.TB, nodes int) *Garage {
	t.Helper()
	g := StartGarageWithoutLayout(t, nodes, min(nodes, 3))
	var roles []map[string]any
	for _, node := range g.Nodes {
		roles = append(roles, map[string]any{"id": node.ID, "zone": node.Zone, "capacity": 1e9, "tags": []string{}})
	}
	g.Call("UpdateClusterLayout", map[string]any{"roles": roles}, nil)
	g.Call("ApplyClusterLayout", map[string]any{"version": 1}, nil)
	g.awaitAll("storageNodesUp")
	return g
}

// awaitAll waits until a counter in every node's health report counts all the nodes.
func (g *Garage) awaitAll(counter string) {
	g.t.Helper()
	for _, node := range g.Nodes {
		must(g.t, node.process.await(func() error {
			var health map[string]any
			if err := node.call("GetClusterHealth", nil, &health); err != nil || health[counter] == float64(len(g.Nodes)) {
				return err
			}
			return fmt.Errorf("%s is %v of %d", counter, health[counter], len(g.Nodes))
		}))
	}
}

// StartGarageWithoutLayout runs connected nodes that have no roles yet.
func StartGarageWithoutLayout(t testing.TB, nodes, factor int) *Garage {
	t.Helper()
	g := &Garage{Token: rand.Text(), Region: "garage", t: t}
	addresses, err := freeAddresses(3 * nodes)
	must(t, err)
	rpcSecret := sha256.Sum256([]byte(rand.Text()))
	for i := range nodes {
		dir, rpc, s3, admin := t.TempDir(), addresses[3*i], addresses[3*i+1], addresses[3*i+2]
		node := &GarageNode{
			Zone: fmt.Sprintf("zone-%c", 'a'+i), AdminURL: "http://" + admin, S3URL: "http://" + s3,
			ConfigFile: filepath.Join(dir, "garage.toml"), cluster: g, rpcAddress: rpc,
		}
		config := fmt.Appendf(nil, garageConfig, filepath.Join(dir, "meta"), filepath.Join(dir, "data"), factor, rpcSecret, rpc, g.Region, s3, admin, g.Token)
		must(t, os.WriteFile(node.ConfigFile, config, 0o600))
		t.Cleanup(node.Stop)
		node.Start()
		g.Nodes = append(g.Nodes, node)
	}
	g.AdminURL, g.S3URL = g.Nodes[0].AdminURL, g.Nodes[0].S3URL
	return g
}

// Call uses the first node's Admin API: a GET of /v2/endpoint, or a POST when
// there is a request. The answer is decoded into response unless that is nil.
func (g *Garage) Call(endpoint string, request, response any) {
	g.t.Helper()
	must(g.t, g.Nodes[0].call(endpoint, request, response))
}

// Stop kills the node and keeps its data. Its peers may need a moment to notice.
func (n *GarageNode) Stop() {
	if n.process != nil {
		n.process.stop()
		n.process = nil
	}
}

// Start brings a stopped node back with the same identity, and connects it to the running nodes.
func (n *GarageNode) Start() {
	t := n.cluster.t
	t.Helper()
	peers := []string{}
	for _, peer := range n.cluster.Nodes {
		if peer.process != nil {
			peers = append(peers, peer.ID+"@"+peer.rpcAddress)
		}
	}
	var err error
	n.process, err = start(filepath.Dir(n.ConfigFile), "garage", "-c", n.ConfigFile, "server")
	must(t, err)
	var info struct{ Success map[string]json.RawMessage }
	must(t, n.process.await(func() error { return n.call("GetNodeInfo?node=self", nil, &info) }))
	for id := range info.Success {
		n.ID = id
	}
	must(t, n.call("ConnectClusterNodes", peers, nil))
}

func (n *GarageNode) call(endpoint string, request, response any) error {
	method, body := http.MethodGet, &bytes.Buffer{}
	if request != nil {
		method = http.MethodPost
		if err := json.NewEncoder(body).Encode(request); err != nil {
			return err
		}
	}
	query, err := http.NewRequest(method, n.AdminURL+"/v2/"+endpoint, body)
	if err != nil {
		return err
	}
	query.Header.Set("Authorization", "Bearer "+n.cluster.Token)
	reply, err := (&http.Client{Timeout: startTimeout}).Do(query)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	switch {
	case err != nil:
		return err
	case reply.StatusCode != http.StatusOK:
		return fmt.Errorf("%s: %s: %s", endpoint, reply.Status, answer)
	case response == nil:
		return nil
	}
	return json.Unmarshal(answer, response)
}
