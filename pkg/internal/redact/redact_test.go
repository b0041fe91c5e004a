package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func forget(t *testing.T) {
	t.Helper()
	clear(known.byStart)
	clear(known.names)
}

func object(t *testing.T, text string) map[string]any {
	t.Helper()
	var decoded map[string]any
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

// shapes are texts in which § stands for a credential.
var shapes = []string{
	"s3.secret-key: §",
	"a: b\n  s3.access.key: §\nc: d",
	"+    fs.azure.account.key.pay.blob.core.windows.net: §",
	"cannot use password=§, giving up",
	"user=a password=§ host=b",
	"db.password = §\ndb.user = a",
	"started with -Ds3.secret-key=§ -Dother=1",
	"export DB_PASS=§",
	"DB_PASSWORD_PROD=§",
	"token -> §",
	`{"apiKey":"§","n":1}`,
	`{"m":"{\"s3.secret-key\":\"§\",\"a\":\"b\"}"}`,
	`{"name":"DB_PASSWORD","value":"§"}`,
	"- name: DB_PASSWORD\n  value: §\n- name: HOST\n  value: db",
	"EnvVar(name=API_TOKEN, value=§, valueFrom=null)",
	"<name>fs.s3a.secret.key</name>\n<value>§</value>",
	`PlainLoginModule required username="a" password="§";`,
	`WITH ('connector' = 'jdbc', 'password' = '§')`,
	"jdbc:postgresql://app:§@db:5432/pay",
	"jdbc:mysql://db/pay?user=a&password=§&ssl=true",
	"jdbc:sqlserver://db;password=§;encrypt=true",
	"jdbc:oracle:thin:scott/§@db:1521/pay",
	"https://b.example/job.jar?X-Amz-Expires=60&X-Amz-Signature=§",
	"https://b.example/job.jar?sv=2024&sig=§ failed",
	"Authorization: Bearer §",
	"sent bearer § to the server",
	"run --password § --topic a",
	"run --db.password=§ --topic a",
	"[--password, §, --topic, a]",
	`["--token","§","--topic"]`,
	"args:\n- --password\n- §\n- --topic",
	"curl -sS -u me:§ https://example.com",
	"Loading configuration property: s3.access-key, §",
	"private-key: |\n  §\n  §\nnext: 1",
	"(Diff: FlinkDeploymentSpec[image : a:1 -> a:2, flinkConfiguration.s3.secret-key : § -> §, job.parallelism : 1 -> 2]), starting reconciliation.",
	"Diff: FlinkDeploymentSpec[job.args.0 : null -> --password, job.args.1 : null -> §]",
	"Diff: FlinkDeploymentSpec[podTemplate.spec.containers.0.env.2.value : § -> §]",
	"s3.secret-key: §\r",
	"$internal.application.program-args: --password;§;--topic;a",
	"$internal.application.program-args: --db.secret=§;--topic;a",
	"$internal.application.program-args: --url;jdbc:mysql://db/pay?password=§;--topic;a",
	"connecting to app:§@tcp(db:3306)/pay",
	"posting to https://hooks.slack.com/services/§",
	"Loading configuration property: $internal.application.program-args, --token;§",
}

func TestTextMasksEachShapeAndNothingElse(t *testing.T) {
	forget(t)
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // The seed makes a failure repeatable.
	for _, shape := range shapes {
		want := strings.TrimSuffix(strings.ReplaceAll(shape, "§", Mask), "\r")
		for range 20 {
			credential := fmt.Sprintf("k%x+_%X9", random.Uint32(), random.Uint32())
			if got := Text(strings.ReplaceAll(shape, "§", credential)); got != want {
				t.Errorf("with %s:\n got %q\nwant %q", credential, got, want)
				break
			}
		}
	}
}

func TestTextMasksAwkwardValues(t *testing.T) {
	forget(t)
	for text, want := range map[string]string{
		"password: two words, and more":                                 "password: ***",
		`{"password":"a\"b\\","user":"c"}`:                              `{"password":"***","user":"c"}`,
		`"{\"password\":\"a\\\"b\",\"user\":\"c\"}"`:                    `"{\"password\":\"***\",\"user\":\"c\"}"`,
		"x 'password' = 'it''s' y":                                      "x 'password' = '***' y",
		"bad a.token: s3.secret-key: abc":                               "bad a.token: ***: ***",
		"sent Basic YXBwOmh1bnRlcjI= twice":                             "sent Basic *** twice",
		"postgres://app:p@ss@db/pay":                                    "postgres://app:***@db/pay",
		"postgres://app:p@s/s@db/pay":                                   "postgres://app:***@db/pay",
		"s3://key:ab/cd+ef@bucket/path":                                 "s3://key:***@bucket/path",
		"pass\x1b[0mword: \x1b[31mhunter2":                              "password: ***",
		"Spec[a.password : one two -> three, four]":                     "Spec[a.password : *** -> ***]",
		"was a.token: old1 -> new1 now":                                 "was a.token: *** -> *** now",
		"-----BEGIN PRIVATE KEY-----\nAAAA\nBB==\n-----END PRIVATE KEY": "-----BEGIN PRIVATE KEY-----\n***\n-----END PRIVATE KEY",
		"password: ${DB_PASSWORD:-hunter2}":                             "password: ***",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

var innocent = []string{
	"s3://pay/savepoints/savepoint-3f1a9c-0123456789ab",
	"s3://pay/token=7/savepoint-1",
	"abfss://state@account.dfs.core.windows.net/savepoints",
	"http://registry:5000/flink@sha256:0123",
	`cannot pull image "registry.example/team/token:1.2"`,
	"image auth-token:1.2 was not found",
	`secret "db-password" not found`,
	"Secret db-password: not found",
	`MountVolume.SetUp failed for volume "api-token" : secret "api-token" not found`,
	"secretName: db-password",
	"kubernetes.secrets: tls:/opt/tls",
	"secret:\n  secretName: tls",
	`{"secret":{"secretName":"tls"},"token":null}`,
	"automountServiceAccountToken: false",
	"fs.s3a.aws.credentials.provider: com.amazonaws.auth.DefaultAWSCredentialsProviderChain",
	"org.apache.hadoop.security.token.InvalidToken: expired",
	"getting credentials: exec: executable aws not found",
	"token-service: healthy",
	"Basic authentication failed for the job Basic WordCount",
	"password: ${DB_PASSWORD}",
	"password: <fill me in>",
	"password: '*** (before)'",
	"kubectl flink rollback refresh-token -n pay --to-revision 3",
	"kubectl create secret generic db-password -n pay",
	"run --token --verbose",
	"tabs\tand\nnewlines, 日本語 ✓",
}

func TestTextLeavesInnocentTextAlone(t *testing.T) {
	forget(t)
	for _, text := range innocent {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestTextRemovesControls(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[2J\x1b[1;31mred\x1b[0m":    "red",
		"a\x1b]0;title\ab":               "ab",
		"a\x1b]8;;http://x\x1b\\b":       "ab",
		"a\rb\bc\x00d\x7fe\u009b2Jf":     "abcdef",
		"a\u202eb\u2066c\u200fd\u2028e":  "abcde",
		"bad \x9b byte, lone escape\x1b": "bad \ufffd byte, lone escape",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

const job = `{"kind": "FlinkDeployment", "metadata": {"name": "ledger", "namespace": "payments"}, "spec": {
	"flinkConfiguration": {"s3": {"secret": {"key": "nested/K3y"}}, "a.password": "payments", "b.password": "flink", "c.password": "postgres",
		"d.password": 987654321, "sasl.jaas.config": "Module required password=\"jaas-Pa55\";", "state.savepoints.dir": "s3://bucket-7/sp"},
	"job": {"jarURI": "https://me:url%40Pa55@host/job.jar", "args": ["--password", "arg Pa55", "--api-key=two Words1", "--topic", "orders"]},
	"podTemplate": {"spec": {"containers": [{"env": [{"name": "DB_PASSWORD", "value": "env-Pa55"}, {"name": "HOST", "value": "db.internal"},
		{"name": "API_TOKEN", "valueFrom": {"secretKeyRef": {"name": "api-token", "key": "token"}}}]}]}}}}`

func TestRememberedValuesAreMaskedWithoutTheirKeys(t *testing.T) {
	forget(t)
	Remember(object(t, job))
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	Remember(map[string]any{"kind": "Secret", "data": map[string]any{"password": encode("stored-1\n"), "bucket": encode("bucket-7"), "x": encode("Zx81kQ02mmPw7")}})

	for _, credential := range []string{
		"nested/K3y", "nested%2FK3y", "jaas-Pa55", "url@Pa55", "arg Pa55", "two Words1", "env-Pa55", encode("env-Pa55"), "postgres", "stored-1", "Zx81kQ02mmPw7",
	} {
		if got := Text("rejected " + credential + "."); got != "rejected ***." {
			t.Errorf("%q came out as %q", credential, got)
		}
	}
	const kept = "kubectl flink status ledger -n payments; s3://bucket-7/sp postgres:16 /data/postgres orders db.internal api-token"
	if got := Text(kept); got != kept {
		t.Errorf("got %q, want %q", got, kept)
	}
}

func TestObjectMasksACopy(t *testing.T) {
	forget(t)
	original := object(t, job)
	want := strings.NewReplacer(
		"nested/K3y", Mask, `d": "payments"`, `d": "***"`, `"flink"`, `"***"`, "postgres", Mask, "987654321", `"***"`,
		`Module required password=\"jaas-Pa55\";`, Mask, "url%40Pa55", Mask, "arg Pa55", Mask, "two Words1", Mask, "env-Pa55", Mask,
	).Replace(job)
	if diff := cmp.Diff(object(t, want), Object(original)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(object(t, job), original); diff != "" {
		t.Errorf("the original changed:\n%s", diff)
	}
}

func TestObjectLooksInsideStrings(t *testing.T) {
	for text, want := range map[string]string{
		`{"kind":"Secret","data":{"user":"YQ=="},"stringData":{"host":"h"}}`:             `{"kind":"Secret","data":{"user":"***"},"stringData":{"host":"***"}}`,
		`{"data":{"config.yaml":"a: b\ns3.secret-key: abc\n"}}`:                          `{"data":{"config.yaml":"a: b\ns3.secret-key: '***'\n"}}`,
		`{"last":"{\"args\":[\"--token\",\"abc\"],\"nonce\":9007199254740993}"}`:         `{"last":"{\"args\":[\"--token\",\"***\"],\"nonce\":9007199254740993}"}`,
		`{"applied":"{\"data\":{\"a\":\"YQ==\"},\"kind\":\"Secret\"}","b":"{ \"z\":1}"}`: `{"applied":"{\"data\":{\"a\":\"***\"},\"kind\":\"Secret\"}","b":"{ \"z\":1}"}`,
	} {
		forget(t)
		if diff := cmp.Diff(object(t, want), Object(object(t, text))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPairShowsWhichCredentialsChanged(t *testing.T) {
	forget(t)
	a, b := Pair(
		object(t, `{"a.token":"1","b.token":"2","c.token":"3","file":"x: 1\npassword: old","env":[{"name":"A_TOKEN","value":"4"}]}`),
		object(t, `{"a.token":"2","b.token":"1","c.token":"3","file":"x: 2\npassword: new","env":[{"name":"B"},{"name":"A_TOKEN","value":"4"}]}`),
	)
	want := []map[string]any{
		object(t, `{"a.token":"*** (before)","b.token":"*** (before)","c.token":"***","file":"x: 1\npassword: *** (before)","env":[{"name":"A_TOKEN","value":"***"}]}`),
		object(t, `{"a.token":"*** (after)","b.token":"*** (after)","c.token":"***","file":"x: 2\npassword: *** (after)","env":[{"name":"B"},{"name":"A_TOKEN","value":"***"}]}`),
	}
	if diff := cmp.Diff(want, []map[string]any{a, b}); diff != "" {
		t.Error(diff)
	}
}

func TestHasCredentials(t *testing.T) {
	for text, want := range map[string]bool{
		job: true,
		`{"env":[{"name":"DB_PASSWORD","valueFrom":{"secretKeyRef":{"name":"db","key":"password"}}}]}`: false,
		`{"flinkConfiguration":{"s3.secret-key":"${KEY}","kubernetes.secrets":"tls:/tls"}}`:            false,
	} {
		if got := HasCredentials(object(t, text)); got != want {
			t.Errorf("HasCredentials(%s) = %t", text, got)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	forget(t)
	var group sync.WaitGroup
	for i := range 200 {
		group.Go(func() {
			credential := fmt.Sprintf("Shared-prefix-%d", i)
			Remember(map[string]any{"password": credential})
			if got := Text(credential); got != Mask {
				t.Errorf("Text(%q) = %q", credential, got)
			}
		})
	}
	group.Wait()
}

func FuzzText(f *testing.F) {
	for _, seed := range append(innocent, shapes...) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		forget(t)
		if got := Text(text + "\ns3.secret-key: Canary-71\n"); strings.ContainsFunc(got, isControl) || strings.Contains(got, "Canary-71") {
			t.Errorf("got %q", got)
		}
		if masked, _ := Object(map[string]any{"field": text})["field"].(string); text != "" && text[0] == '{' && json.Valid([]byte(text)) && !json.Valid([]byte(masked)) {
			t.Errorf("masking broke the JSON: %q", masked)
		}
	})
}

func BenchmarkText(b *testing.B) {
	for i := range 1100 {
		Remember(map[string]any{"password": fmt.Sprintf("Credential-%d", i)})
	}
	const line = "2026-01-01 10:00:00,123 INFO org.apache.flink.runtime.checkpoint.CheckpointCoordinator [] - Completed checkpoint 7 (size=1204 bytes)."
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		Text(line)
	}
}

func TestSensitive(t *testing.T) {
	for want, keys := range map[bool]string{
		true: "s3.sse.key AZURE_STORAGE_KEY PRIVATE_KEY_B64 DB_PW OTEL_EXPORTER_OTLP_HEADERS API_KEY_EU --pass --db-pass dbPass SENTRY_DSN SLACK_WEBHOOK_URL " +
			"containerized.master.env.DB_PASSWORD_PROD serviceAccountKeyJson fs.azure.account.key.pay.dfs.core.windows.net AWS_ACCESS_KEY_ID",
		false: "key topologyKey s3.entropy.key --partition-key PRIMARY_KEY monkey bypass PUBLIC_KEY SSH_KEY_FILE secretKeyRef httpHeadersEnabled " +
			"external-resource.gpu.kubernetes.config-key keytab",
	} {
		for key := range strings.FieldsSeq(keys) {
			if Sensitive(key) != want {
				t.Errorf("Sensitive(%s) is %v", key, !want)
			}
		}
	}
}
