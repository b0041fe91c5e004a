//go:build e2e

package e2e

import (
	"testing"

	"kubectl-flink/pkg/internal/outcome"
)

func TestLongCrashingSidecar(t *testing.T) {
	longOnly(t)
	t.Parallel()
	s := newScenario(t, operator)
	m := s.ledger()
	sidecar := map[string]any{"name": "sidecar", "image": m.image(), "command": []any{"false"}}
	job := s.job("ledger")
	s.kubectl("apply", "-f", s.file(m.with("spec.jobManager.podTemplate", map[string]any{"spec": map[string]any{
		"containers": []any{map[string]any{"name": "flink-main-container"}, sidecar},
	}}).with("spec.mode", "native").withConfig("high-availability.type", "kubernetes").withConfig("high-availability.storageDir", "file://"+s.stateDir("ha"))))
	job.startedEmpty()
	job.keepsRunning()

	fixed := s.highlyAvailable(m).with("spec.mode", "native")
	s.upgrade(fixed).exits(3).naming("sidecar", "--from")
	job.keepsRunning()
	s.upgrade(fixed, "--from", s.flink("savepoint", "ledger").succeeds().Savepoint).succeeds()
	job.restoredACheckpoint()
}

func TestLongSavepointFailureNamesItsCause(t *testing.T) {
	longOnly(t)
	t.Parallel()
	for _, d := range []driver{operator, direct} {
		t.Run(string(d), func(t *testing.T) {
			s := inParallel(t, d)
			m := s.ledger().withArgs("--fail-snapshots").withConfig("execution.checkpointing.interval", "1 h").
				with("spec.podTemplate.spec.containers", []any{map[string]any{"name": "flink-main-container", "volumeMounts": []any{
					map[string]any{"name": "state", "mountPath": "/state"}, map[string]any{"name": "state", "mountPath": "/read-only", "readOnly": true},
				}}})
			s.running(m)
			s.upgrade(m.withConfig("state.savepoints.dir", "file:///read-only/savepoints").nextRelease(), "--rehearse=false").
				fails(3, outcome.SavepointFailed).naming("file:///read-only/savepoints")
			s.flink("restart", "ledger").fails(3, outcome.SavepointFailed).naming(s.namespace, "ledger: asked to fail")
		})
	}
}

// The option has the same effect as a main() that sets the id: it outranks the configuration file.
func TestLongJobWithItsOwnID(t *testing.T) {
	longOnly(t)
	t.Parallel()
	s := newScenario(t, direct)
	const id = "1234567890abcdef1234567890abcdef"
	m := s.highlyAvailable(s.ledger()).with("spec.mode", "native").withConfig("kubernetes.jobmanager.entrypoint.args", `'-D$internal.pipeline.job-id=`+id+`'`)
	job := s.running(m)
	s.flink("status", "ledger").saying(id)
	s.flink("restart", "ledger").succeeds()
	job.carriedOver()
	job.keepsRunning()
	s.upgrade(m.with("spec.job.upgradeMode", "last-state").nextRelease()).succeeds()
	job.restoredACheckpoint()
	job.keepsRunning()
	s.kubectl("delete", "deployment/ledger", "--cascade=foreground")
	s.flink("unstick", "ledger", "--yes").succeeds()
	job.restoredACheckpoint()
}
