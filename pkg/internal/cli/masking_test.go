package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	"sigs.k8s.io/yaml"

	"kubectl-flink/pkg/internal/action"
	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/inspect"
	"kubectl-flink/pkg/internal/manifest"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/render"
	"kubectl-flink/pkg/internal/ui"
)

// planted is a manifest with a credential in every place, each spelled as the syntax around it needs: plain, in SQL, in JAAS and in a URL.
func planted(credential, version, mode string) string {
	inJSON := func(text string) string { return strings.TrimSuffix(string(lo.Must(json.Marshal(text)))[1:], `"`) }
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(credential)
	pod := `{"metadata": {"annotations": {"example.com/token": "PLAIN"}}, "spec": {
		"initContainers": [{"name": "fetch", "image": "a", "command": ["fetch", "--api-key", "PLAIN"], "args": ["--token=PLAIN"]}],
		"containers": [{"name": "flink-main-container",
			"env": [{"name": "DB_PW", "value": "PLAIN"}, {"name": "STORE_KEY_B64", "value": "PLAIN"}, {"name": "DB_URL", "value": "jdbc:mysql://me:URL@db/a"},
				{"name": "SETTINGS", "value": "NESTED"}],
			"livenessProbe": {"httpGet": {"port": 1, "httpHeaders": [{"name": "Authorization", "value": "PLAIN"}]}}}],
		"volumes": [{"name": "a", "csi": {"driver": "a", "volumeAttributes": {"accountKey": "PLAIN"}}}]}}`
	return strings.NewReplacer(
		"PLAIN", inJSON(credential), "SQL", inJSON(strings.ReplaceAll(credential, "'", "''")), "JAAS", inJSON(escaped), "://me:URL", "://me:"+url.QueryEscape(credential),
		"=URL", "="+url.QueryEscape(credential), "NESTED", inJSON(`{"db":{"password":"`+inJSON(credential)+`"}}`), "BASE64", base64.StdEncoding.EncodeToString([]byte(credential)),
	).Replace(`{"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment", "metadata": {"name": "ledger", "annotations": {"api-token": "PLAIN"}},
	"spec": {"image": "flink:1", "flinkVersion": "` + version + `", "mode": "` + mode + `", "serviceAccount": "flink",
		"flinkConfiguration": {"s3": {"sse": {"key": "PLAIN"}}, "s3.secret-key": "PLAIN", "containerized.master.env.API_TOKEN": "PLAIN",
			"properties.sasl.jaas.config": "Login required password=\"JAAS\";", "env.java.opts.all": "-Xss1m -Ddb.password=\"JAAS\""},
		"logConfiguration": {"log4j-console.properties": "appender.http.url = https://logs/?token=URL"},
		"ingress": {"template": "/a", "annotations": {"auth-password": "PLAIN"}},
		"jobManager": {"resource": {"memory": "1g"}}, "taskManager": {"resource": {"memory": "1g"}, "podTemplate": ` + pod + `}, "podTemplate": ` + pod + `,
		"job": {"jarURI": "https://me:URL@jars/a.jar?sig=URL", "parallelism": 1,
			"args": ["--password", "PLAIN", "--db.secret=PLAIN", "--sql", "CREATE CATALOG c WITH ('password' = 'SQL', 'a' = 'b')", "--last"]}}}
	{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"a": "PLAIN"}, "data": {"b": "BASE64"}}
	{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"password": "PLAIN", "job.sql": "-- a\nWITH (\n  'password' = 'SQL'\n);"}}`)
}

