//go:build e2e

package e2e

import (
	"testing"
	"time"

	"kubectl-flink/pkg/internal/outcome"
)

func TestOperatorReleasesThatNeverStopTheJob(t *testing.T) { harmlessReleases(inParallel(t, operator)) }
func TestDirectReleasesThatNeverStopTheJob(t *testing.T)   { harmlessReleases(inParallel(t, direct)) }

func harmlessReleases(s *scenario) {
	s.grantClusterRead() // Whether a pod can ever fit is a question about nodes.
	good, job := s.ledger(), s.job("ledger")
	next := good.nextRelease()

	s.step("one writer at a time", func() {
		first := s.deploy(good, "--stable-for=5s")
		s.await("the first command's Lease", func() bool { return s.field("leases", ".items[*].spec.holderIdentity") != "" })
		s.deploy(next).fails(5, outcome.Locked)
		first.succeeds()
		job.startedEmpty()
	})
	old := s.currentCluster()
	expectUntouched := func() {
		job.keepsRunning()
		old.hasNoSuccessor()
		if s.driver == operator {
			s.equal("the image", s.field("flinkdeployment/ledger", ".spec.image"), good.image())
		}
	}
	for _, tc := range []struct {
		name    string
		release manifest
		exit    int
		cause   outcome.Code
		naming  string
	}{
		{"bad-image", good.with("spec.image", cluster.images+":missing"), 5, outcome.ImagePull, ":missing"},
		{"invalid-spec", next.with("spec.taskManager.resource.memory", "lots"), 2, outcome.InvalidManifest, "taskManager.resource.memory"},
		{"no-room", next.with("spec.taskManager.resource.cpu", int64(6400)), 5, outcome.Unschedulable, "6400"},
		{"main-throws", next.withArgs("--fail-in-main"), 5, outcome.MainFailed, "asked to fail in main"},
		{"mode-omitted", next.without("spec.job.upgradeMode"), 5, outcome.StateLoss, "--allow-state-loss"},
	} {
		s.check(tc.name, func() {
			s.upgrade(tc.release).fails(tc.exit, tc.cause).naming(tc.naming)
			expectUntouched()
		})
	}
	s.check("a refused release leaves its ConfigMap as it was", func() {
		s.kubectl("create", "configmap", "settings", "--from-literal=threshold=1")
		settings := manifest{"apiVersion": "v1", "kind": "ConfigMap"}.with("metadata.name", "settings").with("data.threshold", "2")
		s.flink("upgrade", "-f", s.file(settings, good), "--force-conflicts", "--dry-run=server").exits(0).saying("ConfigMap/settings would be applied")
		s.flink("upgrade", "-f", s.file(settings, good.with("spec.image", cluster.images+":missing")), "--force-conflicts").fails(5, outcome.ImagePull)
		s.equal("the threshold", s.field("configmap/settings", ".data.threshold"), "1")
	})
	s.step("savepoint-fails", func() {
		s.kubectl("exec", "deployment/ledger", "--", "mkdir", "-p", s.stateDir("savepoints"))
		s.kubectl("exec", "deployment/ledger", "--", "chmod", "a-w", s.stateDir("savepoints"))
		s.upgrade(next).fails(3, outcome.SavepointFailed)
		expectUntouched()
	})
}

func TestOperatorReleasesThatRollBack(t *testing.T) { rolledBackReleases(inParallel(t, operator)) }

func rolledBackReleases(s *scenario) {
	good := s.ledger()
	job := s.running(good)
	for _, tc := range []struct {
		name   string
		args   []string
		cause  outcome.Code
		naming string
	}{
		{"main-throws", []string{"--fail-in-main"}, outcome.MainFailed, "asked to fail in main"},
		{"crash-loop", []string{"--fail-after", "5"}, outcome.JobRestarted, "asked to fail after 5 s"},
		{"state-mismatch", []string{"--uid", "other"}, outcome.StateMismatch, "operator"},
	} {
		s.step(tc.name, func() {
			r := s.upgrade(good.nextRelease().withArgs(tc.args...), "--rollback-on-failure", "--stable-for=10s", "--rehearse=false").
				fails(4, tc.cause).naming(tc.naming).result()
			job.cameBack()
			s.expectSavepoint(r)
			s.equal("restoredFrom", r.RestoredFrom, r.Savepoint)
			s.equal("the image", s.runningImage(), good.image())
		})
	}
	s.step("a job in a restart loop is deleted only with its last checkpoint, or with a loss that is asked for", func() {
		sick := good.withArgs("--fail-after", "5").withConfig("restart-strategy.type", "fixed-delay").withConfig("restart-strategy.fixed-delay.delay", "10 min")
		s.upgrade(sick, "--stable-for=1m").fails(3, outcome.JobRestarted).naming("rollback ledger")
		s.expectHealth("ledger", "degraded")
		s.flink("delete", "ledger", "--yes").fails(5, outcome.TooSickForSavepoint).naming("/chk-", "old", "--from-checkpoint", "--no-savepoint")
		s.flink("delete", "ledger", "--yes", "--from-checkpoint").exits(0).saying("/chk-")
		s.expectDeleted("ledger")
	})
}

func TestOperatorSavepointKills(t *testing.T) { savepointKills(inParallel(t, operator)) }
func TestDirectSavepointKills(t *testing.T)   { savepointKills(inParallel(t, direct)) }

// savepointKills has a job without checkpoints die of its savepoint, so there is no state to return to.
func savepointKills(s *scenario) {
	m := s.ledger().withoutConfig("execution.checkpointing.interval")
	job := s.running(m.withArgs("--fail-snapshots"))
	s.upgrade(m.nextRelease(), "--rollback-on-failure").fails(3, outcome.SavepointFailed)
	// Left with the new spec, the operator would start it empty on its next pass, 15 s later.
	job.staysDown(map[driver]time.Duration{operator: 30 * time.Second, direct: 5 * time.Second}[s.driver])
	s.expectHealth("ledger", "failed")
}
