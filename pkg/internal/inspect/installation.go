package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/driver/operator"
	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/kube"
)

const (
	electionKey   = "kubernetes.operator.leader-election.enabled"
	leaseNameKey  = "kubernetes.operator.leader-election.lease-name"
	namespacesKey = "kubernetes.operator.watched.namespaces"
	selectorKey   = "kubernetes.operator.label.selector"
)

// An installation is an operator and its configuration, or why that is unknown.
type installation struct {
	operator.Installation
	config    flinkconf.Config
	configErr error
}

func findOperators(ctx context.Context, client *kube.Client) ([]installation, error) {
	found, err := operator.Find(ctx, client)
	installations := make([]installation, len(found))
	for i := range found {
		in := &installations[i]
		in.Installation = found[i]
		in.config, in.configErr = in.readConfig(ctx, client)
	}
	return installations, err
}

// container is the operator's own, which the Helm chart puts before the webhook's.
func (in installation) container() corev1.Container {
	return in.Deployment.Spec.Template.Spec.Containers[0]
}

func (in installation) variable(name string) (value string, set bool) {
	for _, variable := range in.container().Env {
		if variable.Name == name {
			value, set = variable.Value, true
			if from := variable.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
				value = in.Deployment.Namespace
			}
		}
	}
	return value, set
}

func (in installation) readConfig(ctx context.Context, client *kube.Client) (flinkconf.Config, error) {
	dir, _ := in.variable("FLINK_CONF_DIR")
	for _, volume := range in.Deployment.Spec.Template.Spec.Volumes {
		holdsConfig := func(m corev1.VolumeMount) bool {
			return m.Name == volume.Name && m.MountPath == cmp.Or(dir, "/opt/flink/conf")
		}
		if volume.ConfigMap == nil || !slices.ContainsFunc(in.container().VolumeMounts, holdsConfig) {
			continue
		}
		stored, err := client.CoreV1().ConfigMaps(in.Deployment.Namespace).Get(ctx, volume.ConfigMap.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return parseConfig(stored.Data, volume.ConfigMap.Items)
	}
	return nil, errors.New("it does not come from a ConfigMap")
}

// parseConfig reads the file that the operator sees.
func parseConfig(data map[string]string, items []corev1.KeyToPath) (flinkconf.Config, error) {
	files := data
	if len(items) > 0 {
		files = map[string]string{}
		for _, item := range items {
			files[item.Path] = data[item.Key]
		}
	}
	return flinkconf.Parse(files)
}

// watched lists the namespaces that the operator watches. None means all.
func (in installation) watched() (namespaces []string, known bool) {
	list, _ := in.variable("WATCH_NAMESPACES")
	if list == "" && in.configErr != nil {
		return nil, false
	}
	if list = cmp.Or(list, in.config[namespacesKey]); list == "JOSDK_ALL_NAMESPACES" {
		return nil, true
	}
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }), true
}

// mayWatch is false only if the operator is known to ignore the namespace.
func (in installation) mayWatch(namespace string) bool {
	namespaces, _ := in.watched()
	return len(namespaces) == 0 || slices.Contains(namespaces, namespace)
}
