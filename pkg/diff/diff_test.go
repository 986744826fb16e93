package diff

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

const (
	rpcValue = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	common   = `metadata_dir = "/data/metadata"
data_dir = "/data/data"
replication_factor = 3
rpc_bind_addr = "[::]:3901"
rpc_secret_file = "/secrets/rpc/rpc-secret"
s3_api.api_bind_addr = "[::]:3900"
s3_api.s3_region = "garage"
admin.api_bind_addr = "[::]:3903"
`
)

// edited is the common file with lines added. A line replaces the one with the same key, and "-key" removes it.
func edited(lines string) string {
	text := "\n" + common
	for line := range strings.Lines(lines) {
		key, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(line, "-")), " ")
		if before, rest, found := strings.Cut(text, "\n"+key+" "); found {
			text = before + rest[strings.IndexByte(rest, '\n'):]
		}
		if !strings.HasPrefix(line, "-") {
			text += strings.TrimSuffix(line, "\n") + "\n"
		}
	}
	return text
}

func side(t testing.TB, text string) Side {
	t.Helper()
	config, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return Side{Config: config, File: func(path string) Secret {
		if path == "/secrets/rpc/rpc-secret" {
			return Secret{Source: path, Value: []byte(rpcValue + "\n")}
		}
		return Secret{Source: path, Err: errors.New("unreadable")}
	}}
}

func summary(r Result) string {
	var parts []string
	for _, d := range r.Differences {
		parts = append(parts, fmt.Sprintf("%s %s: %s / %s", d.Risk, d.Key, d.Legacy, d.Rendered))
	}
	for _, d := range r.NotComparable {
		parts = append(parts, "? "+d.Key)
	}
	if r.Patch != nil {
		patch, _ := json.Marshal(r.Patch["spec"])
		parts = append(parts, string(patch))
	}
	return strings.Join(parts, "; ")
}

func TestCompare(t *testing.T) {
	for _, c := range []struct{ legacy, rendered, want string }{
		{`block_size = "1M"`, ``, `tuning block_size: 1M / 1Mi (default); {"blocks":{"size":"1M"}}`},
		{`compression_level = 0`, `compression_level = "NONE"`, `tuning compression_level: 0 / none; {"blocks":{"compressionLevel":"0"}}`},
		{`rpc_bind_addr = "0.0.0.0:3901"`, ``, `reachability rpc_bind_addr: 0.0.0.0:3901 / [::]:3901; {"network":{"rpcBindAddress":"0.0.0.0:3901"}}`},
		{`s3_api.api_bind_addr = "127.0.0.1:3900"`, ``, `reachability s3_api.api_bind_addr: 127.0.0.1:3900 / [::]:3900`},
		{``, `rpc_public_addr = "a:3901"`, `reachability rpc_public_addr: not set / a:3901`},
		{`-admin.api_bind_addr`, ``, `reachability admin.api_bind_addr: not set / [::]:3903`},
		{``, `s3_web = {bind_addr = "[::]:3902", root_domain = ".a"}`, `reachability s3_web: off / on; {"webApi":{"enabled":false}}`},
		{``, `k2v_api.api_bind_addr = "[::]:3904"`, `reachability k2v_api: off / on; {"k2vApi":null}`},
		{"data_fsync = true\nmetadata_dir = \"/meta\"", ``,
			`identity metadata_dir: /meta / /data/metadata; behaviour data_fsync: true / false (default); {"storage":{"dataFsync":true}}`},
		{`db_engine = "sled"`, ``, `identity db_engine: sled / lmdb (default)`},
		{"-replication_factor\nreplication_mode = \"3\"", ``, ``},
		{"-replication_factor\nreplication_mode = \"2-dangerous\"", ``, `identity replication_factor: 2 / 3; identity consistency_mode: dangerous / consistent (default); ` +
			`{"replication":{"consistencyMode":"dangerous","factor":2}}`},
		{`replication_mode = "3"`, ``, `? replication_factor; ? consistency_mode`},
		{`data_dir = [{path = "/data/data/", capacity = "1T"}]`, ``, ``},
		{`data_dir = [{path = "/b", capacity = "1T"}, {path = "/a", capacity = "100Gi"}]`,
			`data_dir = [{path = "/a", capacity = "107374182400"}, {path = "/b", capacity = "1Ti"}]`, `tuning data_dir[/b].capacity: 1T / 1Ti`},
		{"-data_dir\n[[data_dir]]#1\npath=\"/data/data\"\n[[data_dir]]\npath=\"/b\"", ``, `identity data_dir: /b, /data/data / /data/data`},
		{"-rpc_secret_file\nrpc_secret = \"" + strings.ToUpper(rpcValue) + `"`, ``, ``},
		{"-rpc_secret_file\nrpc_secret = \"" + strings.Repeat("0", 64) + `"`, ``, `identity rpc_secret: fingerprint 66687aad / fingerprint 4884fdaa`},
		{"-rpc_secret_file\nrpc_secret = \"\"", ``, `? rpc_secret`},
		{"-rpc_secret_file\nrpc_secret = \"${RPC}\"", ``, `? rpc_secret`},
		{`-rpc_secret_file`, ``, `? rpc_secret`},
		{`-rpc_secret_file`, `-rpc_secret_file`, ``},
		{`admin.admin_token_file = "/t"`, `admin.admin_token_file = "/t"`, ``},
		{`admin.admin_token = "t"`, `admin.admin_token_file = "/t"`, `? admin.admin_token`},
		{`s3_api.s3_region = "{{ .Region }}"`, `s3_api.s3_region = "{{ .Region }}"`, `? s3_api.s3_region`},
		{`bootstrap_peers = ["${PEER}"]`, ``, `? bootstrap_peers`},
		{`block_size = "lots"`, ``, `? block_size`},
		{`admin.trace_sink = "http://me:pw@otel"`, ``, `reachability admin.trace_sink: http://<masked>@otel / not set`},
		{"sled_cache_capacity = 1\ns3_api.typo = 1", ``, ``},
	} {
		result := Compare(side(t, edited(c.legacy)), side(t, edited(c.rendered)))
		verdict := Different
		if c.want == "" {
			verdict = Equivalent
		} else if c.want[0] == '?' {
			verdict = Undecided
		}
		if got := summary(result); got != c.want || result.Verdict != verdict {
			t.Errorf("%s\n got %s: %s\nwant %s: %s", c.legacy, result.Verdict, got, verdict, c.want)
		}
	}
}

