package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/plan"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/state"
	"kubectl-flink/pkg/internal/step"
	"kubectl-flink/pkg/internal/stock"
)

func summarizePlan(j *run.Job) {
	if !j.Op.Does(record.Changes) {
		j.Result.Outcome = outcome.Unchanged
	}
	var estimate string
	if guess := j.Result.Plan().Estimate; guess != nil {
		estimate, j.Result.EstimatedDowntimeSeconds = " "+guess.String(), guess.Seconds
	}
	if j.Options.Check {
		verdict := lo.Ternary(len(j.Result.Unproven) == 0, "passes its checks", "passes the checks that could be made")
		j.Say("The release of %s %s. Its plan: %s.%s", j.Ref.Name, verdict, j.Result.Plan().Summary, estimate)
		return
	}
	j.Say("Dry run for %s: %s.%s", j.Ref.Name, j.Result.Plan().Summary, estimate)
	if j.Op.StartsCluster() && j.Op.From != nil {
		j.Result.Summary += " A dry run does not rehearse the release; check does."
	}
}

func summarizeSuccess(j *run.Job) {
	op, name, revision := j.Op, j.Ref.Name, j.Record.CurrentNumber()
	noteResultState(j)
	doing := "is running"
	if j.Finished() {
		doing = "has finished"
	}
	switch {
	case op.Does(record.Deletes):
		j.Say("%s is deleted.", name)
	case op.To.IsSuspended() && (op.From == nil || !op.Moves() && !j.Control.Started && op.State.Empty()):
		j.Say("%s is created, and has never been started.", name)
		j.Result.Next = []string{j.Ref.Command("resume")}
	case op.To.IsSuspended():
		j.Say("%s is suspended. %s", name, whereabouts(j, "Its state"))
		j.Result.Next = []string{j.Ref.Command("resume")}
	case !op.Does(record.Changes):
		j.Say("%s is unchanged, and %s.", name, doing)
	case op.Does(record.Rescales):
		j.Say("%s %s at parallelism %d, rescaled in place.", name, doing, j.Result.Parallelism)
	case !op.Does(record.Disturbs):
		j.Say("%s %s revision %d. No restart was needed.", name, doing, revision)
	case op.Moves():
		j.Say("%s %s under the %s driver.%s", name, doing, op.ToDriver, origin(j))
	default:
		j.Say("%s %s revision %d.%s", name, doing, revision, origin(j))
	}
}

// summarizeRemains says what a job that is deleted leaves in storage.
func summarizeRemains(ctx context.Context, j *run.Job) {
	if left := stock.LeftBehind(ctx, j); left != "" {
		j.Result.Summary += " " + left
	}
	if last := j.Record.LastSavepoint(); last != nil {
		j.Result.Summary += fmt.Sprintf(" Its last %s is %s", lo.Ternary(state.CheckpointID(last.Path) > 0, "checkpoint", "savepoint"), last.Path)
	}
	if len(j.Result.Stored) > 1 && !j.Options.Purge {
		j.Result.Next = []string{j.Ref.Command(string(record.ListState))}
	}
}

// noteResultState gives the result the savepoint that the operation made or, for a suspended job, rests on.
func noteResultState(j *run.Job) {
	op := j.Op
	rests := op.Does(record.Deletes) || op.To.IsSuspended() && op.From != nil
	if op.Stop == record.WithSavepoint || rests && op.State.Path != "" && !op.State.HA {
		j.Result.Savepoint = op.State.Path
	}
}

// origin says where a running job's state came from, and how far back that is if it was not taken just now.
func origin(j *run.Job) string {
	op := j.Op
	switch {
	case !op.To.HasJob():
		return ""
	case op.State.Empty():
		return " It started without state."
	case op.Stop == record.Discard && !op.State.Taken.IsZero():
		return " It went back to " + health.Describe(op.State, j.Now) + j.Did.Dropped
	}
	return " Its state came from " + cmp.Or(j.Result.RestoredFrom, health.Describe(op.State, j.Now)) + j.Did.Dropped
}

// whereabouts is a sentence on the operation's state, which the subject names.
func whereabouts(j *run.Job, subject string) string {
	if j.Op.State.Empty() {
		return "No state was kept."
	}
	return subject + " " + state.Whereabouts(j.Evidence(), state.SourceOf(j.Op))
}

