package sim

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/testkit"
	"kubectl-flink/pkg/internal/workload"
)

// setup is the world in which a sequence begins, as a list of traits. Without any, the direct driver runs a native
// application in savepoint mode that has no HA, retains its checkpoints, and has all its settings in its manifest.
type setup []string

var traits = []string{
	"operator-1.15", "operator-1.14", "operator-1.7", "standalone", "session", "last-state", "stateless", "no-mode", "webhook", "ha",
	"delete-on-cancellation", "no-retention", "in-defaults", "in-code", "flat", "no-restarts", "quick-checkpoints",
	"pre-stop", "local-disk", "volume", "autoscaler", "upgraded", "fresh", "no-inspector",
	"rare-checkpoints", "adaptive", "replicas", "remote-jar", "missing-jar", "rehearsed",
}

func (s setup) has(trait string) bool { return slices.Contains(s, trait) }

// choose is the value of the first trait that the setup has.
func (s setup) choose(otherwise string, traitsAndValues ...string) string {
	for pair := range slices.Chunk(traitsAndValues, 2) {
		if s.has(pair[0]) {
			return pair[1]
		}
	}
	return otherwise
}

func (s setup) setting() setting {
	at := setting{driver: record.Direct, release: testkit.NewOperator, form: form(s.choose(string(nativeJob), "session", string(sessionJob), "standalone", string(standaloneJob)))}
	for _, trait := range s {
		if number, underOperator := strings.CutPrefix(trait, "operator-"); underOperator {
			at.driver, at.release = record.Operator, testkit.Release(number)
		}
	}
	return at
}

// isPossible is false for what release 1.7 rejects: last-state without HA, or for a session job.
func (s setup) isPossible() bool {
	return !s.has("operator-1.7") || !s.has("last-state") || s.has("ha") && !s.has("session")
}

func (s setup) mode() string {
	return s.choose("savepoint", "last-state", "last-state", "stateless", "stateless", "no-mode", "")
}

// settings are those that decide what becomes of the job's state, wherever they are written.
func (s setup) settings() flinkconf.Config {
	root := s.choose("s3://state", "local-disk", "file:/tmp", "volume", "file:/state")
	config := flinkconf.Config{
		"state.savepoints.dir": root + "/savepoints", "state.checkpoints.dir": root + "/checkpoints",
		testkit.IntervalKey: s.choose("5 s", "quick-checkpoints", "500 ms", "rare-checkpoints", "1 min"),
	}
	if s.has("ha") {
		config["high-availability.type"], config["high-availability.storageDir"] = "kubernetes", root+"/ha"
	}
	if retention := s.retention(); retention != "" && !s.has("in-code") {
		config[testkit.RetentionKey] = retention
	} else if s.has("operator-1.7") && s.has("session") {
		config[testkit.RetentionKey] = testkit.RetainOnCancellation // This release has no such default for a session job.
	}
	if s.has("flat") {
		config[testkit.SubdirKey] = "false"
	}
	if s.has("no-restarts") {
		config[testkit.RestartKey] = "none"
	}
	if s.has("adaptive") {
		config[testkit.SchedulerKey] = "adaptive"
	}
	return config
}

func (s setup) retention() string {
	return s.choose("", "delete-on-cancellation", testkit.DeleteOnCancellation, "no-retention", testkit.NeverRetain)
}

func (s setup) usesDefaults() bool {
	return s.has("in-defaults") && s.setting().driver == record.Operator
}

// configure gives a cluster's manifest its settings and its pods.
func (s setup) configure(r *workload.Resource, version string) *workload.Resource {
	config := flinkconf.Config{testkit.VersionKey: version}
	if !s.usesDefaults() {
		config = testkit.Overlay(s.settings(), config)
	}
	r.PutConfig(config)
	main := tree{"name": workload.MainContainer}
	pod := tree{"containers": []any{main}}
	if s.has("volume") {
		main["volumeMounts"] = []any{tree{"name": "state", "mountPath": "/state"}}
		pod["volumes"] = []any{tree{"name": "state", "hostPath": tree{"path": "/var/lib/state"}}}
		r.Put(tree{"spec": pod}, "podTemplate")
	}
	if s.has("pre-stop") {
		hook := tree{"name": workload.MainContainer, "lifecycle": tree{"preStop": tree{"exec": tree{"command": []any{"sleep", "8"}}}}}
		r.Put(tree{"spec": tree{"containers": []any{hook}}}, "jobManager", "podTemplate")
	}
	return r
}

func (s setup) host(version string) *workload.Resource {
	return s.configure(cluster(sessionName, version), version)
}

func (s setup) manifest() *workload.Resource {
	r := s.setting().manifest("v1")
	if !s.has("session") {
		s.configure(r, "v1")
	}
	if r.Put(nil, "job", "upgradeMode"); s.mode() != "" {
		r.Put(s.mode(), "job", "upgradeMode")
	}
	if retention := s.retention(); retention != "" && s.has("in-code") {
		r.Put(retention, "flinkConfiguration", testkit.RetentionInMainKey)
	}
	if s.has("autoscaler") {
		r.Put("true", "flinkConfiguration", testkit.AutoscalerKey)
	}
	if s.has("adaptive") {
		r.Put(int64(2), "job", "parallelism")
	} else if s.has("replicas") {
		r.Put(nil, "job", "parallelism")
		r.Put(int64(1), "taskManager", "replicas")
	}
	if jar := s.choose("", "remote-jar", servedJar, "missing-jar", missingJar); jar != "" {
		r.Put(jar, "job", "jarURI")
	}
	return r
}

func (s setup) stage(w *world) {
	at := s.setting()
	w.Do(func() {
		w.Witness, w.Operator.Webhook = testkit.Nobody(), s.has("webhook")
		if s.usesDefaults() {
			w.Operator.Defaults = s.settings()
		}
		w.Furnish()
	})
	if s.has("session") {
		w.expect(w.run(at.create(s.host("v1")), trap{}), "")
	}
	if s.has("fresh") {
		return
	}
	file := s.manifest()
	if s.has("upgraded") {
		earlier := file.Clone()
		earlier.Put("v0", "flinkConfiguration", testkit.VersionKey)
		w.expect(w.run(at.create(earlier), trap{}), "")
		time.Sleep(2 * testkit.PassWindow)
	}
	w.expect(w.run(at.create(file), trap{}), "")
	time.Sleep(2 * testkit.PassWindow)
}

// staged holds the world of each setup that has been asked for, to be copied.
var staged sync.Map

// start is nil if the plugin could not bring the setup about. The world then says why.
func (s setup) start(t *testing.T) (*origin, *world) {
	t.Helper()
	key := strings.Join(slices.DeleteFunc(slices.Clone(s), func(trait string) bool { return trait == "no-inspector" }), " ")
	if found, ok := staged.Load(key); ok {
		return found.(*origin), nil
	}
	w := simulate(t, s.setting().empty, 0, s.stage)
	if len(w.violations) > 0 {
		return nil, w
	}
	start := w.saved()
	staged.Store(key, start)
	return start, nil
}
