package manifest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/workload"
)

func withContainer(fields string) string {
	return application + "  podTemplate:\n    spec:\n      containers:\n        - {" + fields + "}\n"
}

// withTemplates is the application with these fields in the common pod, and in the JobManager's.
func withTemplates(common, own string) string {
	return edited("  jobManager:\n", "  jobManager:\n    podTemplate: {spec: {"+own+"}}\n") + "  podTemplate: {spec: {" + common + "}}\n"
}

// wantOnly checks that a slip is reported once, and brings no other problem with it.
func wantOnly(t *testing.T, source Source, want string) {
	t.Helper()
	_, err := Read(t.Context(), source)
	wantInvalid(t, err, outcome.InvalidManifest, want)
	if err != nil && strings.Contains(err.Error(), "\n") {
		t.Errorf("want one problem, got %v", err)
	}
}

func lenient(text string) Source {
	source := stdin(text)
	source.Lenient = true
	return source
}

func TestFaultsThatNoOperatorAccepts(t *testing.T) {
	for want, text := range map[string]string{
		":8: spec.serviceAcount is not a known field; did you mean serviceAccount?":          edited("serviceAccount", "serviceAcount"),
		":16: spec.job.jarUri is not a known field; did you mean jarURI?":                    edited("jarURI", "jarUri"),
		":18: spec.job.restartNonce is in the wrong place; did you mean spec.restartNonce?":  application + "    restartNonce: 1\n",
		":17: spec.parallelism is in the wrong place; did you mean spec.job.parallelism?":    edited("    parallelism", "  parallelism"),
		":21: spec.podTemplate.spec.containers[0].volumeMount is not a known field; did you": withContainer("volumeMount: []"),
		"containers[0].env must be a list, not a map":                                        withContainer("env: {A: b}"),
		`limits.memory must be a quantity such as 500m or 2Gi, not "2GB"`:                    withContainer("resources: {limits: {memory: 2GB}}"),
		`parallelism must be a whole number, not the text "2"; remove the quotes`:            edited("parallelism: 2", `parallelism: "2"`),
		"parallelism must be a whole number, not 2.5":                                        edited("parallelism: 2", "parallelism: 2.5"),
		"parallelism has a leading zero":                                                     edited("parallelism: 2", "parallelism: 010"),
		"parallelism must be set to at least 1":                                              edited("    parallelism: 2\n", ""),
		"restartNonce is out of range":                                                       application + "  restartNonce: 9223372036854775808\n",
		`cpu must be a plain number, not "500m"; write 0.5`:                                  strings.Replace(application, "cpu: 1", "cpu: 500m", 1),
		"cpu must be above 0":       strings.Replace(application, "cpu: 1", "cpu: 0", 1),
		"memory must be a size":     strings.Replace(application, "1g", "lots", 1),
		"memory is only 2048 bytes": strings.Replace(application, "1g", "2048", 1),
		`upgradeMode cannot be "LAST_STATE"; did you mean last-state?`:                     application + "    upgradeMode: LAST_STATE\n",
		"use one of running, suspended":                                                    application + "    state: paused\n",
		"args[1] is empty":                                                                 application + "    args: [a, null]\n",
		`flinkVersion cannot be "1.20"; did you mean v1_20?`:                               edited("v1_20", "1.20"),
		"v1_13 is not supported":                                                           edited("v1_20", "v1_13"),
		"the known versions run from":                                                      edited("v1_20", "latest"),
		`managed.size must be a size such as 2048m or 2g, not "512Mi"`:                     configured("taskmanager.memory.managed.size: 512Mi"),
		"managed.fraction must be a number from 0 to 1":                                    configured("taskmanager.memory.managed.fraction: 40%"),
		"paralellism is not a known field; did you mean parallelism?":                      application + "    paralellism: 2\n",
		"so is no image's name":                                                            edited("flink:1.20", "flink:__TAG__"),
		"which is not an image's name":                                                     edited("flink:1.20", "Registry/Flink:1"),
		"is reactive, which needs an application with mode: standalone":                    configured("scheduler-mode: REACTIVE"),
		"max-parallelism must be a whole number up to 32768":                               configured("pipeline.max-parallelism: 40000"),
		`metadata.name cannot be "My_Job"`:                                                 edited("name: ledger", "name: My_Job"),
		"use up to 45":                                                                     edited("name: ledger", "name: "+strings.Repeat("a", 46)),
		"metadata.name has the unfilled placeholder ${NAME}":                               edited("name: ledger", "name: ${NAME}"),
		"image has the unfilled placeholder $TAG":                                          edited("flink:1.20", "flink:$TAG"),
		"image holds the Helm expression":                                                  edited("flink:1.20", `"{{ .Values.image }}"`),
		":11: spec.flinkConfiguration.s3.password has the unfilled placeholder <password>": configured("s3:", "  password: <password>"),
		"numberOfTaskSlots is set twice":                                                   configured("taskmanager: {numberOfTaskSlots: 4}"),
		"kubernetes.cluster-id is not allowed":                                             configured("kubernetes.cluster-id: a"),
		"interval must be a duration":                                                      configured("execution.checkpointing.interval: 1.5s"),
		"target must be a number from 0 to 1":                                              configured("job.autoscaler: {enabled: true, utilization.target: 70}"),
		"which is switched off":                                                            configured("kubernetes.operator: {cluster.health-check.enabled: true, jm-deployment-recovery.enabled: false}"),
		"ingress.template is missing":                                                      application + "  ingress: {className: a}\n",
		"ingress.template must be a host":                                                  application + "  ingress: {template: 'a:b'}\n",
		"spec.job is missing":                                                              withoutJob(sessionJob),
		"names an application":                                                             application + "---\n" + strings.Replace(sessionJob, "shared", "ledger", 1),
	} {
		wantOnly(t, stdin(text), want)
		wantOnly(t, lenient(text), want)
	}
}

