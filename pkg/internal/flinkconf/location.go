package flinkconf

import (
	"cmp"
	"path"
	"strings"
)

// Location is a path on one of Flink's file systems.
type Location struct{ Scheme, Authority, Path string }

// Locate reads a path as Flink does, which takes % and ? for plain characters, and a backslash for a slash.
// One that names no scheme lies on the file system of DefaultScheme.
func Locate(text, defaultScheme string) Location {
	var at Location
	at.Scheme, text = CutScheme(text)
	if rest, found := strings.CutPrefix(text, "//"); found {
		at.Authority, text, _ = strings.Cut(rest, "/")
		text = "/" + text
	}
	if text != "" {
		at.Path = path.Clean(strings.ReplaceAll(text, `\`, "/"))
	}
	if at.Scheme == "" {
		fallback := Locate(cmp.Or(defaultScheme, "file:"), "")
		at.Scheme, at.Authority = fallback.Scheme, cmp.Or(at.Authority, fallback.Authority)
	}
	return at
}

// CutScheme splits off the scheme that a path names, which is "" if it names none.
func CutScheme(text string) (scheme, rest string) {
	if scheme, rest, found := strings.Cut(text, ":"); found && !strings.Contains(scheme, "/") {
		return scheme, rest
	}
	return "", text
}

// Local reports whether the location is on the pod's own file system.
func (l Location) Local() bool { return l.Scheme == "file" }
