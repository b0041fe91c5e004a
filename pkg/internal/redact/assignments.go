package redact

import (
	"regexp"
	"strings"
)

func anchored(expression string) func() *regexp.Regexp { return lazy(`^(?:` + expression + `)`) }

// What can stand between a key and its value. Quotes may be escaped, as in JSON inside JSON.
var (
	valueField   = anchored(`\\*["']?,?\s*[-+]?\s*\\*["']?value\\*["']? *[:=] *|</name>\s*<value>`)
	operatorSign = anchored(`\\*["']?[ \t]*(?:->|=>|[:=])[ \t]*`)
	nextArgument = anchored(`\\*["']?(?:,\s*|\r?\n[-+]? *- +|[ \t]+)`)
	nextWords    = anchored(`: [A-Za-z][a-z]{0,11}:? [a-z"]`)
	authScheme   = anchored(`(?i:bearer|basic|token|digest|negotiate) +`)
)

// diffEntryEnd ends one "path : old -> new" of the operator's SpecChanged event.
var diffEntryEnd = lazy(`, [\w./~-]+ : |\](?:\), starting|\)?(?:\n|$))|\n|$`)

// maskedArgument ends one of a job's joined arguments, which were masked one by one.
const maskedArgument = Mask + ";"

// scanner finds the values of sensitive keys in any of the syntaxes that logs and events mix.
type scanner struct {
	editor
	masker masker
}

func maskAssignments(text string, mask masker) string {
	s := scanner{editor: editor{text: text}, masker: mask}
	for start := 0; start < len(text); {
		end := start + wordEnd(text[start:])
		if end > start && end < len(text) {
			end = s.assignment(start, end)
		}
		start = max(end, start+1)
	}
	return s.String()
}

func wordEnd(text string) int {
	end := 0
	for end < len(text) && isKeyByte(text[end]) {
		end++
	}
	return end
}

func isKeyByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '.' || c == '-' }

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// assignment masks the value of the word text[start:end], if that is a sensitive key, and returns where to go on.
func (s *scanner) assignment(start, end int) int {
	before, key, rest := s.text[:start], s.text[start:end], s.text[end:]
	flag := key[0] == '-'
	switch {
	case !flag && !strings.ContainsAny(rest[:min(2, len(rest))], ":=-,\"'\\\n\r<"):
		return end
	case rest[0] == '=' && (strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&")) && (signsURL(key) || Sensitive(key)):
		if strings.HasPrefix(rest[1:], maskedArgument) {
			return end
		}
		parameter := s.text[end+1 : s.until(end+1, "& \t\r\n\"'\\")]
		return s.hide(key, end+1, end+1+len(strings.TrimRight(parameter, ":,)]")))
	case strings.HasPrefix(rest, " : ") && isPositional(key):
		return s.diffEntry(key, end+len(" : "))
	case !Sensitive(key) || namesSomething(before, key, rest) || isProse(before, key, rest):
		return end
	case strings.HasPrefix(rest, " : ") && (strings.HasSuffix(before, "[") || strings.HasSuffix(before, ", ")):
		return s.diffEntry(key, end+len(" : "))
	case strings.HasPrefix(rest, ", ") && strings.HasSuffix(before, "configuration property: "):
		return s.hide(key, end+len(", "), s.until(end, "\r\n"))
	}
	if between := valueField().FindString(rest); between != "" {
		return s.value(key, end+len(between), strings.Contains(between, "\n") && between[0] != '<')
	}
	if between := operatorSign().FindString(rest); between != "" {
		return s.value(key, end+len(between), !flag && startsLine(before) && (between != "=" || isWholeLine(rest)))
	}
	if between := nextArgument().FindString(rest); flag && between != "" && !strings.HasPrefix(strings.TrimLeft(rest[len(between):], `\"'`), "--") {
		return s.value(key, end+len(between), strings.Contains(between, "- "))
	}
	return end
}

// isPositional reports whether a path in a SpecChanged event is an argument or a variable's value.
// The event gives only its position, so it may be a credential.
func isPositional(key string) bool {
	return strings.Contains(key, ".env.") && strings.HasSuffix(key, ".value") || strings.HasSuffix(strings.TrimRight(key, "0123456789"), ".args.")
}

// isProse recognises a chain of errors, such as "getting credentials: exec: not found".
func isProse(before, key, rest string) bool {
	if key != "token" && key != "credentials" && key != "secret" && key != "authorization" {
		return false
	}
	return len(before) > 1 && before[len(before)-1] == ' ' && isAlphanumeric(before[len(before)-2]) && nextWords().MatchString(rest)
}

// namesSomething tells a path, an image or an object that merely has a suspicious name from a key.
func namesSomething(before, key, rest string) bool {
	if strings.HasSuffix(before, "/") {
		return true
	}
	tagged := len(rest) > 1 && rest[0] == ':' && isAlphanumeric(rest[1])
	if tagged && !strings.Contains(key, ".") && !strings.HasSuffix(squash(key), "password") && key == strings.ToLower(key) {
		return true
	}
	introducer := strings.TrimRight(before[max(0, len(before)-len("deployment \\\"")):], `\"`)
	for _, kind := range []string{"ecret ", "ecrets ", "volume ", "pod ", "job ", "eployment "} {
		if strings.HasSuffix(introducer, kind) && rest[0] != '=' {
			return true
		}
	}
	return false
}

// startsLine allows for indentation, a list's dash and a diff's sign.
func startsLine(before string) bool {
	before = strings.TrimRight(before, " \t+-")
	return before == "" || strings.HasSuffix(before, "\n")
}

// isWholeLine tells a line of a properties file from a row of key=value pairs.
func isWholeLine(rest string) bool {
	next := strings.IndexAny(rest[1:], "=\n")
	return next < 0 || rest[1+next] == '\n' || !strings.ContainsAny(rest[:1+next], " ;&,")
}

// value masks the value that begins at start, and the new one too in "old -> new".
func (s *scanner) value(key string, start int, toLineEnd bool) int {
	for {
		end := s.oneValue(key, start, toLineEnd)
		if !strings.HasPrefix(s.text[end:], " -> ") {
			return end
		}
		start = end + len(" -> ")
	}
}

func (s *scanner) oneValue(key string, start int, toLineEnd bool) int {
	rest := s.text[start:]
	if escapes := len(rest) - len(strings.TrimLeft(rest, `\`)); escapes < len(rest) && (rest[escapes] == '"' || rest[escapes] == '\'') {
		return s.quoted(key, start, rest[:escapes+1])
	}
	start += len(authScheme().FindString(rest))
	switch rest = s.text[start:]; {
	case rest == "" || opensStructure(rest):
		return start
	case toLineEnd && (rest[0] == '|' || rest[0] == '>') && strings.Trim(s.text[start+1:s.until(start, "\r\n")], "+-0123456789 ") == "":
		return s.block(key, start)
	case toLineEnd:
		return s.hide(key, start, s.until(start, "\r\n"))
	case strings.HasPrefix(rest, maskedArgument):
		return start + len(Mask)
	case strings.HasPrefix(rest, "${"), strings.HasPrefix(rest, "$("):
		return s.hide(key, start, min(s.until(start, "})\n")+1, len(s.text)))
	case strings.HasSuffix(squash(key), "jaasconfig"):
		return start // Not the module's name but its options are the credentials, and they have keys of their own.
	}
	if word := wordEnd(rest); strings.HasPrefix(rest[word:], ": ") && Sensitive(rest[:word]) {
		s.hide(key, start, start+word)
		return start // This may have been the next key, so its value must go too.
	}
	return s.hide(key, start, s.bareEnd(start))
}

func opensStructure(value string) bool {
	return (value[0] == '{' || value[0] == '[') && (len(value) == 1 || strings.ContainsAny(value[1:2], "\"\\\r\n {}[]"))
}

// bareEnd finds the end of an unquoted value. Punctuation is part of it, unless it closes a list or leads to another key.
func (s *scanner) bareEnd(start int) int {
	end := start
	for ; end < len(s.text) && !strings.ContainsAny(s.text[end:end+1], " \t\r\n\"'\\"); end++ {
		if rest := s.text[end:]; strings.HasPrefix(rest, "</") || strings.ContainsAny(rest[:1], ",;&") && startsWithKey(rest[1:]) {
			break
		}
	}
	return start + len(strings.TrimRight(s.text[start:end], ",;)]}"))
}

func startsWithKey(text string) bool {
	end := wordEnd(text)
	return end > 1 && end < len(text) && text[end] == '='
}

// quoted masks up to the closing quote, which is escaped just as the opening one is.
func (s *scanner) quoted(key string, start int, quote string) int {
	start += len(quote)
	mark, escapes := quote[len(quote)-1], 0
	for i := start; i < len(s.text); i++ {
		switch c := s.text[i]; {
		case c == '\\':
			escapes++
			continue
		case c == '\n' && !strings.Contains(s.text[i:], quote):
			return s.hide(key, start, i)
		case c == '\'' && mark == c && strings.HasPrefix(s.text[i+1:], "'"): // YAML and SQL double a quote to escape it.
			i++
		case c == mark && escapes%(2*len(quote)) == len(quote)-1:
			s.hide(key, start, i+1-len(quote))
			return i + 1
		}
		escapes = 0
	}
	return s.hide(key, start, len(s.text))
}

// block masks the lines of a YAML block scalar.
func (s *scanner) block(key string, header int) int {
	indent := func(lineStart int) int {
		return len(s.text[lineStart:]) - len(strings.TrimLeft(s.text[lineStart:], " "))
	}
	depth := indent(strings.LastIndexByte(s.text[:header], '\n') + 1)
	end := s.until(header, "\n")
	for first := true; end < len(s.text) && indent(end+1) > depth; first = false {
		start := end + 1 + indent(end+1)
		if first {
			depth = indent(end+1) - 1
		}
		end = s.hide(key, start, s.until(start, "\n"))
	}
	return end
}

// diffEntry masks both sides of "old -> new", where values are unquoted and may hold anything.
func (s *scanner) diffEntry(key string, start int) int {
	end := start + diffEntryEnd().FindStringIndex(s.text[start:])[0]
	for _, side := range strings.SplitN(s.text[start:end], " -> ", 2) {
		if isFlag := strings.HasPrefix(side, "--") && isWord(side); !isFlag {
			s.hide(key, start, start+len(side))
		}
		start += len(side) + len(" -> ")
	}
	return end
}

func (s *scanner) until(start int, stops string) int {
	if i := strings.IndexAny(s.text[start:], stops); i >= 0 {
		return start + i
	}
	return len(s.text)
}

func (s *scanner) hide(key string, start, end int) int {
	s.mask(start, end, key, s.masker)
	return end
}
