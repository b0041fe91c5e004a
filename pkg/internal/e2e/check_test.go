//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubectl-flink/pkg/internal/outcome"
)

// changes lists what a check says of each operator.
func (r result) changes() string {
	var changes []string
	for _, operator := range r.Operators {
		changes = append(changes, operator.UID+" "+operator.Change)
	}
	return strings.Join(changes, ", ")
}

// objects identifies the version of all that a command could have written.
func (s *scenario) objects() string {
	s.t.Helper()
	return s.kubectl("get", "configmaps,secrets,leases,services,pods", "-o", `jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}`)
}

func TestDirectCheck(t *testing.T) {
	s := inParallel(t, direct)
	m := s.ledgerOn(flink2).withInputs()
	check := func(files []manifest, flags ...string) *command {
		return s.flink(append([]string{"check", "-f", s.file(files...), "--driver=direct"}, flags...)...)
	}
	s.step("a job that does not exist yet, nor its ConfigMap and Secret", func() {
		before := s.objects()
		s.equal("the operators", check(version("1", m)).succeeds().changes(), "numbers new, count new, sink new")
		s.equal("the namespace", s.objects(), before)
	})
	job := s.job("ledger")
	s.deployAll(version("1", m), "--require-checkpoint").succeeds()
	job.startedEmpty()
	before := s.objects()

	s.check("the same release", func() { check(version("1", m)).changesNothing() })
	s.check("a rescale", func() {
		r := s.flink("check", "ledger", "--set", "job.parallelism=2").succeeds()
		s.equal("the result", fmt.Sprint(r.Operation, ": ", r.changes(), r.Unproven), "check: numbers kept, count kept, sink rescaled[]")
	})
	s.check("a renamed uid, on GitHub", func() {
		summary := filepath.Join(s.dir, "summary.md")
		s.variables = []string{"GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=" + summary}
		defer func() { s.variables = nil }()
		s.start("check", "-f", s.file(m.withArgs("--uid", "other"))).exits(5).saying("OPERATOR", "dropped", `"count" (uid count, `)
		if text, err := os.ReadFile(summary); err != nil || !strings.Contains(string(text), "| count | count | dropped | ") {
			s.t.Fatalf("the summary is %s, %v", text, err)
		}
	})
	s.check("a ConfigMap that would break the job", func() {
		settings := configMap("settings", map[string]any{"JVM_ARGS": "-javaagent:/absent.jar"})
		check([]manifest{settings, keys("hush-token-2"), m}).fails(5, outcome.ConfigRejected).naming("/absent.jar")
	})
	s.check("a main() that must not run twice", func() {
		check([]manifest{m.withArgs("--fail-in-main").set("false", "metadata", "annotations", "kubectl-flink/rehearse-main")}).exits(0).saying("rehearse-main is false")
		check([]manifest{m.nextRelease()}, "--rehearse-main=false", "--strict").fails(5, outcome.Unproven)
	})
	s.check("a flinkVersion that the image cannot read", func() {
		check([]manifest{m.with("spec.flinkVersion", "v1_20")}).fails(5, outcome.ConfigRejected).naming("flinkVersion v1_20")
	})
	s.check("a server dry run", func() {
		scheduled := func() string { return s.kubectl("get", "events", "--field-selector=reason=Scheduled", "-o", "name") }
		probes := scheduled()
		s.upgrade(m.withArgs("--fail-in-main"), "--dry-run=server").exits(0)
		s.equal("the pods that ever ran", scheduled(), probes)
	})
	s.equal("the namespace", s.objects(), before)
	s.expectNoTokenOutsideSecrets()
	job.keepsRunning()
}
