//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"kubectl-flink/pkg/internal/outcome"
)

// ledgerInS3 keeps the ledger's state where the orders job keeps its own.
func (s *scenario) ledgerInS3() manifest {
	s.t.Helper()
	return s.ordersManifest().with("metadata.name", "ledger").with("spec.taskManager.resource.memory", "1024m").
		with("spec.job", map[string]any{"jarURI": "local:///opt/flink/examples/ledger.jar", "parallelism": int64(1), "upgradeMode": "savepoint"}).
		withConfig("high-availability.type", "none").withConfig("state.backend.type", "hashmap")
}

// hasCheckpointed waits for two more snapshots, since only a second proves that the first became a complete checkpoint.
func (j *job) hasCheckpointed() {
	j.s.t.Helper()
	j.keepsRunning()
	j.keepsRunning()
}

func TestStateThatHasExpiredCostsNothing(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, direct)
	m := s.ledgerInS3()
	job := s.running(m)
	s.step("restore and rewind leave the job running", func() {
		expired := s.upgrade(m.nextRelease()).succeeds().Savepoint
		job.carriedOver()
		s.s3("purge", expired)
		s.flink("restore", "ledger", "--from", expired, "--yes").fails(5, outcome.StateUnreadable).naming(expired)
		s.flink("rollback", "ledger", "--rewind", "--yes").fails(5, outcome.StateUnreadable).naming(expired)
		job.keepsRunning()
	})
	s.step("a savepoint that fails to load is neither called safe nor tried again", func() {
		older := s.flink("savepoint", "ledger").succeeds().Savepoint
		job.keepsRunning()
		lost := s.flink("suspend", "ledger").succeeds().Savepoint
		s.s3("purge", lost)
		if said := s.flink("resume", "ledger").fails(3, outcome.StateUnreadable).stdout.String(); strings.Contains(said, "is safe") {
			s.t.Fatalf("a savepoint that is gone is called safe:\n%s", said)
		}
		s.flink("restart", "ledger").fails(5, outcome.StateUnreadable).naming(lost, older, "unstick ledger")
		s.equal("restoredFrom", s.flink("unstick", "ledger", "--yes").succeeds().RestoredFrom, older)
		job.restoredACheckpoint()
	})
}

func TestStateOutlivesKubectlDelete(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, operator)
	m := s.ledgerInS3()
	s.step("someone's Deployment of the same name is left alone", func() {
		s.kubectl("create", "deployment", "ledger", "--image=lab.local/pause:1", "--replicas=0")
		s.deploy(m).fails(5, outcome.NameTaken).naming("deployment/ledger")
		s.kubectl("delete", "deployment/ledger")
	})
	job := s.running(m)
	job.hasCheckpointed()
	s.kubectl("delete", "flinkdeployment/ledger", "--cascade=foreground")
	refusal := s.deploy(m).fails(5, outcome.StateLoss).result()
	checkpoint := regexp.MustCompile(`s3://\S+/chk-\d+`).FindString(refusal.Cause.Message)
	s.expectStored("checkpoints", checkpoint)
	s.deploy(m, "--from", checkpoint).succeeds()
	job.restoredACheckpoint()
}

func TestStateIsFoundWithoutTheLiveSecret(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, direct)
	m := s.ledgerInS3().with("spec.podTemplate.spec.containers", []any{map[string]any{
		"name":    "flink-main-container",
		"env":     []any{map[string]any{"name": "ENABLE_BUILT_IN_PLUGINS", "value": "flink-s3-fs-hadoop-1.20.0.jar"}},
		"envFrom": []any{map[string]any{"secretRef": map[string]any{"name": "s3"}}},
	}})
	files := []manifest{m, manifest{"apiVersion": "v1", "kind": "Secret"}.with("metadata.name", "s3").
		with("stringData", map[string]any{"AWS_ACCESS_KEY_ID": "labkey", "AWS_SECRET_ACCESS_KEY": "labsecret123", "AWS_EC2_METADATA_DISABLED": "true"})}
	job := s.job("ledger")
	s.deployAll(files).succeeds()
	job.startedEmpty()
	job.hasCheckpointed()
	s.kubectl("delete", "deployment/ledger", "secret/s3", "--cascade=foreground")
	s.deployAll(files).fails(5, outcome.TooSickForSavepoint).naming("Its newest state is "+s.bucketDir("checkpoints"), "--from-checkpoint")
	s.deployAll(files, "--from-checkpoint").succeeds()
	job.restoredACheckpoint()
}

