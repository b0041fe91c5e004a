package probe

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/workload"
)

// StandIn creates ConfigMaps and Secrets under other names, for a rehearsal that may not write the real ones.
// It returns those names by Kind/name, and a function that removes the objects, also after an error.
func StandIn(ctx context.Context, client *kube.Client, job string, inputs []*unstructured.Unstructured) (names map[string]string, discard func(), err error) {
	var made []*unstructured.Unstructured
	discard = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		for _, object := range made {
			resource, _ := kube.SplitInput(kube.InputName(object))
			_ = client.Delete(ctx, resource, object) // A later rehearsal removes what stays.
		}
	}
	names = map[string]string{}
	if len(inputs) > 0 {
		sweepStandIns(ctx, client, inputs[0].GetNamespace(), jobLabel, abandonedAfter)
	}
	for _, input := range inputs {
		resource, _ := kube.SplitInput(kube.InputName(input))
		object := kube.DataOf(input, job+"-probe-"+rand.String(8))
		object.SetLabels(map[string]string{jobLabel: job, runLabel: thisRun})
		// A create that is cut off could arrive unknown to us, so it is always seen through.
		creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		object, err = client.Create(creating, resource, object, kube.ForReal)
		if cancel(); err != nil {
			return nil, discard, err
		}
		made, names[kube.InputName(input)] = append(made, object), object.GetName()
	}
	return names, discard, nil
}

func sweepStandIns(ctx context.Context, client *kube.Client, namespace, selector string, olderThan time.Duration) {
	for _, resource := range []kube.Resource{kube.ConfigMaps, kube.Secrets} {
		left, _ := client.ListAll(ctx, resource, namespace, selector) // What cannot be listed stays.
		for _, object := range left {
			if olderThan == 0 || time.Since(object.GetCreationTimestamp().Time) > olderThan {
				_ = client.Delete(ctx, resource, &object)
			}
		}
	}
}

// withStandIns renames the inputs in a finished template, which also has those that Flink's settings bring in.
func withStandIns(template corev1.PodTemplateSpec, names map[string]string) corev1.PodTemplateSpec {
	if len(names) == 0 {
		return template
	}
	// Neither conversion can fail for a value of this very type.
	tree, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
	holder := workload.Wrap(&unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"podTemplate": tree}}})
	var renamed corev1.PodTemplateSpec
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(holder.WithInputs(names).Field("podTemplate").(map[string]any), &renamed)
	return renamed
}
