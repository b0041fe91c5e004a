package probe

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"kubectl-flink/pkg/internal/flinkconf"
	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/manifest"
)

// Subject is the cluster whose view of the storage is wanted.
type Subject struct {
	// Manifest is an application or a session cluster.
	Manifest *manifest.Resource
	// Defaults are settings that the manifest does not name, such as the operator's. Its own outrank them.
	Defaults    flinkconf.Config
	PullSecrets []corev1.LocalObjectReference
}

// Inspect asks the inspector, in a pod like the subject's JobManager.
func Inspect(context.Context, *kube.Client, Subject, inspector.Request) (inspector.Answer, error) {
	return inspector.Answer{}, errors.New("this build has no inspector")
}
