package ui

import (
	"cmp"
	"fmt"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/state"
)

// operatorTable is what a check says of each operator. It has no rows for other verbs, whose output is about their steps.
func operatorTable(result run.Result) table {
	const longestName = 36
	t := table{header: []string{"OPERATOR", "UID", "CHANGE", "STATE", "PARALLELISM"}, optional: []string{"UID", "PARALLELISM"}}
	if result.Operation != record.Check {
		return t
	}
	for _, operator := range result.Operators {
		parallelism := cmp.Or(positive(operator.Parallelism), positive(operator.PreviousParallelism))
		if operator.Change == state.Rescaled {
			parallelism = fmt.Sprintf("%d to %d", operator.PreviousParallelism, operator.Parallelism)
		}
		size := lo.Ternary(operator.StateBytes > 0, health.Size(operator.StateBytes), "")
		t.add(lo.Ellipsis(cmp.Or(operator.Name, operator.ID), longestName), operator.UID, string(operator.Change), size, parallelism)
	}
	return t
}