func TestStateOutlivesTheJobManagerOfItsStop(t *testing.T) {
	stateOnly(t)
	t.Parallel()
	for _, d := range []driver{operator, direct} {
		t.Run(string(d), func(t *testing.T) {
			s := inParallel(t, d)
			m := s.ledger().withArgs("--slow-snapshots", "3").withConfig("execution.checkpointing.interval", "10s")
			job := s.running(m)
			job.hasCheckpointed()
			stopping := s.logs.watchFor(stopBegins)
			upgrade := s.upgrade(m.nextRelease(), "--rehearse=false")
			s.await("the stop to begin", stopping)
			time.Sleep(2 * time.Second)
			s.kubectl("delete", "pods", "-l", "component=jobmanager", "--wait=false")
			upgrade.exits(0).saying("lost during the stop")
			// Under the operator, Kubernetes may get to start the job empty before we have ended it again.
			s.await("the new release to log its start", func() bool { runs := job.runs(); return len(runs) > 1 && runs[len(runs)-1].Start > 0 })
			runs := job.runs()
			s.must(runs[len(runs)-1].RestoresFrom(runs[0]))
			s.equal("the image", s.runningImage(), m.nextRelease().image())
		})
	}
}

// HA knows only the checkpoint before a stop's savepoint, and would have the job repeat what that has committed.
func TestStateIsNotRewoundByAFailoverAfterItsSavepoint(t *testing.T) {
	stateOnly(t)
	t.Parallel()
	for _, d := range []driver{operator, direct} {
		t.Run(string(d), func(t *testing.T) {
			s := inParallel(t, d)
			m := s.highlyAvailable(s.ledger())
			job := s.running(m.withArgs("--slow-close", "10"))
			job.hasCheckpointed()
			closing := s.logs.watchFor("LEDGER stop=")
			upgrade := s.upgrade(m.nextRelease(), "--rehearse=false")
			s.await("the savepoint to be complete", closing)
			s.killProcesses("jobmanager")
			upgrade.exits(0).saying("after its savepoint was complete")
			job.carriedOver()
			s.equal("the image", s.runningImage(), m.nextRelease().image())
		})
	}
}

func TestStateInHAData(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, direct)
	m := s.highlyAvailable(s.ledger()).with("spec.job.upgradeMode", "last-state").
		withConfig("execution.checkpointing.interval", "500ms").withConfig("restart-strategy.type", "none").
		withConfig("state.checkpoints.create-subdir", "false").
		with("spec.jobManager.podTemplate.spec.containers", []any{map[string]any{
			"name": "flink-main-container", "lifecycle": map[string]any{"preStop": map[string]any{"exec": map[string]any{"command": []any{"sleep", "8"}}}},
		}})
	job := s.running(m)
	job.hasCheckpointed()
	s.step("a JobManager that is slow to go goes first", func() {
		if said := s.flink("restart", "ledger").exits(0).stdout.String(); strings.Contains(said, "was cleared") {
			s.t.Fatalf("the job failed as it lost its TaskManagers:\n%s", said)
		}
		job.restoredACheckpoint()
	})
	s.step("a release whose main() throws is rolled back", func() {
		job.hasCheckpointed()
		s.upgrade(m.withArgs("--fail-in-main"), "--rollback-on-failure", "--rehearse=false").fails(4, outcome.MainFailed)
		job.restoredACheckpoint()
	})
	s.step("unstick prefers a checkpoint to an older savepoint", func() {
		s.flink("savepoint", "ledger").succeeds()
		job.hasCheckpointed()
		s.kubectl("delete", "deployment/ledger", "--cascade=foreground")
		if from := s.flink("unstick", "ledger", "--yes").succeeds().RestoredFrom; !strings.Contains(from, "/chk-") {
			s.t.Fatalf("restoredFrom is %q, want a checkpoint", from)
		}
		job.restoredACheckpoint()
	})
}

