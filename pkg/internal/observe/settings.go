package observe

import (
	"cmp"
	"context"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubectl-flink/pkg/internal/driver"
	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/render"
)

// settingsRead is what was read, beyond the watches, of the settings that a manifest does not show.
type settingsRead struct {
	defaults      flinkconf.Config
	askedDefaults bool
	// cluster is what the ConfigMap with the UID source holds.
	cluster flinkconf.Config
	source  types.UID
}

// ReadSettings reads each source once. What cannot be read stays unknown.
func (o *Observer) ReadSettings(ctx context.Context, seen *health.Observation, withCluster bool) {
	read, before := &o.settings, o.settings
	if job := cmp.Or(seen.Host, seen.Resource, o.File); job != nil && seen.Managed && !read.askedDefaults {
		read.defaults, read.askedDefaults = o.source.Drivers.Named(seen.Driver).(driver.Controller).Defaults(ctx, job), true
	}
	if listed := configMapOf(seen.Cluster); withCluster && listed != nil && listed.UID != read.source {
		if stored, err := o.source.Client.CoreV1().ConfigMaps(listed.Namespace).Get(ctx, listed.Name, metav1.GetOptions{}); err == nil {
			read.cluster, _ = flinkconf.Parse(stored.Data) // Flink would not have started on a file that does not parse.
			read.source = stored.UID
		}
	}
	// Checks that run side by side may ask again, and must not write what the others read.
	if read.askedDefaults != before.askedDefaults || read.source != before.source {
		read.addTo(seen)
	}
}

func (s *settingsRead) addTo(seen *health.Observation) {
	if seen.Managed {
		seen.Defaults = s.defaults
	}
	if listed := configMapOf(seen.Cluster); listed != nil && listed.UID == s.source {
		seen.ClusterConfig = s.cluster
	}
}

func configMapOf(cluster kube.Cluster) *corev1.ConfigMap {
	return lo.FindOrElse(cluster.ConfigMaps, nil, func(m *corev1.ConfigMap) bool { return m.Name == render.ConfigMapName(cluster.Name) })
}
