//go:build e2e

package e2e

import (
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// cleanUp removes the namespace without waiting for the operator or for Flink to shut down.
func (s *scenario) cleanUp() {
	for _, c := range s.commands {
		c.kill()
	}
	if s.t.Failed() {
		s.explain()
	}
	if os.Getenv("E2E_KEEP") != "" {
		s.t.Logf("keeping the namespace %s", s.namespace)
		return
	}
	// Errors are ignored: any of these may be gone already, and what matters is checked at the end.
	_ = cluster.core.RbacV1().ClusterRoleBindings().Delete(s.ctx, s.namespace, metav1.DeleteOptions{})
	_, _ = s.tryKubectl("label", "namespace", s.namespace, webhookOff) // The webhook would keep an invalid spec's finalizer.
	_ = cluster.core.CoreV1().Namespaces().Delete(s.ctx, s.namespace, metav1.DeleteOptions{})
	s.await("the namespace to be empty", func() bool {
		left := 0
		for _, resource := range []schema.GroupVersionResource{snapshots, sessionJobs, flinkDeployments, deployments, pods} {
			left += s.purge(resource)
		}
		return left == 0
	})
}

// purge deletes every object of a resource, finalizers or not, and returns how many it found.
func (s *scenario) purge(resource schema.GroupVersionResource) int {
	client := cluster.dynamic.Resource(resource).Namespace(s.namespace)
	list, err := client.List(s.ctx, metav1.ListOptions{})
	if err != nil {
		return 0
	}
	for _, object := range list.Items {
		_ = client.Delete(s.ctx, object.GetName(), *metav1.NewDeleteOptions(1))
		_, _ = client.Patch(s.ctx, object.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	}
	return len(list.Items)
}

// explain logs what someone needs to understand a failure once the namespace is gone.
func (s *scenario) explain() {
	for _, c := range s.commands {
		s.t.Logf("$ %s\n%s%s", c, &c.stderr, &c.stdout)
	}
	questions := [][]string{
		{"get", "deployments,pods,services,configmaps,leases"},
		{"get", "events", "--sort-by=.lastTimestamp", "-o", "custom-columns=:.lastTimestamp,:.involvedObject.name,:.reason,:.message"},
	}
	if s.driver == operator {
		questions = append(questions, []string{"get", "flinkdeployments,flinksessionjobs", "-o",
			`jsonpath={range .items[*]}{.metadata.name} generation {.metadata.generation}: {.status}{"\n"}{end}`})
	}
	for _, question := range questions {
		answer, _ := s.tryKubectl(question...)
		s.t.Logf("$ kubectl %s\n%s", strings.Join(question[:2], " "), tail(strings.Split(answer, "\n"), 40))
	}
	if s.logs == nil {
		return
	}
	for _, log := range s.logs.all() {
		lines := slices.DeleteFunc(log.lines, func(line string) bool { return strings.HasPrefix(line, "\tat ") })
		s.t.Logf("log of pod %s\n%s", log.pod, tail(lines, 12))
	}
}

func tail(lines []string, n int) string { return strings.Join(lines[max(0, len(lines)-n):], "\n") }