func TestFaultsThatAreLeftToAnOperator(t *testing.T) {
	for want, text := range map[string]string{
		"spec.hologram is not a known field":                   application + "  hologram: {depth: 3}\n",
		"spec.parallelism is in the wrong place":               application + "  parallelism: 4\n",
		":5: spec.serviceAccount is missing":                   edited("  serviceAccount: flink\n", ""),
		"log4j.properties is not read":                         application + "  logConfiguration: {log4j.properties: a}\n",
		"resources.limits.memory is 256m, too little":          edited("  jobManager:\n", "  jobManager:\n    resources: {limits: {memory: 256Mi}}\n"),
		"with taskmanager.memory.managed.size":                 configured("taskmanager.memory.managed.size: 1g"),
		"replicas comes to a parallelism of 6, above":          strings.NewReplacer("    parallelism: 2\n", "", "  taskManager:\n", "  taskManager:\n    replicas: 3\n").Replace(configured("pipeline.max-parallelism: 4")),
		"high-availability needs high-availability.storageDir": configured("high-availability: zookeeper"),
		"savepoint-dir needs a scheme":                         configured("execution.checkpointing.savepoint-dir: bucket/sp") + "    upgradeMode: stateless\n",
		"has both emptyDir and hostPath; move":                 withTemplates("volumes: [{name: a, emptyDir: {}}]", "volumes: [{name: a, hostPath: {path: /a}}]"),
		"v3_0 is newer than":                                   edited("v1_20", "v3_0"),
		"jobManager.resource.memory is missing":                strings.Replace(application, ", memory: 1g", "", 1),
		"needs state.checkpoints.dir and state.savepoints.dir": application + "    upgradeMode: savepoint\n",
		"savepointTriggerNonce needs state.savepoints.dir":     application + "    savepointTriggerNonce: 1\n",
		"standby JobManagers need":                             edited("  jobManager:\n", "  jobManager:\n    replicas: 2\n"),
		"rollback.enabled needs high-availability.type":        configured("kubernetes.operator.deployment.rollback.enabled: true"),
		"upgradeMode needs state.checkpoints.dir in":           sessionCluster + "---\n" + strings.Replace(sessionJob, "job: {", "job: {upgradeMode: last-state, ", 1),
	} {
		wantOnly(t, stdin(text), want)
		if warnings := mustRead(t, lenient(text)).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("got %q, want a warning with %q", warnings, want)
		}
	}
	if got := mustRead(t, lenient(application+"  hologram: {depth: 3}\n")).Resources[0].Int(0, "hologram", "depth"); got != 3 {
		t.Errorf("a newer operator's field came out as %d", got)
	}
}

