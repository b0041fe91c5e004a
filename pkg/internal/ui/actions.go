package ui

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/run"
)

// actions speaks to the runner of GitHub Actions. A nil one does nothing.
type actions struct {
	log                     io.Writer
	summaryFile, outputFile string
}

func (a *actions) annotate(level, title, message string) {
	if a == nil {
		return
	}
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer(":", "%3A", ",", "%2C")
	_, _ = fmt.Fprintf(a.log, "::%s title=%s::%s\n", level, property.Replace(data.Replace(title)), data.Replace(message))
}

// publish writes an annotation for each failure, the step's summary, and its outputs.
func (a *actions) publish(results []run.Result) error {
	if a == nil {
		return nil
	}
	for _, result := range results {
		if result.Cause != nil {
			title := oneLine(fmt.Sprintf("%s %s", result.Operation, nameOf(result.Ref))) + ": " + codeOf(result.Cause)
			a.annotate("error", strings.TrimPrefix(title, ": "), strings.TrimSpace(result.Cause.Message+"\n"+result.Summary))
		}
	}
	outputs := output("outcome", string(run.Worst(results)))
	if len(results) == 1 {
		outputs += output("savepoint", results[0].Savepoint) + output("revision", positive(results[0].Revision))
	}
	return errors.Join(appendTo(a.summaryFile, stepSummary(results)), appendTo(a.outputFile, outputs))
}

// output guards a value of several lines with a delimiter that it cannot guess.
func output(name, value string) string {
	if !strings.ContainsAny(value, "\r\n") {
		return name + "=" + value + "\n"
	}
	return fmt.Sprintf("%s<<%s\n%s\n%[2]s\n", name, rand.Text(), value)
}

func stepSummary(results []run.Result) string {
	if len(results) == 0 {
		return ""
	}
	lines := []string{
		"### kubectl flink " + markdown(string(results[0].Operation)), "",
		"| Job | Outcome | Revision | Downtime | Savepoint |", "|---|---|---|---|---|",
	}
	var details []string
	for i, name := range resultNames(results) {
		result := results[i]
		lines = append(lines, fmt.Sprintf("| %s | %s | %s | %s | %s |",
			markdown(name), result.Outcome, positive(result.Revision), downtime(result), markdown(result.Savepoint)))
		if result.Operation == record.Check {
			details = append(details, checkSummary(name, result)...)
		}
		if result.Cause == nil {
			continue
		}
		details = append(details, "", fmt.Sprintf("**%s**: %s", markdown(cmp.Or(name, "error")), markdown(result.Cause.Message)))
		if result.Summary != "" {
			details = append(details, "", markdown(result.Summary))
		}
		if len(result.Next) > 0 {
			// An indented block has no fence that its content could close.
			details = append(details, "", "    "+strings.ReplaceAll(strings.Join(result.Next, "\n"), "\n", "\n    "))
		}
	}
	return joinLines(append(lines, details...)) + "\n"
}

// checkSummary has what a reviewer wants to know of a release, short of why it is refused.
func checkSummary(name string, result run.Result) []string {
	lines := []string{"", "#### " + markdown(name)}
	if t := operatorTable(result); len(t.rows) > 0 {
		lines = append(lines, "", markdownRow(t.header), strings.Repeat("|---", len(t.header))+"|")
		lines = append(lines, lo.Map(t.rows, func(cells []string, _ int) string { return markdownRow(cells) })...)
	}
	if result.Cause == nil {
		lines = append(lines, "", markdown(result.Summary))
	}
	return append(lines, paragraph(lo.Map(result.Warnings, func(warning string, _ int) string { return "- Warning: " + markdown(warning) }))...)
}

func markdownRow(cells []string) string {
	return "| " + strings.Join(lo.Map(cells, func(cell string, _ int) string { return markdown(cell) }), " | ") + " |"
}

var markup = regexp.MustCompile("[\\\\`*_[\\]<>|&~#$!]")

// markdown keeps text from being read as markup.
func markdown(text string) string { return markup.ReplaceAllString(oneLine(text), `\$0`) }

func appendTo(name, text string) error {
	if name == "" {
		return nil
	}
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

var workflowCommand = regexp.MustCompile(`(?m)^([\pZ\t]*:)(:)|(##)(\[)`)

// escapeCommands keeps the runner from obeying text that comes from a cluster.
func escapeCommands(text string) string { return workflowCommand.ReplaceAllString(text, "$1$3 $2$4") }
