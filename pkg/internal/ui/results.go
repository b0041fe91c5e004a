package ui

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/workload"
)

// Failure prints how a command ended that never got to a job. Where a list was asked for, the document has an empty one.
func (c *Console) Failure(result run.Result, asList bool) {
	results := c.prepare([]run.Result{result})
	result = results[0]
	c.err.remark(asError, result.Cause.Message)
	c.err.print(nextLines("", result.Next)...)
	switch {
	case c.Structured() && asList:
		c.document(struct {
			run.Result
			list[run.Result]
		}{result, listOf[run.Result](nil)})
	case c.Structured():
		c.document(result)
	}
	c.publish(results)
}

// Results prints how an operation ended, after its progress. One job is a list only if a list was asked for.
func (c *Console) Results(results []run.Result, asList bool) {
	results = c.prepare(results)
	switch {
	case c.Structured() && (asList || len(results) != 1):
		c.document(listOf(results))
	case c.Structured():
		c.document(results[0])
	case len(results) == 1:
		c.out.print(c.summaryLines("", results[0])...)
	case len(results) > 1:
		c.out.print(c.fleetLines(results)...)
	}
	c.publish(results)
}

func (c *Console) prepare(results []run.Result) []run.Result {
	results = safe(results)
	for i := range results {
		results[i].Steps, results[i].Next = lo.CoalesceSliceOrEmpty(results[i].Steps), c.pasteable(results[i].Next)
	}
	return results
}

func (c *Console) publish(results []run.Result) {
	if err := c.actions.publish(results); err != nil {
		c.Warn(fmt.Sprintf("cannot pass the result to GitHub Actions: %v", err))
	}
}

func (c *Console) summaryLines(indent string, result run.Result) []string {
	var lines []string
	if operators := c.out.table(operatorTable(result)); len(operators) > 0 {
		lines = slices.Concat(operators, []string{""})
	}
	if result.Summary != "" {
		lines = append(lines, c.out.wrap(indent, result.Summary)...)
	}
	for _, claim := range result.Unproven {
		lines = append(lines, c.out.wrap(indent+"Not proven: ", claim)...)
	}
	return append(lines, nextLines(indent, result.Next)...)
}

// fleetLines is a table, what became of each job that changed, and last, where the eye lands, what went wrong.
func (c *Console) fleetLines(results []run.Result) []string {
	t := table{header: []string{"NAME", "OUTCOME", "REVISION", "DOWNTIME", "CAUSE"}, optional: []string{"DOWNTIME", "REVISION"}}
	var changes, failures, outcomes []string
	for i, name := range resultNames(results) {
		result := results[i]
		t.add(name, string(result.Outcome), positive(result.Revision), downtime(result), codeOf(result.Cause))
		outcomes = append(outcomes, string(result.Outcome))
		switch {
		case result.Cause != nil:
			failures = append(failures, paragraph(c.causeLines(name, result.Cause.Message), c.summaryLines("  ", result))...)
		case result.Outcome != outcome.Unchanged || len(result.Unproven) > 0:
			if len(operatorTable(result).rows) > 0 {
				changes = append(changes, lo.Ternary(len(changes) > 0, []string{"", name + ":"}, []string{name + ":"})...)
			}
			changes = append(changes, c.summaryLines("", result)...)
		}
	}
	if results[0].Operation == record.Check {
		t.drop("DOWNTIME")
	}
	total := fmt.Sprintf("%d jobs: %s.", len(results), tally(outcomes))
	return slices.Concat(c.out.table(t), paragraph(changes), failures, paragraph(c.out.wrap("", total)))
}

// causeLines puts a job's name before its cause, and indents the rest.
func (c *Console) causeLines(name, message string) []string {
	lines := c.out.wrap("  ", name+": "+message)
	lines[0] = lines[0][len("  "):]
	return lines
}

func resultNames(results []run.Result) []string {
	return namesOf(lo.Map(results, func(result run.Result, _ int) workload.Ref { return result.Ref }))
}

func downtime(result run.Result) string {
	if result.DowntimeSeconds == 0 {
		return ""
	}
	return elapsed(time.Duration(result.DowntimeSeconds * float64(time.Second)))
}

func codeOf(cause *outcome.Cause) string { return string(lo.FromPtr(cause).Code) }
