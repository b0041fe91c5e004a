package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/manifest"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/record"
)

// releaseWindow is how long a release that was never seen to work is believed not to have run in the meantime.
const releaseWindow = time.Hour

// chooseStop decides how the job ends and what the next run starts from. Every way of losing state must be asked for.
func (p *planner) chooseStop() error {
	op := p.Op
	if !op.To.HasJob() {
		return nil
	}
	var err error
	switch {
	case p.State != nil && p.State.HA:
		op.Stop, op.State = record.KeepLastState, *p.State
	case p.State != nil:
		op.Stop, op.State = record.Discard, *p.State
	case !op.To.UpgradeMode().Stateful() && (p.Control.Started || !p.down()):
		op.Stop, err = record.Discard, p.guardDrop()
	case p.takeOverStop():
	case p.down():
		err = p.resumeFromRest()
	case p.Running():
		err = p.stopRunningJob()
	default:
		err = p.stopSickJob()
	}
	p.Summary += "; " + p.fate()
	return err
}

func (p *planner) fate() string {
	switch op := p.Op; {
	case op.Stop == record.WithSavepoint:
		return "state goes through a savepoint"
	case op.Stop == record.KeepLastState:
		return "state goes through the newest checkpoint"
	case op.State.Empty():
		return "no state is kept"
	default:
		return "state comes from " + health.Describe(op.State, p.Now)
	}
}

// hasState reports whether there is reason to think that the job holds state that someone wants.
func (p *planner) hasState() bool {
	from, to := p.Op.From.UpgradeMode(), p.Op.To.UpgradeMode()
	if from == manifest.Stateless && to == manifest.Stateless {
		return false
	}
	// Without Flink's word, a place for checkpoints is the only sign of those that the job's code turns on.
	if !p.Control.State.Empty() || p.Flink.Job == nil && p.Setting(flinkconf.CheckpointDir) != "" {
		return true
	}
	return from.Stateful() || to.Stateful() || !p.NewestState().Empty() || p.Setting(flinkconf.CheckpointInterval) != "" ||
		p.Flink.Checkpoints != nil && p.Flink.Checkpoints.Counts.Completed > 0
}

func (p *planner) guardDrop() error {
	if !p.hasState() || p.AllowStateLoss {
		return nil
	}
	// A job that is down with nothing kept has nothing left to lose.
	if p.down() && p.restingState().Empty() && !p.midway() {
		return nil
	}
	why := "the manifest has no job.upgradeMode, which means stateless"
	if p.Op.To.UpgradeMode() == manifest.Stateless {
		why = "job.upgradeMode is to be stateless, which it has not been spelled out as so far"
	}
	refusal := outcome.Refused.Errorf(outcome.StateLoss, "this would drop the state of %s: %s. Set it to savepoint to keep the state, "+
		"or pass --allow-state-loss", p.Ref.Name, why)
	if !p.FromFile && !p.Op.From.UpgradeMode().Stateful() {
		return refusal.Then(p.Ref.Command("upgrade", "--set", "job.upgradeMode=savepoint"))
	}
	return refusal
}

// takeOverStop goes on with a stop that another operation began, since a stop cannot be withdrawn.
func (p *planner) takeOverStop() bool {
	if !p.midway() || p.pending.Step != record.StepStop || p.pending.Failed {
		return false
	}
	op, begun := p.Op, p.pending
	op.Stop, op.State, op.Trigger, op.Before = begun.Stop, begun.State, begun.Trigger, begun.Before
	return true
}

// restingState is what a suspended job left.
func (p *planner) restingState() record.State {
	switch state := p.Control.State; {
	case p.midway() && p.pending.Step != record.StepStop:
		return p.pending.State
	case p.midway() && p.pending.Failed && !p.FromCheckpoint:
		// The stop failed, so whatever the controller has is older than the job's end.
		return record.State{}
	case !p.Control.Started && state.Empty():
		return record.State{Path: p.Op.To.Text("job", "initialSavepointPath")}
	default:
		return p.dated(state)
	}
}