func TestEnvironmentBeatsTheFile(t *testing.T) {
	legacy := side(t, edited("-rpc_secret_file\nrpc_secret = \"\""))
	legacy.Env = map[string]Secret{RPCSecret: {Value: []byte(rpcValue)}}
	if result := Compare(legacy, side(t, common)); result.Verdict != Equivalent {
		t.Error(summary(result))
	}
}

// spellings holds, for a key, groups of values. Those in a group mean the same, and "" leaves the key out.
var spellings = []struct {
	key    string
	groups [][]string
}{
	{"metadata_dir", [][]string{{`"/data/metadata"`, `'/data/metadata/'`}}},
	{"rpc_secret", [][]string{{`"` + rpcValue + `"`, `'` + strings.ToUpper(rpcValue) + `'`}}},
	{"db_engine", [][]string{{``, `"lmdb"`, `"heed"`}, {`"sqlite"`, `"sqlite3"`, `'rusqlite'`}}},
	{"block_size", [][]string{{``, `1048576`, `"1MiB"`, `"1024 kib"`, `0x100000`}, {`"1M"`, `"1mb"`, `1_000_000`}, {`"1.5Mi"`, `"1572864"`}}},
	{"lmdb_map_size", [][]string{{``, `0`, `"1TiB"`}, {`8192`, `8200`, `"8Ki"`}}},
	{"compression_level", [][]string{{``, `1`, `+1`}, {`"none"`, `"None"`}, {`0`}, {`-5`}}},
	{"data_fsync", [][]string{{``, `false`}, {`true`}}},
	{"rpc_timeout_msec", [][]string{{``, `300_000`}, {`1500`}}},
	{"metadata_auto_snapshot_interval", [][]string{{``}, {`"6h"`, `"360 min"`, `"21600"`, `"5 hours, 60m"`}, {`"1d"`, `"24h"`}, {`"1M"`, `"1 month"`}}},
	{"metadata_snapshots_dir", [][]string{{``, `"/data/metadata/snapshots"`}, {`"/snap"`, `"/snap/"`}}},
	{"bootstrap_peers", [][]string{{``, `[]`}, {`["a", "b"]`, `["b", 'a', "b",]`}}},
	{"rpc_bind_addr", [][]string{{`"[::]:3901"`, `"[0:0::0]:3901"`}, {`"0.0.0.0:3901"`}}},
	{"s3_api.s3_region", [][]string{{`"garage"`, `"\u0067arage"`, `"""garage"""`}, {`"eu"`}}},
	{"s3_api.root_domain", [][]string{{``}, {`".s3.example"`, `"s3.example"`}}},
	{"k2v_api.api_bind_addr", [][]string{{``}, {`"[::]:3904"`}}},
	{"consul_discovery.meta", [][]string{{``}, {`{a = "1", b = "2"}`, `{b = '2', a = "1"}`}, {`{a = "2"}`}}},
}

// respell writes the chosen group of each key in a random order and form.
func respell(r *rand.Rand, choice []int) string {
	tables := map[string][]string{}
	for _, i := range r.Perm(len(spellings)) {
		group := spellings[i].groups[choice[i]]
		table, key, nested := strings.Cut(spellings[i].key, ".")
		if !nested {
			table, key = "", table
		}
		if value := group[r.IntN(len(group))]; value != "" {
			tables[table] = append(tables[table], key+" = "+value)
		}
	}
	text, sections := strings.Join(tables[""], " # why\n")+"\n", ""
	for _, table := range []string{"s3_api", "k2v_api", "consul_discovery"} {
		switch lines, form := tables[table], r.IntN(3); {
		case len(lines) == 0:
		case form == 0:
			text += table + " = {" + strings.Join(lines, ", ") + "}\n"
		case form == 1:
			text += table + "." + strings.Join(lines, "\n"+table+".") + "\n"
		default:
			sections += "\n[" + table + "]\n  " + strings.Join(lines, "\n  ") + "\n"
		}
	}
	return []string{"", "\uFEFF"}[r.IntN(2)] + strings.ReplaceAll(text+sections, "\n", []string{"\n", "\r\n"}[r.IntN(2)])
}

