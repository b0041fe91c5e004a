//go:build e2e

package e2e

import (
	"testing"

	"kubectl-flink/pkg/internal/outcome"
)

// removedKey is in the first manifest and not in the second.
const removedKey = "web.refresh-interval"

func TestOperatorAdoptsFromKubectlApply(t *testing.T) {
	s := inParallel(t, operator)
	job, m := s.job("ledger"), s.ledger()
	s.kubectl("apply", "-f", s.file(m.withConfig(removedKey, "4000")))

	s.step("wait proves another tool's deploy, with the right to read only", func() {
		s.actAs("read")
		s.flink("wait", "ledger", "--for=running").exits(0)
		job.startedEmpty()
		s.flink("wait", "ledger", "--for=checkpoint").exits(0)
		s.flink("wait", "ledger", "--for=suspended", "--timeout=2s").exits(124)
		s.expectHealth("ledger", "healthy")
		s.actAs("operator-driver")
	})
	s.step("upgrade", func() {
		s.upgrade(m.nextRelease()).succeeds()
		job.carriedOver()
		s.expectNoRemovedKey()
	})
	s.step("wait reports a rejected spec", func() {
		invalid := m.nextRelease().with("spec.taskManager.resource.memory", "lots")
		s.bypassWebhook()
		s.kubectl("apply", "-f", s.file(invalid))
		s.flink("wait", "ledger", "--for=running").fails(3, outcome.InvalidSpec)
		job.keepsRunning()
	})
}

func TestOperatorAdoptsFromHelm(t *testing.T) {
	s := inParallel(t, operator)
	job := s.job("ledger")
	m := s.ledger().
		with("metadata.labels", map[string]any{"app.kubernetes.io/managed-by": "Helm"}).
		with("metadata.annotations", map[string]any{"meta.helm.sh/release-name": "pay", "meta.helm.sh/release-namespace": s.namespace})
	helmApplies := func(m manifest, flags ...string) {
		s.kubectl(append([]string{"apply", "--server-side", "--field-manager=helm", "-f", s.file(m)}, flags...)...)
	}
	helmApplies(m.withConfig(removedKey, "4000"))
	s.flink("wait", "ledger", "--for=running").exits(0)
	job.startedEmpty()

	upgrade := s.upgrade(m.nextRelease())
	upgrade.saying("Helm").succeeds()
	job.carriedOver()
	s.expectNoRemovedKey()

	s.step("Helm's next apply has no conflict and finds no drift", func() {
		helmApplies(m.with("spec.job.parallelism", int64(2)), "--dry-run=server")
		generation := s.field("flinkdeployment/ledger", ".metadata.generation")
		helmApplies(m.nextRelease())
		s.equal("the generation", s.field("flinkdeployment/ledger", ".metadata.generation"), generation)
	})
	s.step("a job that Argo CD owns is not written to", func() {
		s.kubectl("annotate", "flinkdeployment/ledger",
			"argocd.argoproj.io/tracking-id=pay:flink.apache.org/FlinkDeployment:"+s.namespace+"/ledger")
		s.upgrade(m).fails(5, outcome.OwnedElsewhere).saying("Argo CD", "--ignore-owner")
		s.flink("suspend", "ledger").fails(5, outcome.OwnedElsewhere)
		job.keepsRunning()
		s.flink("suspend", "ledger", "--ignore-owner").succeeds()
		s.expectNoCluster()
	})
}

func (s *scenario) expectNoRemovedKey() {
	s.t.Helper()
	s.equal(removedKey, s.kubectl("get", "flinkdeployment/ledger", "-o",
		`go-template={{with index .spec.flinkConfiguration "`+removedKey+`"}}{{.}}{{end}}`), "")
}
