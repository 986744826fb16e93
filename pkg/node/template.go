package node

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

const defaultRPCPort = 3901

// Template is what the user says about a new node. The rest comes from the node it is modelled on.
type Template struct {
	Zone         string
	Capacity     *resource.Quantity
	Tags         []string
	Gateway      bool
	Metadata     *api.Volume
	Data         []api.Volume
	NodeSelector map[string]string
	// RPCAddress is nil when not given, and empty for none.
	RPCAddress *string
	// External is the HOST[:PORT] of a process that the operator does not run.
	External string
	ID       string
}

// ParseVolume reads "500Gi", or a list of size=, class=, claim=, path= and read-only.
func ParseVolume(text string) (v api.Volume, err error) {
	for part := range strings.SplitSeq(text, ",") {
		key, value, named := strings.Cut(strings.TrimSpace(part), "=")
		switch {
		case key == "read-only" && !named:
			v.ReadOnly = true
		case !named:
			v.Size, err = ParseSize(key)
		case value == "":
			err = fmt.Errorf("%s= has no value", key)
		case key == "size":
			v.Size, err = ParseSize(value)
		case key == "class":
			v.StorageClassName = &value
		case key == "claim":
			v.ExistingClaim = value
		case key == "path":
			v.Path = value
		default:
			err = fmt.Errorf("%q is none of size, class, claim and path", key)
		}
		if err != nil {
			return v, err
		}
	}
	switch {
	case v.Size == nil && v.ExistingClaim == "":
		err = errors.New("a volume needs a size or a claim")
	case v.StorageClassName != nil && v.ExistingClaim != "":
		err = errors.New("an existing claim already has its class")
	}
	return v, err
}

// ParseSize reads a Kubernetes quantity. It refuses a slip such as 500m, which is half a byte.
func ParseSize(text string) (*resource.Quantity, error) {
	size, err := api.ParseQuantity(text)
	if err != nil || size.CmpInt64(quorum.LeastCapacity) < 0 {
		return nil, fmt.Errorf("%q is not a size of at least 1Ki, such as 500Gi or 2Ti", text)
	}
	return &size, nil
}

