package redact

import (
	"regexp"
	"strings"
	"sync"
)

// pattern finds credentials that no key of their own announces. Its last group is the credential.
type pattern struct {
	// hint is in every match. Looking for it is far cheaper than running the expression.
	hint       string
	expression func() *regexp.Regexp
}

// lazy compiles an expression when it is first used, since most commands need few of them.
func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var patterns = []pattern{
	{"PRIVATE KEY", lazy(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\+n)*((?:[A-Za-z0-9+/=]|(?:\s|\\+n)+[A-Za-z0-9+/=])+)`)},
	// User info with a password, and user info that is a token. Azure's container@account has neither shape.
	{"@", lazy(`://[^\s/:@"'\\]*:([^\s/"\\\d@*][^\s"\\,;]*)@[\w.-]+[:/]`)},
	{"@", lazy(`://[^\s/:@"'\\]*:([^\s/"\\]+)@`)},
	{"@", lazy(`\bhttps?://([\w-]{16,})@`)},
	{"@tcp(", lazy(`\b[\w.-]+:([^\s"\\]+)@tcp\(`)},
	{"jdbc:oracle:", lazy(`jdbc:oracle:\w+:\w+/([^\s@]+)@`)},
	{"earer ", lazy(`\b[Bb]earer +([\w.~+/=-]*[\d_=][\w.~+/=-]{4,}|[\w.~+/=-]{20,})`)},
	// In the base64 of plain text, each group of four can begin only so. That tells it from a word.
	{"Basic ", lazy(`\bBasic +((?:[I-Za-f][C-HS-Xi-nyz0-3][\w+/=]{2}){2}[\w+/=]*)`)},
	{"hooks.slack.com/", lazy(`hooks\.slack\.com/\w+/([\w/+-]+)`)},
	{"curl ", lazy(`\bcurl [^\n|;]*?(?:-u|--user)[ =]["']?[^\s:"']+:([^\s"'\\]+)`)},
	{"eyJ", lazy(`\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})`)},
	{"IA", lazy(`\b(A[KS]IA[A-Z0-9]{16})\b`)},
}

// maskShapes masks whatever in a text is shaped like a credential.
func maskShapes(text string, mask masker) string {
	text = maskAssignments(maskJoinedArgs(text, mask), mask)
	for _, p := range patterns {
		if !strings.Contains(text, p.hint) {
			continue
		}
		out := editor{text: text}
		for _, match := range p.expression().FindAllStringSubmatchIndex(text, -1) {
			start, end := match[len(match)-2], match[len(match)-1]
			out.mask(start, end, text[match[0]:start], mask)
		}
		text = out.String()
	}
	return text
}

// joinedArgsLine finds a job's arguments in flink-conf.yaml, and in the line that Flink logs for them.
var joinedArgsLine = lazy(`(?m)program-args[:,] ([^"\[\n].*)$`)

func maskJoinedArgs(text string, mask masker) string {
	if !strings.Contains(text, "program-args") {
		return text
	}
	out := editor{text: text}
	for _, match := range joinedArgsLine().FindAllStringSubmatchIndex(text, -1) {
		out.mask(match[2], match[3], "args", walker{mask: mask}.joinedArgs)
	}
	return out.String()
}

// editor replaces parts of a text, from left to right.
type editor struct {
	text   string
	done   int
	edited strings.Builder
}

func (e *editor) mask(start, end int, place string, mask masker) {
	if credential := e.text[start:end]; !harmless(credential) {
		e.edited.WriteString(e.text[e.done:start])
		e.edited.WriteString(mask(place, credential))
		e.done = end
	}
}

func (e *editor) String() string {
	if e.done == 0 {
		return e.text
	}
	return e.edited.String() + e.text[e.done:]
}
