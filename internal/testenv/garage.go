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
	"slices"
	"sync/atomic"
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

	t         testing.TB
	factor    int
	rpcSecret [sha256.Size]byte
	detour    atomic.Pointer[string]
}

// GarageNode is one Garage process.
type GarageNode struct {
	ID, Zone        string
	AdminURL, S3URL string
	ConfigFile      string // for `garage -c`

	name       string // its GarageNode's, after LoadRunning
	cluster    *Garage
	rpcAddress string
	process    *process
}

// StartGarage runs a healthy cluster until the test ends. Its nodes have 1 GB
// each in layout version 1, and its replication factor is their number, at most 3.
func StartGarage(t testing.TB, nodes int) *Garage {
	t.Helper()
	g := StartGarageWithoutLayout(t, nodes, min(nodes, 3))
	var roles []role
	for _, node := range g.Nodes {
		roles = append(roles, role{ID: node.ID, Zone: node.Zone, Capacity: new(int64(1e9)), Tags: []string{}})
	}
	g.applyFirstLayout(roles)
	return g
}

type role struct {
	ID       string   `json:"id"`
	Zone     string   `json:"zone"`
	Capacity *int64   `json:"capacity"`
	Tags     []string `json:"tags"`
}

// applyFirstLayout returns once every node has the layout and reaches all the others.
func (g *Garage) applyFirstLayout(roles []role) {
	g.t.Helper()
	g.Call("UpdateClusterLayout", map[string]any{"roles": roles}, nil)
	g.Call("ApplyClusterLayout", map[string]any{"version": 1}, nil)
	for _, node := range g.Nodes {
		node.awaitHealth(func(h health) bool { return h.Status == "healthy" && h.ConnectedNodes == len(g.Nodes) })
	}
}

// StartGarageWithoutLayout runs connected nodes that have no roles yet.
func StartGarageWithoutLayout(t testing.TB, nodes, factor int) *Garage {
	t.Helper()
	return startGarage(t, nodes, factor, rand.Text())
}

func startGarage(t testing.TB, nodes, factor int, token string) *Garage {
	t.Helper()
	g := &Garage{Token: token, Region: "garage", t: t, factor: factor, rpcSecret: sha256.Sum256([]byte(rand.Text()))}
	for range nodes {
		g.AddNode()
	}
	g.AdminURL, g.S3URL = g.Nodes[0].AdminURL, g.Nodes[0].S3URL
	return g
}

// AddNode starts one more node, with no role, and connects it to the others.
func (g *Garage) AddNode() *GarageNode {
	g.t.Helper()
	node := g.AddStranger()
	node.connect()
	return node
}

// AddStranger starts one more node that no other knows of.
func (g *Garage) AddStranger() *GarageNode {
	g.t.Helper()
	addresses, err := freeAddresses(3)
	Must(g.t, err)
	dir, rpc, s3, admin := g.t.TempDir(), addresses[0], addresses[1], addresses[2]
	node := &GarageNode{
		Zone: fmt.Sprintf("zone-%c", 'a'+len(g.Nodes)), AdminURL: "http://" + admin, S3URL: "http://" + s3,
		ConfigFile: filepath.Join(dir, "garage.toml"), cluster: g, rpcAddress: rpc,
	}
	config := fmt.Appendf(nil, garageConfig, filepath.Join(dir, "meta"), filepath.Join(dir, "data"), g.factor, g.rpcSecret, rpc, g.Region, s3, admin, g.Token)
	Must(g.t, os.WriteFile(node.ConfigFile, config, 0o600))
	g.t.Cleanup(node.Stop)
	node.launch()
	g.Nodes = append(g.Nodes, node)
	return node
}

// Detour sends every port-forward from now on to another server on loopback, such as a proxy of AdminURL.
func (g *Garage) Detour(url string) { g.detour.Store(&url) }

// Call uses the first node's Admin API: a GET of /v2/endpoint, or a POST when
// there is a request. The answer is decoded into response unless that is nil.
func (g *Garage) Call(endpoint string, request, response any) {
	g.t.Helper()
	Must(g.t, g.Nodes[0].call(endpoint, request, response))
}

// Stop kills the node and keeps its data. Its peers may need a moment to notice.
func (n *GarageNode) Stop() {
	if n.process != nil {
		n.process.stop()
		n.process = nil
	}
}

// StopNoticed is Stop, and returns once every running peer has noticed.
func (n *GarageNode) StopNoticed() {
	n.cluster.t.Helper()
	n.Stop()
	running := slices.DeleteFunc(slices.Clone(n.cluster.Nodes), func(peer *GarageNode) bool { return peer.process == nil })
	for _, peer := range running {
		peer.awaitHealth(func(h health) bool { return h.ConnectedNodes == len(running) })
	}
}

type health struct {
	Status         string
	ConnectedNodes int
}

func (n *GarageNode) awaitHealth(wanted func(health) bool) {
	n.cluster.t.Helper()
	Must(n.cluster.t, n.process.await(func() error {
		var h health
		if err := n.call("GetClusterHealth", nil, &h); err != nil || wanted(h) {
			return err
		}
		return fmt.Errorf("its health is %+v", h)
	}))
}

// Start brings a stopped node back with the same identity, and connects it to the running nodes.
func (n *GarageNode) Start() {
	n.cluster.t.Helper()
	n.launch()
	n.connect()
}

// Peer is the node's ID and address, as Garage writes them.
func (n *GarageNode) Peer() string { return n.ID + "@" + n.rpcAddress }

func (n *GarageNode) connect() {
	peers := []string{}
	for _, peer := range n.cluster.Nodes {
		if peer != n && peer.process != nil {
			peers = append(peers, peer.Peer())
		}
	}
	Must(n.cluster.t, n.call("ConnectClusterNodes", peers, nil))
}

func (n *GarageNode) launch() {
	t := n.cluster.t
	t.Helper()
	var err error
	n.process, err = start(filepath.Dir(n.ConfigFile), "garage", "-c", n.ConfigFile, "server")
	Must(t, err)
	var info struct{ Success map[string]json.RawMessage }
	Must(t, n.process.await(func() error { return n.call("GetNodeInfo?node=self", nil, &info) }))
	for id := range info.Success {
		n.ID = id
	}
}

func (n *GarageNode) logFile() string { return filepath.Join(filepath.Dir(n.ConfigFile), "garage.log") }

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
