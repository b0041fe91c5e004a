package state

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/outcome"
)

// The SQL planner numbers the names and descriptions of its operators, as in GroupAggregate[4] and [4]:GroupAggregate(…).
var planned = regexp.MustCompile(`^\[\d+\]:|\[\d+\]$`)

const sqlChoices = "A changed SQL query gets new operator ids. Keep the query as it was; or start the new one without this state, with " +
	"job.allowNonRestoredState and --allow-state-loss; or deploy it as a new job, and delete this one once that has caught up"

// String names an operator as its author knows it.
func (o Operator) String() string {
	facts := []string{lo.Ternary(o.UID == "", "", "uid "+o.UID), lo.Ternary(o.StateBytes == 0, "", health.Size(o.StateBytes))}
	name := lo.Ternary(o.Name == "", o.ID, fmt.Sprintf("%q", o.Name))
	if facts = lo.Compact(facts); len(facts) == 0 {
		return name
	}
	return name + " (" + strings.Join(facts, ", ") + ")"
}

// IsIn reports whether a running job's plan describes an operator just like this one.
func (o Operator) IsIn(plan string) bool {
	return strings.Contains(plan, planned.ReplaceAllString(o.description, ""))
}

// Named lists a few operators, those with the most state first.
func Named(operators []Operator) string {
	const toName = 3
	largest := slices.SortedStableFunc(slices.Values(operators), func(a, b Operator) int { return cmp.Compare(b.StateBytes, a.StateBytes) })
	return health.Some(lo.Map(lo.Take(largest, toName), func(o Operator, _ int) string { return o.String() }), len(operators))
}

// TooWide is the misfit of a parallelism above the maximum.
func TooWide(operator string, parallelism, maximum int) string {
	return fmt.Sprintf("operator %s would run at parallelism %d, above its maximum parallelism of %d, which its state fixes: go no higher than that",
		operator, parallelism, maximum)
}

func otherMaximum(operator Operator, saved int) string {
	return fmt.Sprintf("operator %s would have a maximum parallelism of %d, and its state has %d, which cannot change: set it to %[3]d, or leave it unset",
		operator, operator.MaxParallelism, saved)
}

func chainedToFinished(operator Operator) string {
	return fmt.Sprintf("operator %s is chained to one that has finished, which Flink cannot restore: give both new uids", operator)
}

// Refusal is why the release must not go ahead, or nil.
func (f Fit) Refusal(allowLoss bool) *outcome.Error {
	dropped := f.Dropped()
	keyed := lo.Filter(f.Operators, func(o Operator, _ int) bool { return o.keyed })
	switch r := f.restore; {
	case len(dropped) > 0 && r.FromHA && (r.Graph.DropsState || lo.SumBy(dropped, func(o Operator) int64 { return o.StateBytes }) == 0):
		return outcome.Refused.Errorf(outcome.StateMismatch, "the new job lacks operator %s, and Flink loads HA data only into a job that has every operator, "+
			"whatever job.allowNonRestoredState says: make this release with job.upgradeMode savepoint", Named(dropped))
	case len(dropped) > 0 && !r.Graph.DropsState && f.isSQL():
		return outcome.Refused.Errorf(outcome.StateMismatch, "the new job has no operator for the state of %s. %s", Named(dropped), sqlChoices)
	case len(dropped) > 0 && !r.Graph.DropsState:
		return outcome.Refused.Errorf(outcome.StateMismatch, "the new job has no operator for the state of %s%s. %s", Named(dropped), f.newcomers(), f.choices())
	case len(f.misfits) > 0:
		return outcome.Refused.Errorf(outcome.StateMismatch, "%s", f.misfits[0])
	case len(keyed) > 0 && lo.EveryBy(keyed, func(o Operator) bool { return o.Change == Removed }) && !allowLoss:
		return lossf("the new job would drop all the keyed state, that of %s%s. Pass --allow-state-loss if that is meant", Named(keyed), f.newcomers())
	}
	return nil
}

func (f Fit) newcomers() string {
	if added := lo.Filter(f.Operators, func(o Operator, _ int) bool { return o.Change == Added }); len(added) > 0 && !f.isSQL() {
		return "; new in it: " + Named(added)
	}
	return ""
}

func (f Fit) largestDropped() Operator {
	return lo.MaxBy(f.Dropped(), func(a, b Operator) bool { return a.StateBytes > b.StateBytes })
}

func (f Fit) isSQL() bool {
	isPlanned, largest := func(o Operator) bool { return planned.MatchString(o.Name) }, f.largestDropped()
	return isPlanned(largest) || largest.Name == "" && slices.ContainsFunc(f.Operators, isPlanned)
}

func (f Fit) choices() string {
	const orDrop = ", or set job.allowNonRestoredState to drop that state"
	if largest := f.largestDropped(); largest.Name != "" && largest.UID == "" {
		return fmt.Sprintf("Without a uid, an operator's id changes with the job's shape: give it setUidHash(%q)%s", largest.ID, orDrop)
	}
	return "Give the operator its old uid again" + orDrop
}
