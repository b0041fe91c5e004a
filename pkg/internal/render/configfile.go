package render

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/yamltext"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	log4jFile    = "log4j-console.properties"
	dnsFile      = "dns.security"
	templateFile = "taskmanager-pod-template.yaml"

	// By default the JVM remembers a failed look-up for 10 s, and the address of a JobManager that is gone for 30 s.
	dnsSettings = "networkaddress.cache.negative.ttl=0\nnetworkaddress.cache.ttl=5\n"
)

//go:embed log4j-console.properties
var defaultLog4j string

// configFile is the configuration in a form that this Flink reads back unchanged.
type configFile struct {
	name, text string
	// overflow holds, as key=value, what the file cannot. It goes on the command line.
	overflow []string
}

// writeConfig prefers the file that the operator would write, and leaves it only for a value that it would damage.
func (c *cluster) writeConfig() configFile {
	settings := maps.Clone(c.config)
	maps.DeleteFunc(settings, func(key, _ string) bool { return flinkconf.ForOperator(key) })
	// A standalone JobManager takes the job's arguments on its command line.
	args := c.Args()
	hasArgs := len(args) > 0 && !c.IsStandalone()
	if hasArgs {
		settings[argsKey] = legacyList(args)
	}

	file := legacyConfig(settings)
	if c.since(2, 0) || c.since(1, 19) && len(file.overflow) > 0 {
		if hasArgs {
			settings[argsKey] = yamlList(args)
		}
		return standardConfig(settings)
	}
	return file
}

func legacyConfig(settings map[string]string) configFile {
	var text strings.Builder
	var overflow []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		line := key + ": " + settings[key]
		if printable(line) && !strings.Contains(line, "#") && !strings.Contains(key, ": ") {
			text.WriteString(line + "\n")
		} else {
			overflow = append(overflow, key+"="+settings[key])
		}
	}
	return configFile{name: flinkconf.LegacyFile, text: text.String(), overflow: overflow}
}

func standardConfig(settings map[string]string) configFile {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name := key
		if !strings.Contains(key, ".") || strings.Trim(key, plainInKey) != "" {
			name = yamlString(key)
		}
		fmt.Fprintf(&text, "%s: %s\n", name, yamlString(settings[key]))
	}
	return configFile{name: flinkconf.StandardFile, text: text.String()}
}

const plainInKey = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-$"

// configFiles is the content of Flink's conf directory.
func (c *cluster) configFiles() map[string]string {
	var logging map[string]string
	c.decode("spec.logConfiguration", c.Field("logConfiguration"), &logging)
	files := merged(map[string]string{log4jFile: defaultLog4j}, logging, map[string]string{c.file.name: c.file.text})
	if c.IsStandalone() {
		files[dnsFile] = dnsSettings
	}
	return files
}

func (c *cluster) configMap() *corev1.ConfigMap {
	data := c.configFiles()
	if c.HasJob() {
		data[GateKey] = "open"
	}
	return c.newConfigMap(ConfigMapName(c.launch.Cluster), data)
}

func (c *cluster) templateConfigMapName() string { return "pod-template-" + c.launch.Cluster }

// templateConfigMap holds the pod from which a native JobManager makes TaskManagers. It applies the kubernetes.* options itself.
func (c *cluster) templateConfigMap() *corev1.ConfigMap {
	template := c.template(taskManager)
	template.Annotations = c.owned(template.Annotations)
	mainContainer(&template).Image = c.image(taskManager)
	shortenGrace(&template)
	text, err := yamltext.Marshal(map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": template.ObjectMeta, "spec": template.Spec})
	if err != nil {
		c.problem("the pod template of the taskManager cannot be written: %v", err)
	}
	// Flink would only find these problems once it runs.
	c.pod(taskManager)
	return c.newConfigMap(c.templateConfigMapName(), map[string]string{templateFile: text})
}

func (c *cluster) newConfigMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: c.meta(name, c.labels(), nil),
		Data:       data,
	}
}
