package flinkconf

import (
	"slices"
	"strings"

	"github.com/samber/lo"
)

// The settings that say how a pod starts Flink.
const (
	EntryPath     = "kubernetes.entry.path"
	Artifacts     = "user.artifacts.artifact-list"
	JavaHome      = "env.java.home"
	HadoopConfDir = "env.hadoop.conf.dir"
)

// HasTemplateFile reports whether a JobManager's pod has a template that only the operator can read.
// It passes over the files that the operator makes of the manifest's own templates.
func (c Config) HasTemplateFile() bool {
	return slices.ContainsFunc([]string{"", ".default", ".jobmanager"}, func(suffix string) bool {
		file := c["kubernetes.pod-template-file"+suffix]
		return file != "" && !strings.Contains(file, "flink_op_generated_")
	})
}

// Uses names the ConfigMap and the Secrets that the settings bring into the pods.
func (c Config) Uses() (configMap string, secrets []string) {
	mounted, _ := ParseMap(c["kubernetes.secrets"])
	variables, _ := ParseMaps(c["kubernetes.env.secretKeyRef"])
	named := lo.Map(variables, func(variable map[string]string, _ int) string { return variable["secret"] })
	return c["kubernetes.hadoop.conf.config-map.name"], append(lo.Keys(mounted), named...)
}
