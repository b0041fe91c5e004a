package plan

import (
	"slices"
	"strings"

	"kubectl-flink/pkg/internal/record"
)

// otherInputs names the inputs in which a revision differs from the job as it is: a reason to restart.
func otherInputs(history *record.Record, revision *record.Revision) string {
	return strings.Join(revision.UsedInputs().Changed(history.PresentInputs()), ", ")
}

// hasInputsToRestore reports whether a revision differs from the job as it is in an input of which there is a copy.
func hasInputsToRestore(history *record.Record, revision *record.Revision) bool {
	inputs := revision.UsedInputs()
	return slices.ContainsFunc(inputs.Changed(history.PresentInputs()), func(name string) bool { return history.Copies.Has(name, inputs[name]) })
}
