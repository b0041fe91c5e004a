// Package ui prints all that a user sees: progress on standard error, results on standard output.
//
// Whatever enters a Console or a Progress first passes through safe, so callers need not mask anything.
package ui

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"time"

	"kubectl-flink/pkg/internal/yamltext"

	"github.com/samber/lo"
)

// Format is the form of results.
type Format string

// The values of --output.
const (
	Text Format = "text"
	Wide Format = "wide"
	JSON Format = "json"
	YAML Format = "yaml"
)

// Console owns a command's three streams.
type Console struct {
	Format Format
	// Name is the word after kubectl that runs this plugin, if that is not the usual one.
	Name string
	// ClusterFlags are added to each suggested command, so that it goes to the same cluster when pasted.
	ClusterFlags []string

	// keyboard is nil where nobody can answer a question.
	keyboard io.Reader
	out, err *screen
	// actions is nil except on GitHub Actions.
	actions *actions
	now     func() time.Time
}

// NewConsole finds out what the streams can do.
func NewConsole(in io.Reader, out, errOut io.Writer) *Console {
	c := &Console{Format: Text, now: time.Now}
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		c.actions = &actions{log: errOut, summaryFile: os.Getenv("GITHUB_STEP_SUMMARY"), outputFile: os.Getenv("GITHUB_OUTPUT")}
	}
	c.out, c.err = newScreen(out, c.actions != nil), newScreen(errOut, c.actions != nil)
	if terminal(in) != nil && terminal(errOut) != nil {
		c.keyboard = in
	}
	return c
}

// Structured reports whether standard output is for a program.
func (c *Console) Structured() bool { return c.Format == JSON || c.Format == YAML }

// CanAsk reports whether a person can answer a question.
func (c *Console) CanAsk() bool { return c.keyboard != nil }

// ReleaseInput gives up standard input, which holds something other than answers.
func (c *Console) ReleaseInput() { c.keyboard = nil }

// Err is the first failure to write a result.
func (c *Console) Err() error { return c.out.failure() }

// Answer prints a result that people get as one unwrapped line, and programs as a document.
func (c *Console) Answer(line string, value any) {
	if c.Structured() {
		c.Document(value)
	} else {
		c.out.print(safe(line))
	}
}

// File prints text that a user is to save. It is the one thing that is not masked, so the caller must have found no credential in it.
func (c *Console) File(text string) { c.out.verbatim(text) }

// Note puts a remark on standard error.
func (c *Console) Note(text string) { c.err.print(c.err.wrap("", safe(text))...) }

// Warn puts a warning on standard error.
func (c *Console) Warn(message string) {
	message = safe(message)
	c.err.remark(asWarning, message)
	c.actions.annotate("warning", "kubectl flink", message)
}

// Document prints a value as one JSON or YAML document.
func (c *Console) Document(value any) { c.document(safe(value)) }

// document prints YAML unless JSON was asked for.
func (c *Console) document(value any) {
	text, err := encode(c.Format, value)
	if err != nil {
		c.out.fail(err)
		return
	}
	c.out.print(strings.TrimSuffix(text, "\n"))
}

func encode(format Format, value any) (string, error) {
	if format != JSON {
		return yamltext.Marshal(value)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.String(), err
}

// list is the document for any number of items. A script never meets null where it expects a list.
type list[T any] struct {
	Items []T `json:"items"`
}

func listOf[T any](items []T) list[T] { return list[T]{Items: lo.CoalesceSliceOrEmpty(items)} }
