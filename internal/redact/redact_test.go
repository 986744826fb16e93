package redact

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const (
	planted = "plantedvalue" // plain enough that no shape finds it by chance
	hexKey  = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
	nodeID  = "753c31ba5fc0acf9fbfbe5e285478450e01b9ba3005f669381e18cc91ebec22c"
)

func learn(t *testing.T, document string) (*Redactor, string) {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(document))
	r := New()
	if err := cmp.Or(err, r.LearnJSON(raw)); err != nil {
		t.Fatal(err)
	}
	out, err := r.JSON(raw)
	if err != nil {
		t.Fatal(err)
	}
	return r, string(out)
}

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func TestEveryPlaceIsClearedAndTeachesItsValue(t *testing.T) {
	for _, place := range []string{
		`spec: {storage: {env: [{name: ANYTHING, value: %s}]}}`,
		`spec: {importKey: {accessKeyId: GK1, secretAccessKey: %s}}`,
		`spec: {secretTemplate: {additionalData: {dsn: %s}}}`,
		`spec: {containers: [{args: [--api-token, %s]}]}`,
		`spec: {csi: {volumeAttributes: {password: %s}}}`,
		`metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"env":[{"name":"A","value":"%s"}]}}'}}`,
		`metadata: {annotations: {garage.rajsingh.info/v1beta2-gateway-tier: '{"env":[{"value":"%s","name":"A"}]}'}}`,
		`metadata: {annotations: {garage.rajsingh.info/a-later-payload: '{"adminToken":"%s"}'}}`,
		`{kind: Secret, stringData: {a: %s}}`,
		`{kind: Secret, data: {a: ` + b64(planted) + `}, unused: "%.0s"}`,
		`{kind: ConfigMap, data: {FROM_ENV: %s}}`,
		`{kind: ConfigMap, data: {garage.toml: "[admin]\nadmin_token = \"%s\"\n"}}`,
		`{kind: ConfigMap, data: {garage.toml: "# rpc_secret='%s'\n"}}`,
		`{kind: ConfigMap, data: {garage.toml: "consul_discovery = { token = '''\n%s''' }"}}`,
	} {
		r, out := learn(t, fmt.Sprintf(place, planted))
		out += r.Text("saw " + planted + " and " + b64(planted))
		if strings.Contains(out, planted) || strings.Contains(out, b64(planted)) {
			t.Errorf("%s\nbecame %s", place, out)
		}
	}
}

func TestBrokenPayloadGoesWhole(t *testing.T) {
	if _, out := learn(t, `a: '{"env":[{"name":"A","value":"`+planted+`'`); strings.Contains(out, planted) {
		t.Error(out)
	}
}

func TestPayloadsInOtherForms(t *testing.T) {
	for _, payload := range []string{
		`[{"name":"A","value":"%s`,
		"{\n  \"env\": [{\"name\": \"A\", \"value\": \"%s",
		` {"env":[{"name":"A","value":"%s"}]}`,
		`https://admin:p@%s@consul:8500`,
	} {
		if _, out := learn(t, fmt.Sprintf("a: %q", fmt.Sprintf(payload, planted))); strings.Contains(out, planted) {
			t.Error(out)
		}
	}
}

func TestWeakTokenThatIsAlsoAName(t *testing.T) {
	_, out := learn(t, `{kind: ConfigMap, metadata: {name: garage}, data: {garage.toml: "admin_token = 'garage'"}}`)
	if !strings.Contains(out, "admin_token = '"+Marker) || !strings.Contains(out, `"name":"garage"`) {
		t.Error(out)
	}
}

func TestVariableThatIsPartOfANameLeavesTheName(t *testing.T) {
	_, out := learn(t, `{metadata: {name: garage-storage-0}, env: [{name: OTEL_SERVICE_NAME, value: garage-storage}]}`)
	if !strings.Contains(out, `"name":"garage-storage-0"`) || !strings.Contains(out, `"value":"`+Marker) {
		t.Error(out)
	}
}

func TestKnownValueInsideOtherBase64(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	r, _ := learn(t, `{kind: Secret, stringData: {token: `+planted+`}}`)
	for range 50 {
		encoded := b64(strings.Repeat("a", random.IntN(5)) + planted + strings.Repeat("b", random.IntN(4)))
		if got := r.Text(encoded); !strings.Contains(got, Marker) || len(got) > len(Marker)+8+16 {
			t.Errorf("%s became %s", encoded, got)
		}
	}
}

