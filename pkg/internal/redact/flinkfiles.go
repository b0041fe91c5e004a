package redact

import (
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/yamltext"
)

// FlinkFiles masks the YAML files of a cluster's ConfigMap value by value, since in their text nobody can tell where a credential ends.
// A file with a credential is written anew. One that does not parse is left to Object.
func FlinkFiles(files map[string]string) map[string]string {
	return lo.MapValues(files, func(text, name string) string {
		var values any
		var document yaml.Node
		switch {
		case name == flinkconf.LegacyFile:
			values = legacyValues(text)
		case isYAML(name) && yaml.Unmarshal([]byte(text), &document) == nil && len(document.Content) > 0:
			values = asWritten(document.Content[0])
		}
		holder := lo.Ternary(name == flinkconf.LegacyFile || name == flinkconf.StandardFile, "flinkConfiguration", "file")
		masked := Object(map[string]any{holder: values})[holder]
		if reflect.DeepEqual(masked, values) {
			return text
		}
		return lo.Must(yamltext.Marshal(masked))
	})
}

// legacyValues keeps what follows a #. Flink drops it, but half a URL no longer shows that it holds a password.
func legacyValues(text string) map[string]any {
	values := map[string]any{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && !strings.HasPrefix(key, "#") {
			values[key] = strings.TrimSpace(value)
		}
	}
	return values
}

// asWritten keeps each scalar's text, so that version 1.20 does not become the number 1.2.
func asWritten(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		values := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			values[pair[0].Value] = asWritten(pair[1])
		}
		return values
	case yaml.SequenceNode:
		return lo.Map(node.Content, func(item *yaml.Node, _ int) any { return asWritten(item) })
	default:
		return node.Value
	}
}