// dated adds the time of a savepoint that is on record.
func (p *planner) dated(state record.State) record.State {
	for _, savepoint := range p.Record.Savepoints {
		if state.Taken.IsZero() && health.SamePath(savepoint.Path, state.Path) {
			state.Taken = savepoint.Time
		}
	}
	return state
}

func (p *planner) resumeFromRest() error {
	op := p.Op
	op.Stop, op.State = record.AlreadyStopped, p.restingState()
	if op.To.IsSuspended() || !p.Control.Started {
		return nil
	}
	haDataGone := op.State.HA && p.Op.From.Config().KubernetesHA() && !p.Cluster.HasJobHAData()
	switch {
	case (op.State.Empty() || haDataGone) && p.AllowStateLoss:
		op.Stop, op.State = record.Discard, record.State{}
	case op.State.Empty() && (!p.midway() || p.pending.Step == record.StepStop) || haDataGone:
		return outcome.Refused.Errorf(outcome.StateLoss, "%s was stopped without its state being kept, and would start empty: "+
			"start it from a savepoint or checkpoint, or pass --allow-state-loss", p.Ref.Name).Then(p.Ref.Command("unstick"))
	case op.State.HA && (p.versionChanges() || p.Op.From.Config().HA() && !op.To.Config().HA()):
		return outcome.Refused.Errorf(outcome.StateLoss, "the state of %s is in its HA data, which the new spec could not use: "+
			"resume it as it was, and then upgrade", p.Ref.Name).Then(p.Ref.Command("resume"))
	}
	return nil
}

func (p *planner) versionChanges() bool { return slices.Contains(p.changes, "flinkVersion") }

// lacksSavepointDirectory is false where we cannot tell, since the operator's defaults may supply one.
func (p *planner) lacksSavepointDirectory() bool {
	return p.Op.To.Config().Get(flinkconf.SavepointDir) == "" && p.Setting(flinkconf.SavepointDir) == "" && p.Flink.Config != nil
}

// keepsHAData reports whether the next cluster could find the job's state in the HA data of this one.
func (p *planner) keepsHAData() bool {
	moved := slices.ContainsFunc(slices.Concat(flinkconf.HAType, flinkconf.HAStorageDir), func(key string) bool {
		return slices.Contains(p.changes, configPrefix+key)
	})
	return p.Resource.IsApplication() && !p.Control.Warm && p.HA() && !moved && !p.versionChanges() && p.Op.Action != record.Move
}

func (p *planner) stopRunningJob() error {
	op := p.Op
	newest := p.NewestState()
	// A suspend may last for long, and a savepoint outlasts HA data.
	lastState := op.To.UpgradeMode() == manifest.LastState && !p.versionChanges() && op.Action != record.Move &&
		(op.Action != record.Halt || p.lacksSavepointDirectory()) && (p.keepsHAData() || !p.HA() || p.Resource.IsSessionJob())
	switch {
	case lastState && (!newest.Empty() || p.Flink.Closed()) && (p.keepsHAData() || p.retainsCheckpoints()):
		op.Stop, op.State = record.KeepLastState, newest
		op.State.HA = p.keepsHAData()
	case !p.lacksSavepointDirectory():
		op.Stop = record.WithSavepoint
	case p.AllowStateLoss:
		op.Stop = record.Discard
	case lastState && newest.Empty() && p.Setting(flinkconf.CheckpointInterval) != "":
		return ErrStarting
	default:
		return outcome.Refused.Errorf(outcome.NoSavepointDirectory, "this change needs a savepoint, and %s has no directory for one: set %s",
			p.Ref.Name, flinkconf.SavepointDir[1])
	}
	return nil
}

func (p *planner) retainsCheckpoints() bool {
	retention := p.Setting(flinkconf.CheckpointRetention)
	return retention == "" || retention == "RETAIN_ON_CANCELLATION"
}

