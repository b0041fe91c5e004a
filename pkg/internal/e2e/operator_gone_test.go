//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kubectl-flink/pkg/internal/outcome"
)

// TestOperatorGone stops the operator, so it runs while no other test does.
func TestOperatorGone(t *testing.T) {
	s, other := newScenario(t, operator), newScenario(t, operator)
	m := s.ledger()
	job := s.running(m)
	other.kubectl("apply", "-f", other.file(other.ledger().with("spec.job.state", "suspended")))
	other.await("the operator's finalizer", func() bool { return other.finalizers() != "" })
	forced := newScenario(t, operator)
	forcedJob := forced.running(forced.highlyAvailable(forced.ledger()))
	for _, each := range []*scenario{s, other, forced} {
		each.bypassWebhook()
	}
	guarded := newScenario(t, operator)
	hasWebhook := guarded.hasWebhook()
	s.awaitOperatorSeesItRunning()
	s.stopOperator()

	if hasWebhook {
		guarded.step("the webhook has gone with the operator", func() {
			guarded.deploy(guarded.ledger()).fails(1, outcome.WebhookUnavailable)
			guarded.expectNothingCreated()
		})
	}
	forced.step("a delete that hangs names its blocker, and a forced one cleans up", func() {
		forced.flink("delete", "ledger", "--yes", "--no-savepoint", "--timeout=3s").fails(124, outcome.DeleteBlocked).
			naming("flinkdeployments.flink.apache.org/finalizer", "unstick ledger", "--force")
		forced.flink("unstick", "ledger", "--yes").fails(5, outcome.DeleteBlocked).naming("--force")
		forced.withWebhookDown(func() {
			forced.flink("unstick", "ledger", "--yes", "--force").fails(1, outcome.WebhookUnavailable).naming("validatingwebhookconfigurations")
			forced.flink("doctor").exits(3).found("webhook", "fail")
			forcedJob.keepsRunning()
		})
		forced.expectSavepoint(forced.flink("unstick", "ledger", "--yes", "--force").succeeds())
		forced.expectDeleted("ledger")
		forcedJob.staysDown(0)
	})

	expectUntouched := func() {
		s.equal("the image", s.field("flinkdeployment/ledger", ".spec.image"), m.image())
		if s.field("flinkdeployment/ledger", ".spec.job.state") == "suspended" {
			s.t.Fatal("the operator would suspend the job on its return")
		}
		job.keepsRunning()
	}
	unseen := other.deploy(other.namedLedger("unseen").with("spec.job.state", "suspended"))
	s.step("an upgrade that nobody picks up is taken back", func() {
		s.upgrade(m.nextRelease()).fails(3, outcome.OperatorUnavailable).naming("no operator has picked this up")
		expectUntouched()
	})
	other.step("a new job that nobody picks up points to the watched namespaces", func() {
		unseen.fails(3, outcome.OperatorUnavailable).naming("among those that it watches")
	})
	s.step("an upgrade is refused when the operator is seen to be down", func() {
		s.grantClusterRead()
		generation := s.field("flinkdeployment/ledger", ".metadata.generation")
		s.upgrade(m.nextRelease()).fails(5, outcome.OperatorUnavailable)
		s.equal("the generation", s.field("flinkdeployment/ledger", ".metadata.generation"), generation)
		expectUntouched()
	})
	// A namespace's Roles go with it, so only someone with wider rights can free it (FLINK-31860).
	s.step("unstick frees a terminating namespace", func() {
		s.actAsAdmin()
		s.kubectl("delete", "namespace", s.namespace, "--wait=false")
		s.awaitDeletionMark()
		s.start("unstick").exits(5).saying("flinkdeployment/ledger", "--yes")
		s.flink("unstick", "--yes").exits(0)
		if s.exists("namespace/" + s.namespace) {
			s.t.Fatal("the namespace still exists")
		}
	})
	other.step("unstick needs --force in a live namespace", func() {
		other.actAsAdmin()
		other.hold("flinkdeployment/ledger")
		before := other.finalizers()
		other.kubectl("delete", "flinkdeployment/ledger", "--wait=false")
		other.flink("unstick", "--yes").saying("ledger", "--force")
		other.equal("the finalizers", other.finalizers(), before)
	})
	other.step("unstick leaves other finalizers alone", func() {
		other.kubectl("delete", "namespace", other.namespace, "--wait=false")
		other.flink("unstick", "--yes", "--timeout=15s").exits(3, 124).saying(foreignFinalizer)
		other.equal("the finalizers", other.finalizers(), foreignFinalizer)
	})
}

// withWebhookDown puts a webhook without a Service before the namespace's Flink resources, for as long as part runs.
func (s *scenario) withWebhookDown(part func()) {
	s.t.Helper()
	file := s.writeFile(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: validationwebhook.flink.apache.org
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: %[1]s, name: absent}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{apiGroups: [flink.apache.org], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [flinkdeployments]}]
`, s.namespace))
	awaitWrites := func(pass bool) {
		s.await("the webhook configuration to take effect", func() bool {
			_, err := s.tryKubectl("annotate", "flinkdeployment/ledger", "trial=1", "--dry-run=server")
			return (err == nil) == pass
		})
	}
	s.kubectl("create", "-f", file)
	defer awaitWrites(true)
	defer s.kubectl("delete", "-f", file)
	awaitWrites(false)
	part()
}

func (s *scenario) finalizers() string {
	s.t.Helper()
	return s.field("flinkdeployment/ledger", ".metadata.finalizers[*]")
}

func (s *scenario) awaitDeletionMark() {
	s.t.Helper()
	s.await("the job to be marked for deletion", func() bool {
		return s.field("flinkdeployment/ledger", ".metadata.deletionTimestamp") != ""
	})
}

// stopOperator scales the operator to 0 until the test ends.
func (s *scenario) stopOperator() {
	s.t.Helper()
	const selector = "--selector=app.kubernetes.io/name=flink-kubernetes-operator"
	found := strings.Fields(s.kubectl("get", "deployments", "--all-namespaces", selector, "-o",
		"jsonpath={.items[*]['metadata.namespace', 'metadata.name', 'spec.replicas']}"))
	if len(found) != 3 {
		s.t.Fatalf("want one operator, found %v", found)
	}
	namespace, deployment, replicas := "--namespace="+found[0], "deployment/"+found[1], found[2]
	s.t.Cleanup(func() {
		s.kubectl("scale", deployment, namespace, "--replicas="+replicas)
		s.kubectl("rollout", "status", deployment, namespace)
	})
	s.kubectl("scale", deployment, namespace, "--replicas=0")
	s.await("the operator to stop", func() bool { return s.kubectl("get", "pods", namespace, selector, "-o", "name") == "" })
}
