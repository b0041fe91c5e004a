package plan

import (
	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/record"
)

// warm turns a replacement into a hand-over between two clusters, where the user asks for that or the way back is still warm.
func (p *planner) warm() error {
	op := p.Op
	switch {
	case op.Action != record.Replace:
		return nil
	case p.canReturn():
		op.Action, op.Returns = record.Warm, true
		p.Summary += "; its previous cluster is still there"
		return nil
	case p.Strategy != Warm:
		return nil
	}
	if why := p.cold(); why != "" {
		p.warn("%s is replaced the guarded way, and not warm: %s", p.Ref.Name, why)
		return nil
	}
	if op.Stop == record.KeepLastState {
		// The old cluster's HA data is of no use to one of another name, and a checkpoint would have the job repeat work.
		if p.lacksSavepointDirectory() {
			return outcome.Refused.Errorf(outcome.NoSavepointDirectory, "a warm upgrade needs a savepoint, and %s has no directory for one: set %s",
				p.Ref.Name, flinkconf.SavepointDir[1])
		}
		before := p.fate()
		op.Stop, op.State = record.WithSavepoint, record.State{}
		p.Summary = p.Summary[:len(p.Summary)-len(before)] + p.fate()
	}
	op.Action = record.Warm
	return nil
}

// cold says why a second cluster would gain nothing, or "".
func (p *planner) cold() string {
	switch {
	case !p.Op.To.IsApplication():
		return "only an application has a job and a cluster of its own"
	case p.midway() || p.Resource.IsSuspended() || !p.Running():
		return "it is not running"
	case !p.mayCancel():
		return "the state that it is to start from might not outlive a cancel"
	}
	return ""
}

// mayCancel is false where the job must end with its cluster, since a cancel would delete checkpoints that are wanted.
func (p *planner) mayCancel() bool {
	return p.Op.Stop != record.Discard || p.Op.State.Empty() || p.retainsCheckpoints()
}

// canReturn reports whether a rollback can submit the job to the very cluster that it came from.
// The failed release must be in sight, or nothing short of its cluster's end would prove that it has stopped.
func (p *planner) canReturn() bool {
	idle := p.Record.Standby
	return p.Verb == record.Rollback && idle != nil && idle.Warm && idle.Stopped && !idle.Leaving &&
		len(Diff(idle.Manifest, p.Op.To).Restarting()) == 0 &&
		!p.midway() && p.Flink.Answered && p.Op.Stop != record.KeepLastState && p.mayCancel()
}
