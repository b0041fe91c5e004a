package engine

import (
	"context"
	"errors"
	"slices"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/manifest"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/plan"
	"kubectl-flink/pkg/internal/probe"
	"kubectl-flink/pkg/internal/record"
)

// Unstick frees one job: it finishes a delete that hangs, or starts a job that is down from the newest state it can prove.
func (e *Engine) Unstick(ctx context.Context, ref manifest.Ref) Result {
	return e.perform(ctx, subject{verb: record.Unstick, ref: ref}, func(t *task, ctx context.Context) error {
		if err := retry(ctx, func() error { return t.observe(ctx, fromSource) }); err != nil {
			return err
		}
		if t.Resource != nil && t.Resource.GetDeletionTimestamp() != nil {
			return t.finishDelete(ctx)
		}
		t.reviewJournal()
		if op := t.Record.Operation; op != nil && !op.Failed {
			return t.operate(ctx, func(*task) (plan.Request, error) {
				return plan.Request{Verb: op.Verb, To: op.To, ToDriver: op.ToDriver}, nil
			})
		}
		if plan.Base(t.Observation) == nil {
			return notFound(t.Ref)
		}
		if needed, err := t.needsRepair(); !needed {
			return err
		}
		request := plan.Request{To: plan.Base(t.Observation), Restart: "repair"}
		if request.To.HasJob() {
			t.unsuspend(request.To)
			state, err := t.findState(ctx)
			if err != nil {
				t.say(nothingChanged)
				return err
			}
			request.State = &state
		}
		return t.operate(ctx, func(*task) (plan.Request, error) { return request, nil })
	})
}

func (t *task) needsRepair() (bool, error) {
	if t.Resource == nil || t.Record.Operation != nil {
		return true, nil
	}
	verdict := health.JudgeJob(t.Observation)
	withoutState := verdict.Health == health.Suspended && t.Control.Started && t.Resource.UpgradeMode().Stateful() &&
		(t.Control.State.Empty() || t.Control.State.HA && t.Resource.Config().KubernetesHA() && !t.Cluster.HasJobHAData())
	switch {
	case verdict.Cause != nil && verdict.Cause.Code == outcome.TearDownBlocked:
		return false, outcome.Refused.Errorf(outcome.TearDownBlocked, "%s; only whoever holds it may release it", verdict.Cause.Message)
	case verdict.Health == health.Stuck, verdict.Health == health.Failed, withoutState:
		return true, nil
	}
	t.result.Outcome, t.result.Next = outcome.Unchanged, verdict.Next
	t.say("%s is %s. Nothing hangs.", t.Ref.Name, verdict.Health)
	return false, nil
}

// findState looks for the job's newest complete state: in Flink, else in its storage, its HA data and its record.
func (t *task) findState(ctx context.Context) (record.State, error) {
	if newest := t.NewestState(); !newest.Empty() && t.JobState().Ended() {
		return newest, nil
	}
	t.waiting("check", "a listing of the job's storage")
	var stored record.State
	err := error(&probe.CannotList{Reason: errors.New("its session cluster is unknown")})
	if pods := t.clusterManifest(ctx); pods != nil {
		setting := func(key flinkconf.Key) string {
			if own := plan.Base(t.Observation).Config().Get(key); own != "" {
				return own
			}
			if shared := pods.Config().Get(key); shared != "" {
				return shared
			}
			return t.Setting(key)
		}
		stored, err = probe.NewestState(ctx, t.client, pods, setting(flinkconf.CheckpointDir), setting(flinkconf.SavepointDir), t.knownJobIDs())
	}
	started := t.startedFrom()
	if cannot, unlisted := errors.AsType[*probe.CannotList](err); unlisted {
		if state, err := probe.StateInHAData(ctx, t.client, t.Cluster); err == nil && !state.Empty() && t.Ref.Kind == manifest.Deployment && !t.Control.Warm {
			return state, nil
		}
		if t.options.AllowStateLoss && started.Empty() {
			return record.State{}, nil
		}
		refusal := outcome.Refused.Errorf(outcome.StateUnreadable, "%v", cannot).Then(t.Ref.Command("restore", "--from", "PATH"))
		if !started.Empty() {
			refusal.Message += "; if there is none, its newest state is " + health.Describe(started, t.Now)
			refusal.Next = append(refusal.Next, t.Ref.Command("restore", "--from", started.Path))
		}
		return record.State{}, refusal
	}
	switch {
	case err != nil:
		return record.State{}, err
	case !stored.Empty():
		return stored, nil
	case !started.Empty():
		return started, nil
	case t.options.AllowStateLoss || plan.Base(t.Observation).UpgradeMode() == manifest.Stateless:
		return record.State{}, nil
	}
	return record.State{}, outcome.Refused.Errorf(outcome.StateLoss, "no checkpoint or savepoint of %s is to be found, so it could only start empty", t.Ref.Name).
		Then(t.Ref.Command("unstick", "--allow-state-loss"))
}

// knownJobIDs are the ids of the job's latest run. What earlier runs left is older than the state that this one started from,
// or was given up on purpose.
func (t *task) knownJobIDs() []string {
	ids := []string{t.Control.JobID}
	if current := t.Record.Current(); current != nil && t.Control.JobID == "" {
		ids = []string{current.JobID}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// startedFrom is the newest state that is known without looking into storage.
func (t *task) startedFrom() record.State {
	state := record.State{Path: t.Control.State.Path}
	if current := t.Record.Current(); current != nil {
		if state.Path == "" || current.State.Path == state.Path {
			state = current.State
		}
		if last := t.Record.LastSavepoint(); last != nil && (last.Revision == current.Number || last.Path == state.Path) {
			state = record.State{Path: last.Path, Taken: last.Time}
		}
	}
	state.HA = false
	return state
}
