package probe

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"

	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/jarfile"
	"kubectl-flink/pkg/internal/kube"
)

const uploadPort = 18081

// announce tells the inspector which jar to wait for.
func announce(ctx context.Context, jar *jarfile.Source) (*inspector.Upload, error) {
	content, _, err := jar.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	digest := sha256.New()
	_, err = io.Copy(digest, content)
	return &inspector.Upload{Port: uploadPort, Digest: base64.StdEncoding.EncodeToString(digest.Sum(nil))}, err
}

// upload reports whether the inspector has taken the jar. It is not an error that it does not listen yet.
func upload(ctx context.Context, client *kube.Client, pod *corev1.Pod, jar *jarfile.Source) (taken bool, err error) {
	content, _, err := jar.Open(ctx)
	if err != nil {
		return false, err
	}
	address, transport := client.Proxy(kube.Pods, pod.Namespace, "http", pod.Name, uploadPort)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String()+"/", content)
	if err != nil {
		return false, errors.Join(err, content.Close())
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false, ctx.Err()
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusForbidden {
		return false, errors.New("you may not send it the jar, which takes the right to create pods/proxy")
	}
	return response.StatusCode == http.StatusNoContent, nil
}
