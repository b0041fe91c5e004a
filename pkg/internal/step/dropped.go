package step

import (
	"context"
	"time"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/state"
	"kubectl-flink/pkg/internal/workload"
)

// nameDroppedState says what a job that may drop state has dropped. Only its JobManager's log tells.
func nameDroppedState(ctx context.Context, j *run.Job, started *record.Revision) {
	restored := j.Result.RestoredFrom
	if restored == "" || j.Op.To.Field("job", "allowNonRestoredState") != true && !j.Settings().Enabled(flinkconf.IgnoreUnclaimed) {
		return
	}
	for _, pod := range j.Cluster.PodsOf(kube.JobManager) {
		log, _ := j.Client.LogSince(ctx, pod, workload.MainContainer, j.Now.Sub(started.Began)+time.Minute) // No log is no word.
		skipped, found := state.SkippedOperators(log, j.JobID())
		if !found {
			continue
		}
		if len(skipped) == 0 {
			return
		}
		j.Waiting("verify", "a look at the state that was dropped")
		var description inspector.Description
		if answer, err := run.Inspect(ctx, j, inspector.Request{Describe: []string{restored}}); err == nil {
			description = answer.Describe[0]
		}
		if dropped := state.Dropped(skipped, description, j.Result.Operators...); dropped != "" {
			j.Warn("%s has dropped %s, for which it has no operator; that is still in %s", j.Ref.Name, dropped, restored)
			j.Did.Dropped = " but " + dropped + " was dropped."
		}
		return
	}
	j.Doubt("that all of its state was restored: allowNonRestoredState is set, and the JobManager's log does not show the restore")
}
