package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

func durabilityChecks() []Check {
	return []Check{
		{"volume-ephemeral", Warning, "A node keeps its identity or its data on an EmptyDir, and loses it with its Pod.", volumeEphemeral},
		{"claims-not-retained", Warning, "With pvcRetentionPolicy.whenDeleted: Delete, deleting the cluster or a node erases its disks.", claimsNotRetained},
		{"rpc-address-shared", Warning, "Several identities advertise one RPC address, so peers reach only one of them.", rpcAddressShared},
		{"node-id-shared", Error, "Several GarageNodes have one Garage identity.", nodeIDShared},
		{"factor-mismatch", Error, "An edge gateway has another replication factor than its store. Garage exits when it meets a peer with a higher one.", factorMismatch},
	}
}

func volumeEphemeral(s *Subject) {
	s.cannotSee(inspect.Nodes.Collection)
	for _, in := range s.specs() {
		for _, field := range in.Set("type=" + api.VolumeEmptyDir) {
			volume, loss := strings.TrimSuffix(field.Path, ".type"), "its data"
			if strings.HasSuffix(volume, "metadata") {
				loss = "its identity, and leaves a dead role in the layout"
			}
			s.Report(in.object, "use a volume with a size and a storage class", "%s of %s is an EmptyDir: a Pod that is replaced loses %s", volume, in.name, loss)
		}
	}
}

func claimsNotRetained(s *Subject) {
	if len(s.fields().Set("spec.storage.pvcRetentionPolicy.whenDeleted=Delete")) == 0 {
		return
	}
	remedy := render.Kubectl(s.Namespace, "patch", s.Object(), "--type=merge", "-p", `{"spec":{"storage":{"pvcRetentionPolicy":{"whenDeleted":"Retain"}}}}`)
	if s.Survey.Manifests != nil {
		remedy = "set it to Retain"
	}
	s.Report(s.Object(), remedy, "storage.pvcRetentionPolicy.whenDeleted is Delete: deleting the cluster or a node, also by a GitOps prune, erases its disks")
}

// rpcAddresses are who advertises which address. The members of a tier are counted from its spec,
// so that the answer is the same before they exist.
func (s *Subject) rpcAddresses() domains {
	all, shared := domains{}, s.Spec.Network.RPCPublicAddr
	if shared == "" && s.Spec.PublicEndpoint != nil && len(s.fields().Set("publicEndpoint.loadBalancer.perNode")) == 0 && s.fields().Value("spec.publicEndpoint.type") == "LoadBalancer" {
		shared = "of the cluster's publicEndpoint"
	}
	tier := func(name string, spec api.Tier, fallback string) {
		if s.Policy(name) != api.PolicyAuto || (strings.Contains(spec.RPCPublicAddr, "{ordinal}") && s.Shape() != api.ShapeEdge) {
			return
		}
		for i := range min(spec.Replicas, api.MaxReplicas) {
			all.add(cmp.Or(spec.RPCPublicAddr, fallback), fmt.Sprintf("%s-%s-%d", s.Name, name, i))
		}
	}
	if s.Spec.Storage != nil {
		tier(api.TierStorage, s.Spec.Storage.Tier, shared)
	}
	if s.Shape() == api.ShapeEdge {
		tier(api.TierGateway, *s.Spec.Gateway, shared)
	} else if s.Spec.Gateway != nil {
		tier(api.TierGateway, *s.Spec.Gateway, "")
	}
	for _, m := range s.Members {
		switch backing := m.Backing(); {
		case backing == inspect.Auto || backing == inspect.Bare:
		case m.Node.Spec.Network.RPCPublicAddr != "":
			all.add(m.Node.Spec.Network.RPCPublicAddr, m.Name)
		case backing == inspect.External:
			all.add(net.JoinHostPort(m.Node.Spec.External.Address, strconv.Itoa(cmp.Or(m.Node.Spec.External.Port, 3901))), m.Name)
		case backing == inspect.Manual && m.Stores() && m.Node.Spec.PublicEndpoint == nil:
			all.add(shared, m.Name)
		}
	}
	return all
}

// eachShared calls found for each name that several have.
func (d domains) eachShared(found func(name string, holders []string)) {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if len(d[name]) > 1 {
			found(name, d[name])
		}
	}
}

func rpcAddressShared(s *Subject) {
	s.cannotSee(inspect.Nodes.Collection)
	s.rpcAddresses().eachShared(func(address string, nodes []string) {
		s.Report(s.Object(), "give each its own: put {ordinal} in the tier's rpcPublicAddr, or set network.rpcPublicAddr on each node",
			"%s all advertise the RPC address %s, so a peer that dials it reaches only one of them", render.Names(nodes), address)
	})
}

func nodeIDShared(s *Subject) {
	s.cannotSee(inspect.Nodes.Collection)
	ids := domains{}
	for _, m := range s.Members {
		ids.add(m.ID(), m.Name)
	}
	ids.eachShared(func(id string, nodes []string) {
		s.Report(inspect.Nodes.Object(nodes[1]), "give a new node a metadata volume of its own, and do not copy nodeId",
			"%s have the same Garage identity, %s", render.Names(nodes), api.ShortID(id))
	})
}

func factorMismatch(s *Subject) {
	if s.Shape() != api.ShapeEdge {
		return
	}
	if s.Store == nil || s.Store.Spec.Storage == nil {
		s.Skip(errors.New("its store is not here"))
	} else if s.Store.Factor() != s.Factor() {
		s.Report(s.Object(), fmt.Sprintf("set its spec.replication.factor to %d", s.Store.Factor()),
			"this gateway has replication factor %d and its store %s has %d; the side with the lower one exits when they meet", s.Factor(), s.Store.Name, s.Store.Factor())
	}
}
