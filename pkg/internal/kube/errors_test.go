package kube

import (
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubectl-flink/pkg/internal/outcome"
)

func TestWebhookThatCannotReadAManifestHasRejectedIt(t *testing.T) {
	const reason = `Cannot deserialize value of type FlinkVersion from String "v2_99": not one of the values accepted for Enum class: [v1_20]`
	answered := func(trace string) string {
		return fmt.Sprintf("an error on the server (%q) has prevented the request from succeeding", trace)
	}
	for name, tc := range map[string]struct {
		failure string
		want    outcome.Code
	}{
		"a value that it does not know": {answered("java.lang.RuntimeException: java.lang.IllegalArgumentException: " + reason + "\n\tat mutate"), outcome.InvalidSpec},
		"a fault of its own":            {answered("java.lang.NullPointerException: informer\n\tat mutate"), outcome.WebhookUnavailable},
		"no answer":                     {"connection refused", outcome.WebhookUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			err := apierrors.NewInternalError(fmt.Errorf(`failed calling webhook "mutationwebhook.flink.apache.org": failed to call webhook: %s`, tc.failure))
			explained, down := Explain(err), tc.want == outcome.WebhookUnavailable
			if explained.Code != tc.want || Transient(err) != down || WebhookDown(err) != down {
				t.Errorf("code %s, transient %t, down %t; want %s", explained.Code, Transient(err), WebhookDown(err), tc.want)
			}
			if want := "the server rejects the manifest: " + reason; !down && explained.Message != want {
				t.Errorf("the message is %q, want %q", explained.Message, want)
			}
		})
	}
}
