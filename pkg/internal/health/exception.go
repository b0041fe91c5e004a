package health

import (
	"regexp"
	"strings"
	"sync"

	"kubectl-flink/pkg/internal/outcome"
)

const maxMessageRunes = 400

// throwable matches the head of a Java exception, and captures its simple class name and its message.
var throwable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[a-z_]\w*\.)+([A-Z][\w$]*)(?:: (.*))?$`)
})

// RootCause picks the innermost exception from a stack trace, or from the last trace in a log, as one line.
func RootCause(trace string) string {
	root := ""
	for line := range strings.Lines(trace) {
		line = strings.TrimRight(line, " \r\n")
		line = strings.TrimPrefix(strings.TrimPrefix(line, "Caused by: "), `Exception in thread "main" `)
		if throwable().MatchString(line) {
			root = line
		}
	}
	if root == "" {
		return shorten(lastLine(trace))
	}
	// Wrappers repeat their cause as their message.
	match := throwable().FindStringSubmatch(root)
	for inner := match; inner != nil; inner = throwable().FindStringSubmatch(inner[2]) {
		match = inner
	}
	return shorten(strings.TrimSuffix(match[1]+": "+match[2], ": "))
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxMessageRunes {
		return string(runes[:maxMessageRunes]) + "…"
	}
	return text
}

// Classify names the kind of failure that a stack trace shows. One that fits no kind is JobFailed.
func Classify(trace string) *outcome.Cause {
	root := RootCause(trace)
	_, rest, found := strings.Cut(trace, "Cannot map checkpoint/savepoint state for operator ")
	if !found {
		// This is how Flink says the same of a checkpoint in the HA data.
		_, rest, found = strings.Cut(root, "There is no operator for the state ")
	}
	if found {
		operator, _, _ := strings.Cut(rest, " ")
		return outcome.Because(outcome.StateMismatch, "the state of operator %s has no match in the new job: give that operator "+
			"its old uid again, or set job.allowNonRestoredState to drop that state", shorten(lastLine(operator)))
	}
	switch {
	case mentions(trace, "StateMigrationException", "Max parallelism mismatch", "maximum parallelism has changed"):
		return outcome.Because(outcome.StateMismatch, "the state does not fit the new job: %s", root)
	case mentions(trace, "Cannot find checkpoint or savepoint file", "Cannot find meta data file"):
		return outcome.Because(outcome.StateUnreadable, "the state cannot be read: %s", root)
	case mentions(trace, "JAR file does not exist", "Could not load the provided entrypoint class", "Job JAR file", "No valid JAR"):
		return outcome.Because(outcome.JarUnavailable, "the job's jar or class is not there: %s", root)
	case mentions(trace, "The main method caused an error", "ProgramInvocationException"):
		return outcome.Because(outcome.MainFailed, "main() threw %s", root)
	}
	return outcome.Because(outcome.JobFailed, "the job failed: %s", root)
}

func mentions(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