// summarizeFailure says where the job and its state are now, and what to type next.
func summarizeFailure(j *run.Job, failure *outcome.Error) {
	op, name := j.Op, j.Ref.Name
	noteResultState(j)
	up := j.Up()
	where, subject := "", "Its state"
	if up || j.Flink.Checkpoints.Newest() != nil && j.Evidence().Flink.Made && op.Revision != 0 {
		subject = "The state that it was to start from"
	}
	if op.To.HasJob() && !op.State.Empty() && (!op.Stopping() || op.JobLost || j.Control.Stopped && !op.Failed) {
		where = " " + whereabouts(j, subject)
	}
	switch {
	case failure.Outcome == outcome.Superseded:
		j.Say("This command has stopped working on %s.%s", name, where)
	case j.Did.HandedOff:
		j.Say("The new spec is written, and the operator carries on. Nothing has proven that %s comes up.%s", name, where)
	case op.Deleting():
		j.Say("%s is not yet gone.%s", name, where)
	case op.Stopping() && j.Flink.Checkpoints.SavepointUnderWay():
		j.Say("%s is taking its savepoint, and will be down once that is done.", name)
	case j.Resource != nil && step.RanAgain(j) && (op.Stopping() || failure.Code == outcome.JobRewound):
		j.Say("%s has lost its JobManager, and without HA the next one runs it from where it was last started.", name)
		if reached := op.Before.Reached; !reached.Empty() {
			j.Result.Summary += " Before that it had got at least as far as " + health.Describe(reached, j.Now)
		}
	case up && op.Revision == 0 && op.Does(record.Changes):
		j.Say("%s is still running as it was.", name)
	case failure.Code == outcome.JobRestarted:
		j.Say("%s is deployed, but has not stayed up.%s", name, where)
	case up:
		j.Say("%s is up, but not proven.%s", name, where)
	case j.Did.Withdrawn:
		j.Say("%s is not running. Its old spec is back.", name)
		// A job's end may have deleted the checkpoint that Flink still shows.
		if newest := j.NewestState(); !newest.Empty() && (!j.JobState().Ended() || j.Evidence().Final()) {
			j.Result.Summary += " Its newest state is " + health.Describe(newest, j.Now)
		}
		failure.Suggest(j.Ref.Command("status"))
	case op.Stopping() && op.Stop == record.WithSavepoint && !op.Failed && len(health.Going(j.OwnParts())) > 0:
		j.Say("%s is not running. The operator names its savepoint once the old cluster is gone.", name)
	default:
		j.Say("%s is not running.%s", name, where)
	}
	suggestNext(j, failure)
}

func suggestNext(j *run.Job, failure *outcome.Error) {
	op := j.Op
	if failure.Outcome == outcome.Failed || failure.Outcome == outcome.TimedOut && op.Proving() {
		failure.Suggest(health.Remedies(j.Observation, &failure.Cause)...)
	}
	// A release that has missed a gate is healthy, so a plain rollback takes its state along.
	if back := slices.Index(failure.Next, j.Ref.Command("rollback")); back >= 0 && failure.Code == outcome.GateFailed && op.Stop == record.WithSavepoint {
		failure.Next = slices.Insert(failure.Next, back+1, j.Ref.Command("rollback", "--rewind"))
	}
	// The rollback that has failed may have led elsewhere than a plain one would.
	if proven := j.Record.LastProven(); j.Verb == record.Rollback && op.Revision != 0 && proven != nil && len(plan.Diff(proven.Manifest, op.To).Restarting()) > 0 {
		failure.Next = lo.Replace(failure.Next, j.Ref.Command("rollback"), j.Ref.Command("rollback", "--to-revision", strconv.Itoa(proven.Number)), 1)
	}
	switch unfinished := j.Record.Operation == op && !op.Failed; {
	case unfinished && failure.Outcome == outcome.Interrupted && op.Again != "":
		failure.Suggest(op.Again)
	case failure.Code == outcome.DeleteBlocked && j.Managed && j.Resource != nil:
		failure.Suggest(j.Ref.Command("unstick", "--force"))
	case unfinished && failure.Outcome != outcome.Failed:
		failure.Suggest(j.Ref.Command("unstick")) // It takes the operation up where it stands.
	}
}