func (p *planner) stopSickJob() error {
	op := p.Op
	ended := p.JobState().Ended()
	if op.To.UpgradeMode() == manifest.LastState && p.keepsHAData() && p.Cluster.HasJobHAData() && !ended {
		op.Stop, op.State = record.KeepLastState, p.NewestState()
		op.State.HA = true
		return nil
	}
	state, err := p.stateOfSickJob("--allow-state-loss")
	op.Stop, op.State = record.Discard, state
	// A job that still runs at times may replace that checkpoint before it ends, so the stop must look again.
	if stats := p.Flink.Checkpoints; err == nil && !state.Empty() && !ended && stats != nil && stats.Counts.Completed > 0 {
		op.Stop = record.KeepLastState
	}
	return err
}

// stateOfSickJob finds the state of a job that cannot take a savepoint. The flag is the one that gives the state up.
func (p *planner) stateOfSickJob(flag string) (record.State, error) {
	verdict := health.JudgeJob(p.Observation)
	if verdict.Health == health.Progressing {
		return record.State{}, ErrStarting
	}
	newest := p.NewestState()
	if p.Flink.Checkpoints.Newest().StoppedTheJob() {
		return newest, nil
	}
	if state, never := p.neverRan(); never && !p.Finished() {
		return p.dated(state), nil
	}
	if revision := p.Record.Current(); newest.Empty() && revision != nil && !revision.Proven() && !revision.State.HA {
		newest = revision.State
	}
	switch {
	case p.FromCheckpoint && !newest.Empty() && !p.Finished():
		return newest, nil
	case p.AllowStateLoss:
		return record.State{}, nil
	case p.Finished():
		return record.State{}, outcome.Refused.Errorf(outcome.StateLoss, "%s has finished, and would start over: pass --allow-state-loss to run it again", p.Ref.Name)
	}
	problem := fmt.Sprintf("%s cannot take a savepoint: %s", p.Ref.Name, cmp.Or(verdict.Cause, &outcome.Cause{Message: "it is not running"}).Message)
	if newest.Empty() {
		return record.State{}, outcome.Refused.Errorf(outcome.TooSickForSavepoint, "%s. Flink knows of no checkpoint: look for one, or pass %s",
			problem, flag).Then(p.Ref.Command("unstick"))
	}
	return record.State{}, outcome.Refused.Errorf(outcome.TooSickForSavepoint, "%s. Its newest state is %s: pass --from-checkpoint to go on from that, or %s",
		problem, health.Describe(p.dated(newest), p.Now), flag)
}

// neverRan returns the state that a release started from, if the release cannot have got any further.
func (p *planner) neverRan() (record.State, bool) {
	stats := p.Flink.Checkpoints
	if stats != nil && (stats.Counts.Completed > 0 || stats.Latest.Savepoint != nil) {
		return record.State{}, false
	}
	state := p.Control.State
	revision := p.Record.Current()
	if revision != nil && revision.Verb != record.Found && len(Diff(revision.Manifest, p.Resource).Restarting()) == 0 {
		if revision.Proven() || p.mayHaveRun(revision) {
			return record.State{}, false
		}
		state = revision.State
	} else if p.Control.Ran || p.Control.Restored && state.Empty() {
		return record.State{}, false
	}
	// Without its HA data, a last-state release can only go back to the checkpoint that we saw.
	known := !state.HA || state.Path != ""
	state.HA = false
	return state, known
}

// mayHaveRun reports whether a release that failed its proof may since have done work that no checkpoint shows.
func (p *planner) mayHaveRun(revision *record.Revision) bool {
	if job := p.Flink.Job; job != nil {
		return job.Age.Duration() > releaseWindow
	}
	pods := p.Cluster.PodsOf(kube.JobManager)
	neverStarted := len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodPending || pod.CreationTimestamp.Sub(revision.Time) > releaseWindow
	})
	return p.Control.Ran || !neverStarted && p.Now.Sub(revision.Time) > releaseWindow
}