func TestWarnings(t *testing.T) {
	for want, text := range map[string]string{
		"each upgrade will drop the job's state":                               configured("state.checkpoints.dir: s3://b/c"),
		"no effect on a native session cluster":                                sessionCluster + "    replicas: 2\n",
		"did you mean state.savepoints.dir?":                                   configured("state.savepoint.dir: s3://b/s"),
		"are one setting with two values":                                      configured("state.backend: hashmap", "state.backend.type: rocksdb"),
		"is ignored before Flink 1.20":                                         strings.Replace(configured("execution.checkpointing.incremental: true"), "v1_20", "v1_18", 1),
		"is FLINK_PROPERTIES, which has no effect":                             withContainer("name: flink-main-container, env: [{name: FLINK_PROPERTIES, value: 'a: b'}]"),
		"image gives way to spec.image":                                        withContainer("name: flink-main-container, image: other"),
		"args is replaced by Flink's own":                                      withContainer("name: flink-main-container, args: [a]"),
		`with "flink-main-container" of spec.podTemplate, and takes its place`: withTemplates("containers: [{name: flink-main-container}]", "containers: [{name: logs}]"),
		"storageDir is /ha, on no volume":                                      configured("high-availability.storageDir: file:///ha"),
		"image is empty":                                                       edited("flink:1.20", `""`),
		"apikey holds ${KEY}":                                                  configured("metrics.reporter.a.apikey: ${KEY}") + "  podTemplate: {spec: {containers: [{envFrom: [{secretRef: {name: a}}]}]}}\n",
		"app.topic holds ${TOPIC}":                                             configured("app.topic: ${TOPIC}"),
		"s3.endpoint holds @HOST@":                                             configured("s3.endpoint: http://@HOST@"),
		"annotations holds {{ with secret }}":                                  configured("kubernetes.jobmanager.annotations: 'vault:{{ with secret }}'"),
		"a has no value":                                                       configured("a:"),
		`stays the text "yes"`:                                                 configured("state.backend.incremental: yes"),
		"args[0] holds ${DAY}, which is passed on":                             application + "    args: ['${DAY}']\n",
		"did you mean flink-main-container?":                                   withContainer("name: flink-main-contaner"),
		"counts as a host":                                                     edited("local:///", "local://"),
		"is not read from the cluster's image":                                 strings.Replace(sessionJob, "https://example.com", "local://", 1),
		"allows only https unless configured other":                            strings.Replace(sessionJob, "https", "http", 1),
	} {
		if warnings := mustRead(t, lenient(text)).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("got %q, want a warning with %q", warnings, want)
		}
	}
}

func TestLookAlikesPassInSilence(t *testing.T) {
	for _, text := range []string{
		application + "  ingress: {template: '{{name}}.{{namespace}}.example.com/(/|$)(.*)'}\n",
		application + "  logConfiguration: {log4j-console.properties: 'a = ${sys:log.file} ${LEVEL}'}\n",
		application + "    args: ['ARRAY<STRING>', '(?<day>.*)', 'a < b', '$5']\n",
		withContainer(`command: [sh, -c, 'echo ${HOME} <in >out']`),
		configured("metrics.scope.jm: <host>.jobmanager", "env.java.opts: -Xloggc:${FLINK_LOG_PREFIX}.gc", "a: ${env.A}", "containerized.master.env.B: $(POD)", "password: p!<ss>word", "s3.secret-key: a${b}c"),
		withContainer("name: a, env: [{name: A, value: '$(B)'}], volumeMounts: [{subPathExpr: '$(A)'}]"),
		withTemplates("volumes: [{name: a, flexVolume: {options: {dir: '{{ .pod }}'}}}]", "nodeName: a"),
		strings.Replace(withTemplates("volumes: [{name: a, emptyDir: {}}]", "volumes: [{name: b, hostPath: {path: /b}}]"), "  flinkConfiguration:\n",
			"  flinkConfiguration:\n    kubernetes.operator.pod-template.merge-arrays-by-name: true\n", 1),
		edited("flink:1.20", "localhost:5000/a/b@sha256:"+strings.Repeat("ab", 32)),
		configured("high-availability.type: com.example.OwnFactory"),
		configured("state.backend: rocksdb", "state.backend.incremental: true"),
		strings.Replace(configured("jobmanager.memory.process.size: 1g"), ", memory: 1g", "", 1),
		edited("    parallelism: 2\n", "", "  taskManager:\n", "  taskManager:\n    replicas: 2\n"),
		strings.Replace(sessionJob, "job: {", "job: {upgradeMode: savepoint, ", 1),
	} {
		if warnings := mustRead(t, stdin(text)).Warnings; len(warnings) > 0 {
			t.Errorf("got %q", warnings)
		}
	}
}

