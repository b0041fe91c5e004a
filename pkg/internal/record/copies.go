package record

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/samber/lo"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/workload"
)

const (
	// copyLabel tells one job's copies from another's.
	copyLabel       = "kubectl-flink/inputs-of"
	inputAnnotation = "kubectl-flink/input"
	// typeAnnotation holds a Secret's type. The copy has none, so that no controller takes it for a token or a certificate.
	typeAnnotation = "kubectl-flink/type"
)

// CopyName names the object that holds one version of a job's input.
func CopyName(job workload.Ref, input, digest string) string {
	return fmt.Sprintf("kubectl-flink.input.%.12x", sha256.Sum256([]byte(ObjectName(job)+" "+input+" "+digest)))
}

// WithCopies is a manifest whose pods use the copies of these inputs in place of the live ones.
func WithCopies(job workload.Ref, manifest *workload.Resource, inputs Inputs) *workload.Resource {
	return manifest.WithInputs(CopyNames(job, inputs))
}

// CopyNames names the copy of each input.
func CopyNames(job workload.Ref, inputs Inputs) map[string]string {
	return lo.MapValues(inputs, func(digest, name string) string { return CopyName(job, name, digest) })
}

func (s *Store) copyMark() string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(ObjectName(s.ref))))
}

// KeepCopy stores an input's data in an object of its own and of the same kind, so that any size fits, and a Secret
// stays one. List it in the record's Copies first, or nothing would remove it.
func (s *Store) KeepCopy(ctx context.Context, input *unstructured.Unstructured) error {
	name := kube.InputName(input)
	annotations := map[string]string{jobAnnotation: s.ref.Name, inputAnnotation: name}
	if kind, ok := input.Object["type"].(string); ok {
		annotations[typeAnnotation] = kind
	}
	stored := kube.DataOf(input, CopyName(s.ref, name, kube.ContentDigest(input)))
	stored.Object["immutable"] = true
	stored.SetLabels(map[string]string{"app.kubernetes.io/managed-by": kube.FieldManager, copyLabel: s.copyMark()})
	stored.SetAnnotations(annotations)
	resource, _ := kube.SplitInput(name)
	if _, err := s.client.Create(ctx, resource, stored, kube.ForReal); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// Copy reads a version of an input, ready to be created under its own name. It is nil where none was kept.
func (s *Store) Copy(ctx context.Context, input, digest string) (*unstructured.Unstructured, error) {
	resource, name := kube.SplitInput(input)
	stored, err := s.client.Get(ctx, resource, s.ref.Namespace, CopyName(s.ref, input, digest))
	if err != nil || stored == nil {
		return nil, err
	}
	original := kube.DataOf(stored, name)
	if kind := stored.GetAnnotations()[typeAnnotation]; kind != "" {
		original.Object["type"] = kind
	}
	return original, nil
}

// DropCopy removes the copy of a version, if there is one.
func (s *Store) DropCopy(ctx context.Context, input, digest string) error {
	resource, _ := kube.SplitInput(input)
	stored, err := s.client.Get(ctx, resource, s.ref.Namespace, CopyName(s.ref, input, digest))
	if err != nil || stored == nil {
		return err
	}
	return s.client.Delete(ctx, resource, stored)
}

// DropCopies removes all copies of one kind, also those that a lost record listed.
func (s *Store) DropCopies(ctx context.Context, resource kube.Resource) error {
	copies, err := s.client.ListAll(ctx, resource, s.ref.Namespace, copyLabel+"="+s.copyMark())
	for i := 0; err == nil && i < len(copies); i++ {
		err = s.client.Delete(ctx, resource, &copies[i])
	}
	return err
}
