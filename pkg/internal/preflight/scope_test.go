package preflight

import (
	"testing"

	"sigs.k8s.io/yaml"

	"kubectl-flink/pkg/internal/workload"
)

func TestTheSameManifestMayStartOtherCode(t *testing.T) {
	const local = `job: {jarURI: "local:///jars/a.jar", args: [/queries/q.sql]}, `
	mounted := func(path, source string) string {
		return local + `podTemplate: {spec: {volumes: [{name: v, ` + source + `}], containers: [{name: flink-main-container, volumeMounts: [{name: v, mountPath: ` + path + `}]}]}}`
	}
	for fields, want := range map[string]bool{
		local + `image: a`: false,
		local + `image: "a@sha256:0", imagePullPolicy: Always`: false,
		mounted("/state", "hostPath: {path: /state}"):          false,
		mounted("/queries", "configMap: {name: queries}"):      false,
		local + `image: a, imagePullPolicy: Always`:            true,
		`job: {jarURI: "s3://jars/latest.jar"}`:                true,
		mounted("/jars", "emptyDir: {}"):                       true,
		mounted("/queries", "nfs: {server: s, path: /}"):       true,
	} {
		manifest := &workload.Resource{}
		text := `{kind: FlinkDeployment, spec: {flinkVersion: v1_20, jobManager: {resource: {memory: 1g}}, taskManager: {resource: {memory: 1g}}, ` + fields + `}}`
		if err := yaml.Unmarshal([]byte(text), &manifest.Object); err != nil {
			t.Fatal(err)
		}
		if got := mayHaveOtherCode(manifest); got != want {
			t.Errorf("%s: got %v", fields, got)
		}
	}
}