func TestValidateTakesALiveResourceAndLeavesItAlone(t *testing.T) {
	var live workload.Resource
	if err := live.UnmarshalJSON([]byte(`{"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment",
		"metadata": {"name": "a", "uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z", "managedFields": [{"fieldsV1": {"f:spec": {}}}]},
		"spec": {"flinkVersion": "v2_1", "serviceAccount": "flink", "mode": null, "ingress": null, "job": {"parallelism": 1, "args": [], "entryClass": null},
			"flinkConfiguration": {"taskmanager": {"memory.process.size": "1g", "numberOfTaskSlots": 2}},
			"jobManager": {"replicas": 1, "resource": {"cpu": 0.5, "memory": "1Gi", "ephemeralStorage": null}}},
		"status": {"error": "<init> failed"}}`)); err != nil {
		t.Fatal(err)
	}
	before := live.Clone()
	if err := Validate(&live, false); err != nil {
		t.Error(err)
	}
	if diff := cmp.Diff(before.Object, live.Object); diff != "" {
		t.Error(diff)
	}
	live.Put(int64(7), "image")
	live.Put(nil, "flinkVersion")
	live.Put("a vendor's", "imagee")
	err := Validate(&live, true)
	wantInvalid(t, err, outcome.InvalidSpec, "2 problems:\n  spec.image must be text, not 7\n  spec.flinkVersion is missing")
}

func TestValidateChange(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{application, sessionCluster, "cannot become a session cluster"},
		{sessionCluster, application, "cannot become an application"},
		{application, sessionJob, "kind cannot change"},
		{application, application + "  mode: standalone\n", "between native and standalone"},
		{sessionJob, strings.Replace(sessionJob, "shared", "other", 1), "deploymentName cannot change"},
		{application, application + "    savepointRedeployNonce: 1\n", "needs spec.job.initialSavepointPath"},
	} {
		wantInvalid(t, ValidateChange(mustParse(t, test.from), mustParse(t, test.to)), outcome.InvalidSpec, test.want)
	}

	from, to := mustParse(t, application+"    state: suspended\n"), mustParse(t, edited("v1_20", "v2_1")+"  mode: native\n")
	to.Put(string(workload.LastState), "job", "upgradeMode")
	if err := ValidateChange(from, to); err != nil {
		t.Error(err)
	}
}

func TestValidationSaysWhatBecomesOfStrayFields(t *testing.T) {
	text := application + "    parallelism: 3\n    entryClas: a\n  logs: {to: '{{ .job }}'}\n"
	for validation, warnings := range map[Validation]int{Warn: 3, Ignore: 0} {
		source := stdin(text)
		source.Validation = validation
		bundle := mustRead(t, source)
		job, want := bundle.Resources[0], mustParse(t, edited("parallelism: 2", "parallelism: 3"))
		if len(bundle.Warnings) != warnings || job.Text("logs", "to") == "" {
			t.Errorf("%s: got %q, and %v", validation, bundle.Warnings, job.Object)
		}
		if diff := cmp.Diff(want.Object, Pruned(job).Object) + cmp.Diff(want.Object, Without(job, []string{"spec.logs", "spec.job.entryClas", "spec.a[3].b"}).Object); diff != "" {
			t.Error(diff)
		}
	}
}

func TestCommasInTextAreNoValues(t *testing.T) {
	rows := strings.Repeat("1,2,3,4,5,6,7,8,9,0\n", maxValues/8)
	for _, data := range []string{"|\n    " + strings.ReplaceAll(rows, "\n", "\n    "), strconv.Quote(rows), "'" + strings.ReplaceAll(rows, "\n", " ") + "'"} {
		mustRead(t, stdin("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  rates.csv: "+data))
	}
}