func TestUnknownValuesGoByShape(t *testing.T) {
	r := New()
	for line, secret := range map[string]string{
		"handshake with %s failed":                       hexKey,
		"GET /v2/GetKey/%s/x":                            hexKey,
		"got %s.":                                        b64(hexKey),
		"using %s now":                                   "q3Zk8Yx+1LmN0pRsT7uVwA2bCdEfGh/4IjKl5MnOp6Q=",
		"GARAGE_ADMIN_TOKEN=%s next":                     planted,
		`{"level":"info","adminToken":"%s"}`:             planted,
		`{"msg":"bad {\"rpc_secret\":\"%s\"}"}`:          planted,
		`{"name":"GARAGE_METRICS_TOKEN","value":"%s"}`:   planted,
		"{Name:GARAGE_RPC_SECRET Value:%s ValueFrom:nil": "s3cr3t-value",
		"İİİ API-Key=%s":                                 planted,
		"private_key: '%s'":                              planted,
		"name: X_PASSWORD\n  value: \"%s\"":              planted,
		"Authorization: Bearer %s":                       "an-admin-token-with-no-digits",
		"Secret key: %s":                                 "wJalrXUtnFEMI7K7",
		"the token is %s, sorry":                         "hunter2hunter2",
		"dial https://admin:%s@consul:8500":              planted,
		"-----BEGIN EC PRIVATE KEY-----\n%s\n-----END":   planted,
	} {
		if got := r.Text(fmt.Sprintf(line, secret)); strings.Contains(got, secret[2:len(secret)-2]) {
			t.Errorf("kept: %s", got)
		}
	}
}

func TestWhatDiagnosisNeedsIsKept(t *testing.T) {
	document := `
- metadata: {name: garage-admin-token, namespace: storage, annotations: {garage.rajsingh.info/static-credentials-secret: garage-credentials-12a8}}
  spec: {env: [{name: RUST_LOG, value: garage=debug}, {name: GARAGE_CONFIG_FILE, value: /etc/garage/garage.toml}], ref: {secretName: rpc, tokenKey: admin-token}}
  status: {nodeId: ` + nodeID + `, accessKeyId: GKcb2ba4433be9b3eb21a0def0, message: "node ` + nodeID + ` is down"}
- {kind: ConfigMap, data: {garage.toml: "rpc_secret_file = \"/secrets/rpc/rpc-secret\"\ns3_region = \"garage\"\n"}}
`
	if _, out := learn(t, document); strings.Contains(out, Marker) {
		t.Error(out)
	}
	r, _ := learn(t, document+`- {kind: Secret, stringData: {region: garage, endpoint: "http://garage.storage.svc:3900", access-key-id: GKcb2ba4433be9b3eb21a0def0}}`)
	for _, line := range []string{
		"cannot read admin token: context deadline exceeded",
		`{"msg":"Using existing admin token from secret","secret":"garage-admin-token"}`,
		"getting Secret storage/garage-admin-token: not found",
		"key GKcb2ba4433be9b3eb21a0def0 at http://garage.storage.svc:3900 in region garage",
		"connect " + hexKey + "@10.0.0.1:3901 as " + nodeID + " from garage@sha256:" + hexKey,
		"github.com/rajsinghtech/garage-operator/internal/controller.(*GarageNodeReconciler).reconcileStatefulSetWithRecoveryFence",
		"pvc-5e286782-cc7f-4c86-b6aa-79cb303dd9ec",
	} {
		if got := r.Text(line); got != line {
			t.Errorf("%s\nbecame %s", line, got)
		}
	}
}

func TestPlaceholdersShowAgreementAndNothingElse(t *testing.T) {
	r, other := New(), New()
	if a := r.placeholder(hexKey); a != r.placeholder(hexKey+"\n") || a == r.placeholder(nodeID) || a == other.placeholder(hexKey) {
		t.Error("placeholders must be equal for equal values, and only within one report")
	}
}

// Whatever stands around it, in a document or in a log, a Secret's value does not get through.
func FuzzRedact(f *testing.F) {
	f.Add(`{"kind":"ConfigMap","data":{"garage.toml":"rpc_secret = '''x'''"},"n":[1e400,null]}`, "Bearer abc token=")
	f.Add(`{"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{\\"env\\":["}}}`, "-----BEGIN PRIVATE KEY-----\n"+hexKey)
	f.Fuzz(func(t *testing.T, document, text string) {
		if strings.Contains(document+text, "planted") {
			return // it could be the name of an object, and those are spared
		}
		r := New()
		_ = r.LearnJSON([]byte(`{"kind":"Secret","stringData":{"token":"` + planted + `"}}`))
		r.LearnText(text)
		if r.LearnJSON([]byte(document)) == nil {
			if _, err := r.JSON([]byte(document)); err != nil {
				t.Errorf("%q was learned, and then: %v", document, err)
			}
		}
		if out := r.Text(text + planted + text); strings.Contains(out, planted) {
			t.Errorf("%q", out)
		}
	})
}
