//go:build e2e

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"

	"kubectl-flink/pkg/internal/outcome"
)

// webhookOff is the label that takes a namespace out of the sight of the lab's webhook.
const webhookOff = "lab/webhook=off"

// webhookDefaults are what the mutating webhook of operators 1.11 to 1.14 writes into a FlinkDeployment.
var webhookDefaults = map[string]any{
	"spec.job.upgradeMode": "stateless", "spec.job.state": "running", "spec.job.args": []any{}, "spec.jobManager.replicas": int64(1),
}

func TestOperatorWebhookDefaultIsNoConsent(t *testing.T) {
	s := inParallel(t, operator)
	m := s.ledger().without("spec.job.upgradeMode")
	job := s.running(m)
	s.writeWebhookDefaults(m)
	s.equal("the upgrade mode", s.field("flinkdeployment/ledger", ".spec.job.upgradeMode"), "stateless")
	s.flink("restart", "ledger").fails(5, outcome.StateLoss).naming("--allow-state-loss")
	job.keepsRunning()
}

func TestOperatorWebhookRefuses(t *testing.T) {
	s := inParallel(t, operator)
	if !s.hasWebhook() {
		t.Skip("this operator has no webhook")
	}
	// Only the operator knows that it forbids this setting.
	s.deploy(s.ledger().withConfig("kubernetes.namespace", "other")).exits(2).naming("kubernetes.namespace")
	s.expectNothingCreated()
}

// hasWebhook reports whether something refuses an invalid FlinkDeployment in the namespace.
func (s *scenario) hasWebhook() bool {
	s.t.Helper()
	invalid := s.ledger().with("metadata.name", "invalid").with("spec.taskManager.resource.memory", "lots")
	_, err := s.tryKubectl("create", "--dry-run=server", "-f", s.file(invalid))
	return err != nil && strings.Contains(err.Error(), "denied the request")
}

// bypassWebhook gives the namespace an operator without a webhook: it stores any spec, also while it is down.
func (s *scenario) bypassWebhook() {
	s.t.Helper()
	s.kubectl("label", "namespace", s.namespace, webhookOff)
	s.await("the webhook to leave the namespace alone", func() bool { return !s.hasWebhook() })
}

// writeWebhookDefaults fills in what a deployed manifest omits. As with the webhook, no field manager owns that.
func (s *scenario) writeWebhookDefaults(m manifest) {
	s.t.Helper()
	var omitted [][]string
	s.editDeployment(m, func(object *unstructured.Unstructured) {
		omitted = nil
		for field, value := range webhookDefaults {
			path := strings.Split(field, ".")
			if _, set, _ := unstructured.NestedFieldNoCopy(m, path...); !set {
				omitted = append(omitted, path)
				s.must(unstructured.SetNestedField(object.Object, value, path...))
			}
		}
	})
	s.editDeployment(m, func(object *unstructured.Unstructured) {
		managers := object.GetManagedFields()
		for _, manager := range managers {
			s.disown(manager.FieldsV1, omitted)
		}
		object.SetManagedFields(managers)
	})
}

func (s *scenario) disown(fields *metav1.FieldsV1, paths [][]string) {
	s.t.Helper()
	var owned map[string]any
	s.must(json.Unmarshal(fields.GetRawBytes(), &owned))
	for _, path := range paths {
		unstructured.RemoveNestedField(owned, strings.Split("f:"+strings.Join(path, ".f:"), ".")...)
	}
	raw, err := json.Marshal(owned)
	s.must(err)
	fields.SetRawBytes(raw)
}

// editDeployment changes the stored FlinkDeployment of a manifest, as the administrator.
func (s *scenario) editDeployment(m manifest, edit func(*unstructured.Unstructured)) {
	s.t.Helper()
	client := cluster.dynamic.Resource(flinkDeployments).Namespace(s.namespace)
	name := (&unstructured.Unstructured{Object: m}).GetName()
	s.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := client.Get(s.ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit(object)
		_, err = client.Update(s.ctx, object, metav1.UpdateOptions{})
		return err
	}))
}
