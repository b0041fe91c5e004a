package plan

import (
	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/manifest"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/record"
)

func (p *planner) create() error {
	op := p.Op
	op.Action, p.Summary = record.Create, "creating"
	if err := p.guardName(); err != nil {
		return err
	}
	if !op.To.HasJob() {
		return nil
	}
	switch last := p.Record.LastSavepoint(); {
	case p.State != nil:
		op.State = *p.State
	case p.midway() && !p.pending.State.Empty() && p.pending.Action != record.Remove:
		op.State = p.pending.State
	default:
		op.State = record.State{Path: op.To.Text("job", "initialSavepointPath")}
		if last != nil && !health.SamePath(last.Path, op.State.Path) && !p.AllowStateLoss && !p.wasAlwaysStateless() {
			return p.refuseToForget(record.State{Path: last.Path, Taken: last.Time})
		}
	}
	if op.State.Path != "" {
		p.Summary += "; state comes from " + op.State.Path
		if op.To.IsSuspended() {
			op.To.Put(op.State.Path, "job", "initialSavepointPath")
		}
	}
	return nil
}

func (p *planner) refuseToForget(saved record.State) error {
	refusal := outcome.Refused.Errorf(outcome.StateLoss, "a job of this name left its state in %s, and the new one would start from %s: "+
		"pass --from with that path to carry on, or --allow-state-loss", health.Describe(saved, p.Now), health.Describe(p.Op.State, p.Now))
	if p.Again == "" {
		return refusal
	}
	return refusal.Then(p.Again + " " + manifest.CommandLine("--from", saved.Path))
}

func (p *planner) wasAlwaysStateless() bool {
	last := p.Record.Current()
	return last != nil && last.Manifest.UpgradeMode() == manifest.Stateless && p.Op.To.UpgradeMode() == manifest.Stateless
}

// guardName keeps a new cluster away from what is there under its name. What is being deleted is waited for instead.
func (p *planner) guardName() error {
	if p.Ref.Kind == manifest.SessionJob || p.midway() {
		return nil
	}
	for _, deployment := range p.Cluster.Deployments {
		if deployment.DeletionTimestamp == nil && len(deployment.OwnerReferences) == 0 {
			return outcome.Refused.Errorf(outcome.NameTaken, "a Flink cluster named %s exists, in Deployment %s, and is not this job's", p.Cluster.Name, deployment.Name)
		}
	}
	if p.Cluster.HasJobHAData() && p.State == nil && !p.AllowStateLoss {
		return outcome.Refused.Errorf(outcome.StateLoss, "an earlier cluster of this name left HA data, which points to its last checkpoint: %s; "+
			"pass --from with that checkpoint or --allow-state-loss, and the HA data is removed", health.Leftovers(p.Cluster.HAData(), p.Now))
	}
	return nil
}

func (p *planner) remove() error {
	op := p.Op
	op.Action, op.To, p.Summary = record.Remove, op.From.Clone(), "deleting"
	if p.Resource.GetDeletionTimestamp() != nil {
		p.Summary = "it is being deleted already"
		return nil
	}
	if err := p.guardOwner(); err != nil || !op.To.HasJob() {
		return err
	}
	switch {
	case p.takeOverStop():
		if p.NoSavepoint {
			op.Stop = record.Discard
		}
	case p.down():
		op.State = p.restingState()
	case p.NoSavepoint, p.Finished(), !p.hasState():
		op.Stop = record.Discard
		p.Summary += " without a savepoint"
	case !p.Running():
		// The newest state only goes on record here, and nothing starts from it.
		state, err := p.stateOfSickJob("--no-savepoint")
		op.Stop, op.State = record.Discard, state
		return err
	case p.lacksSavepointDirectory():
		return outcome.Refused.Errorf(outcome.NoSavepointDirectory, "%s has state but no savepoint directory: set %s, or pass --no-savepoint",
			p.Ref.Name, flinkconf.SavepointDir[1]).Then(p.Ref.Command("delete", "--no-savepoint"))
	default:
		op.Stop = record.WithSavepoint
		p.Summary += " after a savepoint"
	}
	haDataGone := op.From.Config().KubernetesHA() && !p.Cluster.HasJobHAData()
	if op.State.HA && !haDataGone && !p.NoSavepoint {
		return outcome.Refused.Errorf(outcome.StateLoss, "the state of %s is in its HA data, which a delete removes: "+
			"resume it so that it can take a savepoint, or pass --no-savepoint", p.Ref.Name).
			Then(p.Ref.Command("resume"), p.Ref.Command("delete", "--no-savepoint"))
	}
	return nil
}
