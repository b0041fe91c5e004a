package render

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/workload"
)

func TestInspectorGetsDefaultsUnderTheManifest(t *testing.T) {
	r := &workload.Resource{}
	// It has no sizes and a bad jar, which would stop a cluster.
	if err := yaml.Unmarshal([]byte(`{kind: FlinkDeployment, metadata: {name: ledger}, spec: {flinkVersion: v1_18, job: {jarURI: bad, args: [long]},
		logConfiguration: {log4j-console.properties: a, core-site.xml: b, ../escape: c},
		flinkConfiguration: {kubernetes.container.image: own, s3.endpoint: own, s3.secret-key: "a#b"}}}`), &r.Object); err != nil {
		t.Fatal(err)
	}
	pod, setting, err := ForInspector(r, flinkconf.Config{
		"kubernetes.container.image.ref": "default", "s3.endpoint": "default", "s3.path.style.access": "true",
		"kubernetes.service-account": "reader", "kubernetes.entry.path": "/enter",
	})
	if err != nil {
		t.Fatal(err)
	}
	if image := mainContainer(&pod).Image; image != "own" || pod.Spec.ServiceAccountName != "reader" || setting.EntryPoint != "/enter" {
		t.Errorf("image %q, account %q, entry point %q", image, pod.Spec.ServiceAccountName, setting.EntryPoint)
	}
	file := setting.Files[flinkconf.LegacyFile]
	if !strings.Contains(file, "s3.endpoint: own\n") || !strings.Contains(file, "s3.path.style.access: true\n") || strings.Contains(file, "long") {
		t.Errorf("the configuration is\n%s", file)
	}
	if len(setting.Files) != 2 || setting.Files["core-site.xml"] != "b" || strings.Join(setting.Overflow, " ") != "s3.secret-key=a#b" {
		t.Errorf("files %v, overflow %v", setting.Files, setting.Overflow)
	}
	if _, _, err := ForInspector(r, flinkconf.Config{"kubernetes.env.secretKeyRef": "env:KEY"}); err == nil {
		t.Error("a fault in the pod's credentials is passed over")
	}
}

func TestRehearsalHasTheJobsSettingsAndNoWayToItsCluster(t *testing.T) {
	var cluster, hosted workload.Resource
	err := errors.Join(
		yaml.Unmarshal([]byte(`{kind: FlinkDeployment, metadata: {name: ledger}, spec: {flinkVersion: v1_18, taskManager: {replicas: 3, resource: {memory: 2g}},
			job: {jarURI: "local:///a.jar", args: ["a#b"], allowNonRestoredState: true},
			flinkConfiguration: {high-availability: kubernetes, jobmanager.rpc.address: ledger, pipeline.max-parallelism: "64"}}}`), &cluster.Object),
		yaml.Unmarshal([]byte(`{kind: FlinkSessionJob, metadata: {name: audit}, spec: {job: {parallelism: 5}, flinkConfiguration: {pipeline.max-parallelism: "32"}}}`), &hosted.Object))
	if err != nil {
		t.Fatal(err)
	}
	for job, want := range map[*workload.Resource]string{
		&cluster: "6 64 true [taskmanager] [a#b]",
		&hosted:  "5 32  [] []",
	} {
		_, setting, release, err := ForRehearsal(&cluster, job, flinkconf.Config{"taskmanager.numberOfTaskSlots": "2"})
		file, _ := flinkconf.Parse(setting.Files)
		got := fmt.Sprint(file["parallelism.default"], " ", file["pipeline.max-parallelism"], " ", file.Get(flinkconf.IgnoreUnclaimed), " ", release.Roles, release.Program.Args)
		if err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", job.GetName(), got, err, want)
		}
		if file.HA() || file["jobmanager.rpc.address"] != "" || release.HAType != "kubernetes" || len(setting.Overflow) > 0 {
			t.Errorf("%s: HA is %q in the request, and the pod has %v and %v", job.GetName(), release.HAType, file, setting.Overflow)
		}
	}
}
