package probe

import (
	"context"
	"maps"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/render"
	"kubectl-flink/pkg/internal/workload"
)

const (
	// jobLabel names the job that a probe is for, and runLabel the command that made it.
	jobLabel = "kubectl-flink/probe"
	runLabel = "kubectl-flink/probe-run"
	// unlockedLabel marks the pod of a command without the job's Lease, such as a check, which others may run beside.
	unlockedLabel = "kubectl-flink/probe-unlocked"
	// neverReady is a condition that nobody sets, so no Service made later sends the pod traffic either.
	neverReady = "kubectl-flink/never-ready"
	answerFile = "/dev/termination-log"
)

var (
	thisRun = rand.String(10)

	tinyRequests, tinyLimits = compute("10m", "16Mi"), compute("500m", "128Mi")
)

func compute(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// newPod makes of a job's template a pod that runs a script in place of Flink. It has no labels of the job's, no sidecars
// and no ports, and asks for next to nothing. What the script prints is its answer; the arguments stay text.
func newPod(r *workload.Resource, template corev1.PodTemplateSpec, script string, args ...string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.GetNamespace(), Name: r.GetName() + "-probe-" + rand.String(5),
			Labels:      map[string]string{jobLabel: r.GetName(), runLabel: thisRun},
			Annotations: maps.Clone(template.Annotations),
		},
		Spec: *template.Spec.DeepCopy(),
	}
	spec := &pod.Spec
	spec.RestartPolicy = corev1.RestartPolicyOnFailure
	spec.ActiveDeadlineSeconds = new(int64(lifetime.Seconds()))
	spec.TerminationGracePeriodSeconds = new(int64(0))
	spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: neverReady}}
	spec.Hostname, spec.Subdomain = "", ""
	spec.Resources, spec.ResourceClaims = nil, nil
	// The probe must neither push another pod out nor be kept off a node by the job that still runs there.
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = "", nil, nil
	spec.TopologySpreadConstraints = nil
	if spec.Affinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}

	for i := range spec.InitContainers {
		shrink(&spec.InitContainers[i])
	}
	main := *mainOf(spec)
	shrink(&main)
	main.Resources.Limits = maps.Clone(tinyLimits)
	main.StartupProbe, main.Lifecycle = nil, nil
	main.TerminationMessagePath, main.TerminationMessagePolicy = answerFile, corev1.TerminationMessageFallbackToLogsOnError
	main.Command, main.Args = render.Literal("bash", "-c", "exec >"+answerFile+"\n"+script, "probe"), render.Literal(args...)
	spec.Containers = []corev1.Container{main}
	return pod
}

// mainOf relies on the order in which render gives the containers.
func mainOf(spec *corev1.PodSpec) *corev1.Container { return &spec.Containers[len(spec.Containers)-1] }

// shrink keeps the limits on processor and memory, which an init container may need, and gives up devices.
// It keeps a startup probe too, since the init containers after a native sidecar wait for that.
func shrink(container *corev1.Container) {
	container.Resources = corev1.ResourceRequirements{Requests: maps.Clone(tinyRequests), Limits: computeOf(*container).Limits}
	for name, limit := range container.Resources.Limits {
		if limit.Cmp(tinyRequests[name]) < 0 {
			container.Resources.Requests[name] = limit
		}
	}
	container.Ports, container.VolumeDevices = nil, nil
	container.LivenessProbe, container.ReadinessProbe = nil, nil
}

// lendLabels gives the pod those of the job's labels that no Service would select it by. Network policies, admission
// rules and workload identity go by labels. It reports whether the pod got them all.
func lendLabels(ctx context.Context, client *kube.Client, pod *corev1.Pod, own map[string]string) bool {
	if len(own) == 0 {
		return true
	}
	services, err := kube.Shared(ctx, "services in "+pod.Namespace, func() (*corev1.ServiceList, error) {
		return client.CoreV1().Services(pod.Namespace).List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return false
	}
	lent := unselected(own, services.Items)
	pod.Labels = lo.Assign(lent, pod.Labels)
	return len(lent) == len(own)
}

func unselected(own map[string]string, services []corev1.Service) map[string]string {
	taken := []string{kube.ClusterLabel, kube.ComponentLabel, "type"}
	for _, service := range services {
		if labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(own)) {
			taken = slices.AppendSeq(taken, maps.Keys(service.Spec.Selector))
		}
	}
	return lo.OmitByKeys(own, taken)
}
