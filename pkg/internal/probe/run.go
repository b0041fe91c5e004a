// Package probe finds out beforehand what only the cluster can tell: whether a job's pods could start, whether there is
// room for them, and what state lies in its storage.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"kubectl-flink/pkg/internal/health"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/outcome"
)

const (
	// lifetime bounds a probe, the pull of a large image included.
	lifetime = 3 * time.Minute
	// abandonedAfter is the age at which what a rehearsal has made is certainly in nobody's use.
	abandonedAfter = 3 * lifetime
	// placementPatience is how long a script's pod may be without a node.
	placementPatience = 3 * time.Second
	cleanUpTimeout    = 5 * time.Second
	lookInterval      = 500 * time.Millisecond
)

var errNotRun = fmt.Errorf("its pod had not run after %v", lifetime)

// A judge looks at a probe's pod, and is done once it has seen enough.
type judge func(ctx context.Context, pod *corev1.Pod) (done bool, err error)

// runScript returns what the pod's script answered. A fault that would stop the job's own pods too is an *outcome.Error.
func runScript(ctx context.Context, client *kube.Client, pod *corev1.Pod) (answer string, err error) {
	started := time.Now()
	err = run(ctx, client, pod, func(ctx context.Context, pod *corev1.Pod) (bool, error) {
		if end := scriptEnd(pod); end != nil {
			if answer = end.Message; end.ExitCode != 0 {
				return true, fmt.Errorf("its shell ended with code %d: %s", end.ExitCode, strings.TrimSpace(end.Message))
			}
			return true, nil
		}
		return startFault(ctx, client, pod, started)
	})
	return answer, err
}

// startFault judges a pod whose main container has yet to run.
func startFault(ctx context.Context, client *kube.Client, pod *corev1.Pod, created time.Time) (done bool, err error) {
	if reason := whyUnscheduled(pod); reason != "" {
		return time.Since(created) > placementPatience, fmt.Errorf("its pod found no node: %s", reason)
	}
	if pod.Status.Phase == corev1.PodFailed {
		return true, fmt.Errorf("its pod was ended: %s %s", pod.Status.Reason, pod.Status.Message)
	}
	if cause := fault(ctx, client, pod); cause != nil {
		return true, outcome.Refused.With(cause)
	}
	return false, nil
}

func scriptEnd(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	main := kube.MainStatus(pod)
	return cmp.Or(main.State.Terminated, main.LastTerminationState.Terminated)
}

func whyUnscheduled(pod *corev1.Pod) string {
	scheduled := kube.Condition(pod, corev1.PodScheduled)
	return lo.Ternary(scheduled.Status == corev1.ConditionFalse, scheduled.Message, "")
}

// fault judges the init containers and the main one, and no sidecar that a webhook has added.
func fault(ctx context.Context, client *kube.Client, pod *corev1.Pod) *outcome.Cause {
	judged := pod.DeepCopy()
	judged.Status.ContainerStatuses = []corev1.ContainerStatus{kube.MainStatus(pod)}
	// Events and the log only add detail, so the judgement goes on without them.
	events, _ := client.EventsOf(ctx, pod)
	var log string
	for _, status := range pod.Status.InitContainerStatuses {
		ended := status.State.Terminated
		if ended != nil && ended.ExitCode != 0 || ended == nil && status.RestartCount > 0 {
			log, _ = client.LogTail(ctx, pod, status.Name, false)
		}
	}
	return health.PodFault(judged, events, log, time.Now())
}

// run creates a pod, shows it to the judge until that is done, and removes it whatever happens.
func run(ctx context.Context, client *kube.Client, pod *corev1.Pod, verdict judge) error {
	ctx, cancel := context.WithTimeout(ctx, lifetime)
	defer cancel()
	if !kube.HasFence(ctx) {
		pod.Labels[unlockedLabel] = "true"
	}
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	sweeping.Go(func() { Sweep(ctx, client, pod.Namespace, pod.Labels[jobLabel]) })

	// A create that is cut off could arrive after the delete that should undo it, so it is always seen through.
	creating, created := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer created()
	defer remove(ctx, client, pod)
	if _, err := client.CoreV1().Pods(pod.Namespace).Create(creating, pod, metav1.CreateOptions{FieldManager: kube.FieldManager}); err != nil {
		return err
	}
	err := follow(ctx, client, pod, verdict)
	if errors.Is(err, context.DeadlineExceeded) {
		return errNotRun
	}
	return err
}

// follow reads the pod at each change, and at intervals too: events have no watch here, and a watch may be lost.
func follow(ctx context.Context, client *kube.Client, pod *corev1.Pod, verdict judge) error {
	pods := client.CoreV1().Pods(pod.Namespace)
	var changes <-chan watch.Event
	// A fleet does without, so that its watches do not grow with its jobs.
	if !kube.SharesReads(ctx) {
		if watcher, err := pods.Watch(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", pod.Name).String()}); err == nil {
			defer watcher.Stop()
			changes = watcher.ResultChan()
		}
	}
	for {
		seen, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err == nil {
			if done, err := verdict(ctx, seen); done {
				return err
			}
		} else if !kube.Transient(err) {
			return err
		}
		select {
		case _, open := <-changes:
			if !open {
				changes = nil
			}
		case <-time.After(lookInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// remove works after a signal and after the loss of the Lease. Should it fail, the pod's deadline and Sweep remain.
func remove(ctx context.Context, client *kube.Client, pod *corev1.Pod) {
	ctx, cancel := context.WithTimeout(kube.WithFence(context.WithoutCancel(ctx), nil), cleanUpTimeout)
	defer cancel()
	_ = wait.PollUntilContextCancel(ctx, lookInterval, true, func(ctx context.Context) (bool, error) {
		return !kube.Transient(client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))), nil
	})
}

// Sweep removes, as far as it may, the pods that killed commands have left: any that is past its time, the job's
// that ended a while ago and, under its Lease, those of whoever had that before. A check's stand-ins go with its pod.
func Sweep(ctx context.Context, client *kube.Client, namespace, job string) {
	list, err := kube.Shared(ctx, "old probes in "+namespace, func() (*corev1.PodList, error) {
		return client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: jobLabel + "," + runLabel + "!=" + thisRun})
	})
	if err != nil {
		return
	}
	for _, pod := range list.Items {
		unlocked, end := pod.Labels[unlockedLabel] != "", kube.MainStatus(&pod).State.Terminated
		ofPredecessor := pod.Labels[jobLabel] == job && !unlocked && kube.HasFence(ctx)
		unread := pod.Labels[jobLabel] == job && end != nil && time.Since(end.FinishedAt.Time) > time.Minute
		if !ofPredecessor && !unread && time.Since(pod.CreationTimestamp.Time) <= abandonedAfter {
			continue
		}
		if unlocked {
			sweepStandIns(ctx, client, namespace, labels.FormatLabels(lo.PickByKeys(pod.Labels, []string{jobLabel, runLabel})), 0)
		}
		remove(ctx, client, &pod)
	}
}

// lacksRight tells the user's own lack of a right from admission's objection to a pod. Both are a 403.
func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), ` resource "pods" in API group`)
}
