// Package yamltext writes values as kubectl does: under their JSON names, with sorted keys.
package yamltext

import (
	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/util/json"
)

// Marshal differs from kubectl's in one way. That one reads its JSON as YAML, and so refuses or drops some control characters.
func Marshal(value any) (string, error) {
	content, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	var plain any
	if err := json.Unmarshal(content, &plain); err != nil {
		return "", err
	}
	content, err = yaml.Marshal(plain)
	return string(content), err
}
