package state

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/inspector"
)

var (
	restoreBegins = regexp.MustCompile(`(?:Starting job ([0-9a-f]{32}) from savepoint|Restoring job ([0-9a-f]{32}) from)`)
	stateSkipped  = regexp.MustCompile(`Skipp(?:ing savepoint|ed checkpoint) state for operator ([0-9a-f]{32})`)
)

// SkippedOperators reads from a JobManager's log whose state a job had no use for. Found is false where it shows no restore.
func SkippedOperators(log, jobID string) (operators []string, found bool) {
	ours := false
	for line := range strings.Lines(log) {
		if match := restoreBegins.FindStringSubmatch(line); match != nil {
			ours = match[1]+match[2] == jobID
			found = found || ours
		} else if match := stateSkipped.FindStringSubmatch(line); match != nil && ours && !slices.Contains(operators, match[1]) {
			operators = append(operators, match[1])
		}
	}
	return operators, found
}

// Dropped names the state of those operators, with its size where the snapshot could be described. It is "" if they had none.
// A rehearsal may know what they are called.
func Dropped(operators []string, snapshot inspector.Description, rehearsed ...Operator) string {
	var names []string
	var kept int64
	for _, operator := range snapshot.Operators {
		switch {
		case !slices.Contains(operators, operator.ID):
			kept += operator.Bytes
		case operator.Bytes > 0:
			known := lo.FindOrElse(rehearsed, Operator{ID: operator.ID, Name: operator.Name, UID: operator.UID}, func(o Operator) bool { return o.ID == operator.ID })
			known.StateBytes = operator.Bytes
			names = append(names, known.String())
		}
	}
	if len(snapshot.Operators) == 0 {
		names = operators
	}
	what, noun := "the state", "operator"
	if len(snapshot.Operators) > 0 && kept == 0 {
		what = "all its state, that"
	}
	if len(names) == 0 {
		return ""
	}
	if len(names) > 1 {
		noun += "s"
	}
	return what + " of " + noun + " " + strings.Join(names, ", ")
}
