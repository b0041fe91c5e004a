package cli

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kubectl-flink/pkg/internal/manifest"
)

const awkwardSQL = "  -- it's: {{ a }} ${B} #\n\tINSERT 'é' ;  \n---\n::set-output\n"

func enterPrograms(t *testing.T) {
	isolate(t)
	t.Chdir(t.TempDir())
	write(t, "a.sql", "\uFEFF"+strings.ReplaceAll(awkwardSQL, "\n", "\r\n"))
	write(t, "a.py", "for token in tokens:\n    token = token.lower()\npassword = os.environ['PASSWORD']\n")
	write(t, "leaky.sql", "CREATE TABLE a WITH (\n'password' = 'hunter2');")
	write(t, "rewinding.sql", "SET 'execution.savepoint.path' = 's3://b/1';")
	write(t, "query.sql", "SELECT 1;")
	write(t, "empty.sql", "\n")
}

func TestInitPassesOurOwnChecks(t *testing.T) {
	enterPrograms(t)
	for _, program := range []string{"--jar /opt/flink/usrlib/a.jar", "--jar target/a#1.jar", "--python a.py", "--sql a.sql --secret s3 -n pay"} {
		for dir, want := range map[string]string{
			"s3p://b": "flink-s3-fs-presto-*.jar", "s3a://b/no/ --flink-version 2.1.0": "flink-s3-fs-hadoop-2.1.0.jar", "gs://b/no": "dir: gs://b/no/checkpoints",
			"abfss://c@a.dfs.core.windows.net/f --flink-version v1_18": "flink-azure-fs-hadoop-*", "hdfs:///f": "hdfs:///f/no/ha", "file:///state": "claimName: no-state",
		} {
			line := "init no --image a:1.19 " + program + " --state-dir " + dir
			r := flink(t, line)
			if r.code != 0 || !strings.Contains(r.stdout, want) || strings.Contains(r.stderr, "warning") {
				t.Fatalf("%s: exit %d, want %s in:\n%s%s", line, r.code, want, r.stdout, r.stderr)
			}
			for _, driver := range []string{"operator", "direct"} {
				if checked := execute(t.Context(), r.stdout, "deploy", "-f-", "--dry-run=client", "--driver="+driver); checked.code != 0 || checked.stderr != "" {
					t.Errorf("%s, under the %s driver: %s", line, driver, checked.stderr)
				}
			}
		}
	}
}

func TestInitKeepsAProgramAsItIs(t *testing.T) {
	enterPrograms(t)
	t.Setenv("GITHUB_ACTIONS", "true")
	r := flink(t, "init a --image flink:1.20 --state-dir s3://b --sql a.sql")
	bundle := lo.Must(manifest.Read(t.Context(), manifest.Source{Filenames: []string{"-"}, Stdin: strings.NewReader(r.stdout)}))
	if data, _ := bundle.Others[0].Object["data"].(map[string]any); data["job.sql"] != awkwardSQL {
		t.Errorf("got %q", data)
	}
}

func TestInitReadsTheVersionFromATag(t *testing.T) {
	isolate(t)
	for image, want := range map[string]string{
		"flink:1.19.2-java17": "hadoop-1.19.2.jar", "apache/flink:2.1": "v2_1", "shop/orders:7-flink1.18": "v1_18", "shop/flink-orders:1.19": "pass --flink-version",
		"flink:1.20.1 --flink-version 2.1": "tag says Flink 1.20.1",
	} {
		if r := flink(t, "init a --jar /a.jar --state-dir s3://b --image "+image); !strings.Contains(r.stdout+r.stderr, want) {
			t.Errorf("%s: want %s in:\n%s%s", image, want, r.stdout, r.stderr)
		}
	}
}