// outputs is all that can be printed of a manifest, by the name of what prints it.
func outputs(t *testing.T, credential, text string) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, line := range []string{"render", "render -ojson", "deploy --dry-run=client", "deploy --dry-run=client --driver=direct -oyaml"} {
		r := execute(t.Context(), text, append(strings.Fields(line), "-f-")...)
		if all[line] = r.stdout + r.stderr; r.code != 0 {
			t.Fatalf("%s with %q: %s", line, credential, r.stderr)
		}
		if line == "render -ojson" {
			requireParsable(t, r.stdout)
		}
	}
	all["an error"] = execute(t.Context(), strings.Replace(text, `"parallelism"`, `"paralelism"`, 1), "render", "-f-").stderr

	bundle := lo.Must(manifest.Read(t.Context(), manifest.Source{Filenames: []string{"-"}, Stdin: strings.NewReader(text)}))
	job := bundle.Resources[0]
	differences := []action.Difference{{Changed: true, After: job.Object}}
	for _, other := range bundle.Others {
		differences = append(differences, action.Difference{Changed: true, After: other.Object})
	}
	for _, format := range []ui.Format{ui.Text, ui.JSON} {
		var out bytes.Buffer
		console := ui.NewConsole(nil, &out, &out)
		console.Format = format
		console.Object(job.Object)
		console.Differences(differences)
		console.History(&record.Record{Revisions: []record.Revision{{Manifest: job}}}, job)
		all["history and diff, as "+string(format)] = out.String()
	}
	all["a report"] = reportOf(bundle)
	if !strings.Contains(credential, "***") {
		args := string(lo.Must(json.Marshal([]string{"--token", credential})))
		all["a hint"] = commandLine(execute(t.Context(), "", "upgrade", "a", "--set", "flinkConfiguration.db.password="+credential, "--set", "job.args="+args).cmd)
	}
	return all
}

// reportOf holds the objects as a cluster has them, in which the credentials are already joined and quoted.
func reportOf(bundle *manifest.Bundle) string {
	job, archive := bundle.Resources[0], &inspect.Archive{}
	archive.Add("job", job.Object, nil)
	archive.Add("record", record.Record{Revisions: []record.Revision{{Manifest: job}}}, nil)
	for _, object := range lo.Must(render.Cluster(job, render.Launch{Generation: 1})).All() {
		archive.Add("cluster", object, nil)
	}
	var packed bytes.Buffer
	lo.Must0(archive.Write(&packed))
	var text strings.Builder
	for files := tar.NewReader(lo.Must(gzip.NewReader(&packed))); lo.T2(files.Next()).B == nil; {
		lo.Must(io.Copy(&text, files))
	}
	// A value that the legacy format cannot hold changes the file's name, and with it its place among the others.
	return strings.Join(slices.Sorted(strings.Lines(strings.ReplaceAll(text.String(), flinkconf.LegacyFile, flinkconf.StandardFile))), "")
}

func requireParsable(t *testing.T, list string) {
	t.Helper()
	var rendered struct {
		Items []struct{ Data map[string]string }
	}
	if err := json.Unmarshal([]byte(list), &rendered); err != nil {
		t.Fatal(err)
	}
	for _, item := range rendered.Items {
		for name, file := range item.Data {
			if _, err := yaml.YAMLToJSON([]byte(file)); err != nil && strings.HasSuffix(name, ".yaml") {
				t.Fatalf("%s does not parse: %v\n%s", name, err, file)
			}
		}
	}
}

// Output that is the same whatever the credential is gives away no part of it, however short.
func TestNoOutputDependsOnACredential(t *testing.T) {
	isolate(t)
	random := rand.New(rand.NewPCG(15, 0))
	alphabets := []string{"abcdefghijklmnopqrstuvwxyz", "0123456789", "abcXYZ019+/=", `!"#$%&'()*+,-./:;<=>?@[\]^_{|}~` + "`", "a1 \t\n'\";#", "äß日本語🔑é"}
	for _, cluster := range [][2]string{{"v1_19", "native"}, {"v1_20", "standalone"}, {"v2_1", "native"}} {
		const plain = "Reference-7"
		want := outputs(t, plain, planted(plain, cluster[0], cluster[1]))
		for name, text := range want {
			if strings.Contains(text, plain) || text == "" {
				t.Fatalf("%s prints:\n%s", name, text)
			}
		}
		for round := range 24 {
			alphabet, letters := []rune(alphabets[round%len(alphabets)]), make([]rune, 1+random.IntN([]int{3, 8, 40, 400}[round%4]))
			for i := range letters {
				letters[i] = alphabet[random.IntN(len(alphabet))]
			}
			credential := string(letters)
			if strings.Trim(credential, "* \t\n") == "" {
				continue // It is no more than its own mask.
			}
			for name, got := range outputs(t, credential, planted(credential, cluster[0], cluster[1])) {
				if diff := cmp.Diff(want[name], got); diff != "" {
					t.Fatalf("%s in %v depends on %q:\n%s", name, cluster, credential, diff)
				}
			}
		}
	}
}
