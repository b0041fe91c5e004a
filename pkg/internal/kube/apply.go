package kube

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/csaupgrade"

	"kubectl-flink/pkg/internal/outcome"
)

const clientSideApply = "kubectl-client-side-apply"

// Application is the server-side apply of one object of any kind.
type Application struct {
	// Before is nil for a new object. After is the object as the server would store it or, once applied, has.
	Before, After *unstructured.Unstructured

	resource Resource
	object   *unstructured.Unstructured
	force    bool
}

func (a *Application) String() string { return a.object.GetKind() + "/" + a.object.GetName() }

// Changes reports whether the apply makes a difference.
func (a *Application) Changes() bool {
	return !reflect.DeepEqual(Declared(a.Before), Declared(a.After))
}

// Declared is an object less what the server keeps about it. Nil stays nil.
func Declared(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	declared := object.DeepCopy().Object
	delete(declared, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		unstructured.RemoveNestedField(declared, "metadata", field)
	}
	unstructured.RemoveNestedField(declared, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return declared
}

// TryApply has the server dry-run an apply of each object. One without a namespace gets this one, if its kind has any.
func (c *Client) TryApply(ctx context.Context, objects []*unstructured.Unstructured, namespace string, force bool) ([]*Application, error) {
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.Discovery()))
	var applications []*Application
	for _, object := range objects {
		kind := object.GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if meta.IsNoMatchError(err) {
			return nil, outcome.Errored.Errorf(outcome.NoCRD, "this cluster knows no kind %s in %s", kind.Kind, kind.GroupVersion())
		}
		if err != nil {
			return nil, err
		}
		a := &Application{resource: mapping.Resource, object: object.DeepCopy(), force: force}
		a.object.SetNamespace("")
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			a.object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		}
		if a.Before, err = c.Get(ctx, a.resource, a.object.GetNamespace(), a.object.GetName()); err != nil {
			return nil, err
		}
		a.After, err = c.apply(ctx, a, DryRun)
		// Its namespace, or the Role that it binds, may be among the objects before it.
		if apierrors.IsNotFound(err) && slices.ContainsFunc(applications, func(earlier *Application) bool { return earlier.Before == nil }) {
			a.After, err = a.object, nil
		}
		if err != nil {
			return nil, err
		}
		applications = append(applications, a)
	}
	return applications, nil
}

// TryAgain brings an application up to date, if the object has been written since it was tried.
func (c *Client) TryAgain(ctx context.Context, a *Application) error {
	tried := *a
	live, err := c.Get(ctx, a.resource, a.object.GetNamespace(), a.object.GetName())
	if err != nil || reflect.DeepEqual(live, a.Before) {
		return err
	}
	tried.Before = live
	if tried.After, err = c.apply(ctx, &tried, DryRun); err == nil {
		*a = tried
	}
	return err
}

// takeOver makes the fields that these managers have updated ours to apply.
func (c *Client) takeOver(ctx context.Context, resource Resource, live *unstructured.Unstructured, managers ...string) error {
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(managers...), FieldManager)
	if err == nil && patch != nil {
		_, err = c.dynamic.Resource(resource).Namespace(live.GetNamespace()).Patch(ctx, live.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// Apply carries out an application that was tried. It first takes over what kubectl applied, so that a removed field goes.
func (c *Client) Apply(ctx context.Context, a *Application) error {
	if a.Before != nil {
		// The object is read again, since a repeat after an error would otherwise conflict for ever.
		live, err := c.Get(ctx, a.resource, a.object.GetNamespace(), a.object.GetName())
		if err == nil && live != nil {
			err = c.takeOver(ctx, a.resource, live, clientSideApply, FieldManager)
		}
		if err != nil {
			return err
		}
	}
	applied, err := c.apply(ctx, a, ForReal)
	if err == nil {
		a.After = applied
	}
	return err
}

// Revert puts back the object that an application has changed. One that it has created stays.
func (c *Client) Revert(ctx context.Context, a *Application) error {
	before := &unstructured.Unstructured{Object: Declared(a.Before)}
	live, err := c.apply(ctx, &Application{resource: a.resource, object: before, force: true}, ForReal)
	if err == nil && a.resource == Secrets {
		// Nobody owns the keys that came as stringData, so no apply removes them.
		_, err = c.SetData(ctx, live, before, ForReal)
	}
	return err
}

func (c *Client) apply(ctx context.Context, a *Application, mode WriteMode) (*unstructured.Unstructured, error) {
	// A dry run cannot take over fields first.
	force := a.force || mode == DryRun && a.Before != nil &&
		slices.ContainsFunc(a.Before.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == clientSideApply || entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationUpdate
		})
	applied, err := c.dynamic.Resource(a.resource).Namespace(a.object.GetNamespace()).
		Apply(ctx, a.object.GetName(), a.object, metav1.ApplyOptions{FieldManager: FieldManager, Force: force, DryRun: mode.option()})
	if apierrors.IsConflict(err) {
		return nil, outcome.Refused.Errorf(outcome.FieldConflict, "%s: %v; --force-conflicts overwrites it", a, err)
	}
	return applied, err
}
