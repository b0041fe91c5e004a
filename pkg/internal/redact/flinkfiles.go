package redact

import (
	"reflect"

	"github.com/samber/lo"
	"sigs.k8s.io/yaml"

	"kubectl-flink/pkg/internal/flinkconf"
)

// FlinkFiles masks the YAML files of a cluster's ConfigMap value by value, since in their text nobody can tell where a credential ends.
// A file with a credential is written anew. One that does not parse is left to Object.
func FlinkFiles(files map[string]string) map[string]string {
	return lo.MapValues(files, func(text, name string) string {
		var values map[string]any
		if name == flinkconf.LegacyFile {
			config, _ := flinkconf.Parse(files) // That format has no errors.
			values = lo.MapValues(config, func(value, _ string) any { return value })
		} else if !isYAML(name) || yaml.Unmarshal([]byte(text), &values) != nil {
			return text
		}
		holder := lo.Ternary(name == flinkconf.LegacyFile || name == flinkconf.StandardFile, "flinkConfiguration", "file")
		masked := Object(map[string]any{holder: values})[holder]
		if reflect.DeepEqual(masked, values) {
			return text
		}
		return string(lo.Must(yaml.Marshal(masked)))
	})
}