func TestRespellingsAreEqualAndThePatchClosesEveryGap(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		choice, other := make([]int, len(spellings)), make([]int, len(spellings))
		for i := range spellings {
			choice[i], other[i] = r.IntN(len(spellings[i].groups)), r.IntN(len(spellings[i].groups))
		}
		legacy := side(t, respell(r, choice))
		if result := Compare(legacy, side(t, respell(r, choice))); result.Verdict != Equivalent {
			t.Fatalf("seed %d: a respelling differs: %s", seed, summary(result))
		}
		if result := Compare(legacy, side(t, respell(r, other))); (result.Verdict == Equivalent) != (fmt.Sprint(choice) == fmt.Sprint(other)) {
			t.Fatalf("seed %d: %v and %v are %s", seed, choice, other, result.Verdict)
		}

		// Patch an empty spec to the other file and then to the legacy one, so that fields are cleared as well as set.
		rendered, object := side(t, respell(r, make([]int, len(spellings)))), []byte("{}")
		for _, goal := range []Side{side(t, respell(r, other)), legacy} {
			var cluster struct{ Spec map[string]any }
			if result := Compare(goal, rendered); result.Patch != nil {
				patch, _ := json.Marshal(result.Patch)
				object, _ = jsonpatch.MergePatch(object, patch)
			}
			if err := json.Unmarshal(object, &cluster); err != nil {
				t.Fatal(err)
			}
			rendered.Config = rendered.Config.WithSpec(cluster.Spec, nil)
			if result := Compare(goal, rendered); result.Verdict != Equivalent {
				t.Fatalf("seed %d: after the patch %s: %s", seed, object, summary(result))
			}
		}
	}
}

func TestParseErrorsPointAndDoNotQuote(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\r\nrpc_secret = " + rpcValue:                "line 2, column 14",
		"a = 1\nrpc_secret = fedcba" + rpcValue:            "line 2, column 14",
		"[admin]\nadmin_token = fedcba\n":                  "line 2, column 15",
		"[admin]\nadmin_token = 0123456789012345678901234": "line 2, column 15",
		"[admin]\nadmin_token = \"fedcba\n":                "line 2",
		"replication_factor = ${N}":                        "placeholders",
		"title = 'something else'":                         "no Garage setting",
		"a = " + strings.Repeat("[", 1e5):                  "more than",
		strings.Repeat("a.", 1e5) + "a = 1":                "more than",
	} {
		_, err := Parse([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "fedcba") || strings.Contains(err.Error(), "012345") {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
}

func TestMasked(t *testing.T) {
	got, err := side(t, "# rpc_secret = 'hush'\nrpc_secret_file = \"/f\"\nadmin = {\"admin_token\" = \"hu\\\"sh\", metrics_require_token = true}\n"+
		"[consul_discovery]\ntoken = '''\nhush'''\n").Config.Masked()
	want := "# rpc_secret = \"<masked>\"\nrpc_secret_file = \"/f\"\nadmin = {\"admin_token\" = \"<masked>\", metrics_require_token = true}\n" +
		"[consul_discovery]\ntoken = \"<masked>\"\n"
	if got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := side(t, `"rpc_secre\u0074" = "hush"`).Config.Masked(); err == nil {
		t.Errorf("printed %q", got)
	}
}

func FuzzCompare(f *testing.F) {
	f.Add(common)
	f.Add(respell(rand.New(rand.NewPCG(1, 0)), []int{0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}))
	f.Add("replication_mode = 'none'\ndata_dir = [{path = '/a', capacity = '1T'}, {path = '/b', read_only = true}]")
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse([]byte(text))
		if err != nil {
			return
		}
		if result := Compare(Side{Config: config}, Side{Config: config}); len(result.Differences) > 0 {
			t.Errorf("differs from itself: %s", summary(result))
		}
		if _, err := json.Marshal(Compare(Side{Config: config}, side(t, common))); err != nil {
			t.Error(err)
		}
		_, _ = config.Masked()
	})
}

func FuzzUnits(f *testing.F) {
	for _, seed := range []string{"6h", "1 day, 2.5 hours", "600", "1.5 GiB", "1M"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := parseInterval(text); err == nil {
			// Large values pass through a float.
			if again, err := parseInterval(formatInterval(d)); err != nil || d < 0 || (again-d).Abs() > time.Second {
				t.Errorf("%q is %v, then %v (%v)", text, d, again, err)
			}
		}
		if n, err := parseSize(text); err == nil && size.fromSpec(formatSize(n)) != n {
			t.Errorf("%q is %d, written %s", text, n, formatSize(n))
		}
	})
}