func TestStateInHADataMovesWithTheJob(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, operator)
	job := s.running(s.highlyAvailable(s.ledger()).with("spec.job.upgradeMode", "last-state"))
	job.hasCheckpointed()
	s.awaitOperatorSeesItRunning()
	s.kubectl("patch", "flinkdeployment/ledger", "--type=merge", "-p", `{"spec": {"job": {"state": "suspended"}}}`)
	s.flink("wait", "ledger", "--for=suspended").succeeds()
	s.migrate("ledger", direct).exits(0).saying("/chk-")
	s.flink("resume", "ledger").succeeds()
	job.restoredACheckpoint()
}

func TestStateOfAReleaseThatWasNeverProven(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, direct)
	m, job := s.ledger(), s.job("ledger")
	deploy := s.deploy(m, "--stable-for=5m")
	job.startedEmpty()
	job.hasCheckpointed()
	deploy.kill()
	s.kubectl("delete", "deployment/ledger", "--cascade=foreground")
	s.flink("restart", "ledger").fails(5, outcome.TooSickForSavepoint).naming("/chk-", "--from-checkpoint")
	s.flink("restart", "ledger", "--from-checkpoint").succeeds()
	job.restoredACheckpoint()

	s.step("a savepoint is not left on a pod's own disk", func() {
		s.upgrade(m.withConfig("state.savepoints.dir", "file:///tmp/savepoints")).fails(5, outcome.StateLoss).naming("file:///tmp/savepoints")
		job.keepsRunning()
	})
}

func TestStateThatIsDroppedIsNamed(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, direct)
	o := s.orders()
	o.deploy()
	s.upgrade(o.misfit().with("spec.job.allowNonRestoredState", true), "--allow-state-loss").exits(0).
		saying(`the state of operator \"count\" (uid count, `, "was dropped")
}

func TestStateThatAStopWouldDelete(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, direct)
	m := s.ledger().withArgs("--fail-after", "5").withConfig("execution.checkpointing.interval", "1s").
		withConfig("execution.checkpointing.externalized-checkpoint-retention", "DELETE_ON_CANCELLATION").
		withConfig("restart-strategy.type", "fixed-delay").withConfig("restart-strategy.fixed-delay.attempts", "9").
		withConfig("restart-strategy.fixed-delay.delay", "5min")
	s.deploy(m, "--stable-for=0").exits(0, 3)
	s.await("the job to restart", func() bool { return s.flink("status", "ledger").result().Cause.Code == outcome.JobRestarted })
	old := s.field("deployment/ledger", ".metadata.uid")
	s.upgrade(m.withArgs(), "--from-checkpoint").fails(5, outcome.StateLoss).naming("DELETE_ON_CANCELLATION", "/chk-")
	s.equal("the JobManager's Deployment", s.field("deployment/ledger", ".metadata.uid"), old)
}

func TestStateOfAFinishedJobStaysSo(t *testing.T) {
	stateOnly(t)
	s := inParallel(t, direct)
	job := s.job("ledger")
	s.deploy(s.ledger().withArgs("--limit", "200"), "--stable-for=0").succeeds()
	job.startedEmpty()
	s.flink("wait", "ledger", "--for=finished").succeeds()
	s.kubectl("delete", "pods", "-l", "component=jobmanager")
	job.staysDown(30 * time.Second)
	s.expectHealth("ledger", "finished")
}