// Manifest is a GarageNode as it belongs in Git.
type Manifest struct {
	render.Header
	Metadata struct {
		api.Ref
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	// Spec is untyped so that a copy keeps the fields that we do not know.
	Spec procedure.Fields `json:"spec"`

	spec api.NodeSpec
}

// Text implements render.Result.
func (m *Manifest) Text(p *render.Printer) { _ = render.YAML(p.Out, m) }

// manifest describes a new node of the cluster. The model may be nil.
func (t Template) manifest(c *inspect.Cluster, name string, model *inspect.Member) (*Manifest, error) {
	if len(name) > api.MaxNodeName || len(validation.IsDNS1123Label(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a node: use at most %d lower-case letters, digits and dashes", name, api.MaxNodeName)
	}
	m := &Manifest{APIVersion: api.Group + "/" + inspect.Nodes.Version, Kind: api.KindNode, Spec: procedure.Fields{}}
	m.Metadata.Ref = api.Ref{Name: name, Namespace: c.Namespace}
	if model != nil {
		var err error
		if m.Spec, err = copySpec(model, name); err != nil {
			return nil, err
		}
	}
	m.Spec["clusterRef"] = api.Ref{Name: c.Name}
	if err := cmp.Or(t.override(m.Spec), m.read()); err != nil {
		return nil, err
	}
	resized := len(t.Data) > 0 && t.Capacity == nil
	if size := dataSize(c, m.spec.Storage); !m.spec.Gateway && !size.IsZero() && (m.spec.Capacity == nil || resized) {
		m.Spec["capacity"], m.spec.Capacity = &size, &size
	}
	return m, t.incomplete(m.spec)
}

func (m *Manifest) read() error {
	text, err := json.Marshal(m.Spec)
	return cmp.Or(err, json.Unmarshal(text, &m.spec))
}

// copySpec keeps everything of a node but what two processes cannot share.
func copySpec(model *inspect.Member, name string) (procedure.Fields, error) {
	var node struct {
		Spec procedure.Fields `json:"spec"`
	}
	if err := model.Node.Decode(&node); err != nil {
		return nil, err
	}
	spec := node.Spec
	for _, own := range []string{"nodeId", "external", "network", "publicEndpoint", "maintenance", "tags"} {
		delete(spec, own)
	}
	var tags []string
	for _, tag := range model.Node.Spec.Tags {
		if tag == model.PodName() {
			tag = name + "-0"
		}
		tags = append(tags, tag)
	}
	if tags != nil {
		spec["tags"] = tags
	}
	storage, _ := spec["storage"].(procedure.Fields)
	paths, _ := storage["dataPaths"].([]any)
	for _, entry := range append(slices.Clone(paths), storage["metadata"], storage["data"]) {
		volume, _ := entry.(procedure.Fields)
		existing, _ := volume["existingClaim"].(string)
		delete(volume, "existingClaim")
		if claim := inspect.Claims.Get(model.Cluster.Snapshot, model.Cluster.Namespace, existing); claim != nil {
			if volume["size"] = claim.Spec.Resources.Requests.Storage(); claim.Spec.StorageClassName != nil {
				volume["storageClassName"] = *claim.Spec.StorageClassName
			}
		}
	}
	// A read-only disk only hands its blocks over, so a new node has no use for one.
	if paths = slices.DeleteFunc(paths, func(v any) bool { return v.(procedure.Fields)["readOnly"] == true }); len(paths) > 0 {
		storage["dataPaths"] = paths
	}
	return spec, nil
}

func (t Template) override(spec procedure.Fields) error {
	set := func(fields procedure.Fields, name string, value any, given bool) {
		if given {
			fields[name] = value
		}
	}
	if t.Zone != "" {
		spec["zone"] = t.Zone
		delete(spec, "zoneFrom")
	}
	set(spec, "capacity", t.Capacity, t.Capacity != nil)
	set(spec, "tags", t.Tags, len(t.Tags) > 0)
	set(spec, "gateway", true, t.Gateway)
	set(spec, "nodeSelector", t.NodeSelector, len(t.NodeSelector) > 0)
	if t.ID != "" {
		if id, err := hex.DecodeString(t.ID); err != nil || len(id) != 32 {
			return errors.New("--node-id takes the 64 hex digits that `garage node id` prints before the @")
		}
		spec["nodeId"] = strings.ToLower(t.ID)
	}
	if address := *cmp.Or(t.RPCAddress, new(string)); address != "" {
		host, port, err := splitAddress(address)
		if err != nil {
			return err
		}
		spec["network"] = procedure.Fields{"rpcPublicAddr": joinAddress(host, port)}
	}
	if t.External != "" {
		host, port, err := splitAddress(t.External)
		spec["external"] = procedure.Fields{"address": host, "port": port}
		delete(spec, "storage")
		return err
	}
	storage, copied := spec["storage"].(procedure.Fields)
	if !copied {
		storage = procedure.Fields{}
	}
	spec["storage"] = storage
	set(storage, "metadata", t.Metadata, t.Metadata != nil)
	if len(t.Data) > 0 {
		delete(storage, "data")
		delete(storage, "dataPaths")
		single := len(t.Data) == 1 && t.Data[0].Path == "" && !t.Data[0].ReadOnly
		set(storage, "data", t.Data[0], single)
		set(storage, "dataPaths", t.Data, !single)
	}
	return nil
}

// incomplete names the flag that is missing or does not apply.
func (t Template) incomplete(spec api.NodeSpec) error {
	external := spec.External != nil
	switch {
	case spec.Zone == "":
		return errors.New("--zone is required")
	case external && spec.NodeID == "":
		return errors.New("--external needs --node-id")
	case external && (t.Metadata != nil || len(t.Data) > 0 || len(t.NodeSelector) > 0):
		return errors.New("an external node takes no --data, --metadata or --node-selector")
	case spec.Gateway && (t.Capacity != nil || (!external && (spec.Storage.Data != nil || len(spec.Storage.DataPaths) > 0))):
		return errors.New("a gateway holds no data, so it takes no --data or --capacity, and cannot be modelled on a storage node")
	case !external && spec.NodeID != "" && cmp.Or(spec.Storage.Metadata, &api.Volume{}).ExistingClaim == "":
		return errors.New("a node on a new metadata volume makes up its own ID; --node-id goes with --external or --metadata claim=NAME")
	case !external && !spec.Gateway && spec.Storage.Data == nil && len(spec.Storage.DataPaths) == 0:
		return errors.New("--data is required, unless the node is a --gateway or --external")
	case !spec.Gateway && spec.Capacity == nil:
		return errors.New("--capacity is required, because no data volume of known size gives it")
	}
	var claims []string
	for _, v := range spec.Storage.Volumes() {
		switch {
		case v.ExistingClaim != "" && slices.Contains(claims, v.ExistingClaim):
			return fmt.Errorf("the claim %s is named twice", v.ExistingClaim)
		case v.ExistingClaim == "" && v.Size == nil && v.Type != api.VolumeEmptyDir:
			return errors.New("the model's claims are gone, so their sizes are not known: give --data and --metadata")
		}
		claims = append(claims, v.ExistingClaim)
	}
	return nil
}

// dataSize adds up the writable data volumes.
func dataSize(c *inspect.Cluster, storage *api.NodeStorage) (total resource.Quantity) {
	if storage == nil {
		return total
	}
	for _, v := range (&api.NodeStorage{Data: storage.Data, DataPaths: storage.DataPaths}).Volumes() {
		switch claim := inspect.Claims.Get(c.Snapshot, c.Namespace, v.ExistingClaim); {
		case v.ReadOnly:
		case v.Size != nil:
			total.Add(*v.Size)
		case claim != nil:
			total.Add(*claim.Spec.Resources.Requests.Storage())
		}
	}
	return total
}

func splitAddress(address string) (host string, port int, err error) {
	host, port = strings.Trim(address, "[]"), defaultRPCPort
	if name, digits, splitErr := net.SplitHostPort(address); splitErr == nil {
		host = name
		port, _ = strconv.Atoi(digits) // zero is refused below
	}
	if port < 1 || port > 65535 || (net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(host, ".")))) > 0) {
		return "", 0, fmt.Errorf("%q is not HOST or HOST:PORT", address)
	}
	return host, port, nil
}

func joinAddress(host string, port int) string {
	return net.JoinHostPort(host, strconv.Itoa(cmp.Or(port, defaultRPCPort)))
}

// rpcAddress is where a node's own spec says that peers reach it, or is empty.
func rpcAddress(spec api.NodeSpec) string {
	if spec.Network.RPCPublicAddr == "" && spec.External != nil {
		return strings.ToLower(joinAddress(spec.External.Address, spec.External.Port))
	}
	return strings.ToLower(strings.TrimSpace(spec.Network.RPCPublicAddr))
}