func TestInitRefuses(t *testing.T) {
	enterPrograms(t)
	const sound = "init a --image a --state-dir s3://b "
	for line, want := range map[string]string{
		sound:                                                            "needs one program",
		sound + "--jar a --sql a.sql":                                    "needs one program",
		"init a --jar a --state-dir s3://b":                              "needs --image",
		"init a --jar a --image a":                                       "needs --state-dir",
		sound + "--jar a --state-dir /data":                              "takes a URL",
		sound + "--jar a --state-dir s3:///a":                            "names no bucket",
		sound + "--jar a --state-dir file://data":                        "three slashes",
		sound + "--jar a --flink-version 1.16":                           "1.18 and later",
		sound + "--jar a --flink-version latest":                         "takes a release",
		sound + "--jar a --image A:":                                     "error: spec.image cannot be",
		sound + "--jar a --set job.paralelism=1":                         "did you mean",
		sound + "--jar a --set job.parallelism=1000":                     "above the pipeline.max-parallelism",
		sound + "--sql absent.sql":                                       "absent.sql: no such file",
		sound + "--sql .":                                                "error: .: is a directory",
		sound + "--sql rewinding.sql":                                    "pass --from",
		sound + "--sql query.sql":                                        "no INSERT",
		sound + "--sql a.py":                                             "did you mean --python?",
		sound + "--jar a --secret A=hunter2":                             "not the name of a Secret",
		sound + "--sql empty.sql":                                        "is empty",
		sound + "--sql leaky.sql":                                        "line 2 of the program holds a credential",
		"init My_Job --image a --state-dir s3://b --jar a":               `metadata.name cannot be "My_Job"`,
		sound + "--jar a --set flinkConfiguration.s3.secret-key=hunter2": "would hold a credential",
	} {
		if r := flink(t, line); r.code != 2 || r.stdout != "" || !strings.Contains(r.stderr, want) || strings.Contains(r.stderr, "hunter2") || strings.Contains(r.stderr, "***") {
			t.Errorf("%s: exit %d, want 2 and %q:\n%s%s", line, r.code, want, r.stdout, r.stderr)
		}
	}
}

func TestThePluginGoesByItsInstalledName(t *testing.T) {
	for program, want := range map[string]string{
		"/a/.krew/bin/kubectl-flinkctl": "flinkctl", "kubectl-flink_ops.exe": "flink-ops", "kubectl-flink": "flink", "/bin/a-program-that-embeds-it": "flink",
	} {
		if got := installedName(program); got != want {
			t.Errorf("%s: got %s, want %s", program, got, want)
		}
	}
	run := func(name string, args ...string) string {
		var out bytes.Buffer
		_ = newNamed(name, genericiooptions.IOStreams{Out: &out, ErrOut: &out}, args).ExecuteContext(t.Context())
		return out.String()
	}
	lines := []string{"", "deploy -f a.jar", "deploy -f a.jar -ojson", "status --nothing", "completion kubectl"}
	for _, cmd := range listed(t) {
		lines = append(lines, nameOf(cmd)+" --help")
	}
	for _, line := range lines {
		if out := run("flinkctl", strings.Fields(line)...); !strings.Contains(out, "kubectl flinkctl ") || strings.Contains(out, "kubectl flink ") || strings.Contains(out, `flink"`) {
			t.Errorf("%s:\n%s", line, out)
		}
	}
	for _, name := range []string{"flink", "flinkctl"} {
		if shipped := lo.Must(os.ReadFile("../../../scripts/completion/kubectl_complete-" + name)); string(shipped) != run(name, "completion", "kubectl") {
			t.Errorf("the archive's completion helper for %s differs from the command's", name)
		}
	}
}

func TestTheActionPassesItsInputsAsText(t *testing.T) {
	plugin := write(t, filepath.Join(t.TempDir(), "plugin"), "#!/bin/sh\nprintf '[%s]' \"$@\"\nexit 3\n")
	if err := os.Chmod(plugin, 0o700); err != nil {
		t.Fatal(err)
	}
	const rest = "[--filename=a b.yaml][--filename=*][--gate=lag < $(id)]"
	for command, want := range map[string]string{"state list": "[state][list]" + rest, "deploy\r\n--dry-run\n": "[deploy][--dry-run]" + rest, " ": ""} {
		action := exec.CommandContext(t.Context(), "../../../scripts/action/run.sh", plugin)
		action.Env = []string{"COMMAND=" + command, "MANIFESTS=a b.yaml\r\n\n *\n", "ARGUMENTS=--gate=lag < $(id)"}
		if out, _ := action.Output(); string(out) != want || action.ProcessState.ExitCode() != lo.Ternary(want == "", 2, 3) {
			t.Errorf("%q: got %s and %v", command, out, action.ProcessState)
		}
	}
}
