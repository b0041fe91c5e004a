package flinkconf

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The files that hold a configuration. Before 2.0, Flink prefers the legacy one.
const (
	LegacyFile   = "flink-conf.yaml"
	StandardFile = "config.yaml"
)

// Parse reads the configuration among the files of a conf directory. The last value of a key counts, as Helm charts append overrides.
func Parse(files map[string]string) (Config, error) {
	config := Config{}
	if text, isLegacy := files[LegacyFile]; isLegacy {
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(line, "#")
			if key, value, ok := strings.Cut(line, ": "); ok {
				config[strings.TrimSpace(key)] = strings.TrimSpace(value)
			}
		}
		return config, nil
	}
	var document yaml.Node
	err := yaml.Unmarshal([]byte(files[StandardFile]), &document)
	for _, root := range document.Content {
		flattenNode(config, "", root)
	}
	return config, err
}

func flattenNode(config Config, key string, node *yaml.Node) {
	if node.Kind != yaml.MappingNode {
		config[key] = node.Value
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		flattenNode(config, strings.TrimPrefix(key+"."+pair[0].Value, "."), pair[1])
	}
}
