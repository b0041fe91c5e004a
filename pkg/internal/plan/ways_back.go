package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/record"
)

// What each way back does to the output.
const (
	again = "nothing is lost, but what the release has committed comes out twice"
	along = "nothing comes out twice, but what the release dropped or got wrong stays so"
)

// explainWayBack says what a rollback does to the output of a release that has read records, and names the other way.
func (p *planner) explainWayBack() {
	op, run, flink := p.Op, p.evidence.Latest, p.evidence.Flink
	if p.Verb == record.Rollback && op.To.IsSuspended() {
		p.explainResume()
	}
	processed := p.processed()
	if p.Verb != record.Rollback || !op.StartsRun() || !op.Does(record.Stops) || run == nil || processed == "" || op.State.Empty() && op.Stop == record.Discard {
		return
	}
	release := fmt.Sprintf("revision %d %s", p.Record.CurrentNumber(), processed)
	switch rewinds := op.Stop == record.Discard && (p.State != nil || health.SamePath(op.State.Path, run.From.Path)); {
	case rewinds && !flink.Made && run.Witnessed && !p.Rewind:
		p.warn("%s, which are read again. So far it has completed no checkpoint, so an exactly-once sink has committed none of them", release)
	case rewinds:
		p.warn("%s, which are read again: %s. The other way back is an upgrade to the old spec, which takes the present state along: %s", release, again, along)
	case p.rewindCommand() != "":
		p.warn("%s, and this takes its state along: %s. The other way back reads them again: %s. For that, now or later: %s", release, along, again, p.rewindCommand())
	default:
		p.warn("%s, and this takes its state along: %s. To read them again takes a savepoint from before it, and none is on record", release, along)
	}
}

// processed says whether the present run has read records. It is "" where nothing suggests so.
func (p *planner) processed() string {
	switch {
	case p.evidence.Flink.Made, p.Flink.Flow != nil && p.Flink.Flow.RecordsIn > 0:
		return "has processed records"
	case len(p.Flink.Exceptions) > 0: // A task's counts end with it.
		return "may have processed records"
	}
	return ""
}

// explainResume is for a job that was suspended after the release had made state of its own.
func (p *planner) explainResume() {
	if left, found := rewindPoint(p.Record, p.Target); found && !health.SamePath(left.Path, p.Op.State.Path) {
		p.warn("a resume takes the present state along: %s. The other way back reads the records again: %s. For that: %s",
			along, again, p.Ref.Command("restore", "--from", left.Path))
	}
}

// rewindCommand leads to the same revision as this rollback, with the state that it left. It is "" where there is none.
func (p *planner) rewindCommand() string {
	if _, found := rewindPoint(p.Record, p.Target); !found {
		return ""
	}
	return p.Ref.Command("rollback", "--to-revision", strconv.Itoa(p.Target), "--rewind")
}

// withOtherWayBack offers both ways to a rollback that is refused because the job can take no savepoint.
func (p *planner) withOtherWayBack(err error) error {
	refusal, is := errors.AsType[*outcome.Error](err)
	if !is || p.Verb != record.Rollback || refusal.Code != outcome.TooSickForSavepoint || p.rewindCommand() == "" {
		return err
	}
	refusal.Message += ". From that state, " + along + ". With --rewind it reads again all that this release has: " + again
	return refusal.Then(p.Ref.Command("rollback", "--to-revision", strconv.Itoa(p.Target), "--from-checkpoint"), p.rewindCommand())
}

// cannotStartSuspended leads a rollback to the old spec first, since a restore would run the present one.
func (p *planner) cannotStartSuspended() error {
	next := []string{p.Ref.Command("restore", "--from", p.State.Path)}
	if p.Target != 0 {
		next = slices.Insert(next, 0, p.Ref.Command("rollback", "--to-revision", strconv.Itoa(p.Target)))
	}
	return outcome.Invalid.Errorf(outcome.Usage, "%s is to stay suspended, so it cannot start from another state", p.Ref.Name).Then(next...)
}
