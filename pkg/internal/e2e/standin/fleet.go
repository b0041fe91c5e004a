package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/testkit"
	"kubectl-flink/pkg/internal/workload"
)

// Speedup is how much faster than the lab's job an upgrade passes here.
const Speedup = 50

// The simulation's phases add up to a quarter of the 20 s that were recorded for the lab's job under operator 1.15.0.
var pace = testkit.Pace{Phases: Speedup / 4, Polling: Speedup}

// Fleet runs the Flink resources of one namespace. Each cluster is a world of its own, so a step costs the same at any size.
type Fleet struct {
	// logs holds what each probe has printed, until that is read.
	logs      sync.Map
	namespace string
	api       dynamic.Interface
	failed    func(error)
	// World is that of a cluster and its session jobs. It begins when it is first asked for.
	World func(cluster string) *testkit.Live
}

// StartFleet installs the CRDs and a new namespace, and works there until ctx ends. All worlds share the witness.
func StartFleet(ctx context.Context, api *rest.Config, namespace string, witness testkit.Witness, failed func(error)) (*Fleet, error) {
	f := &Fleet{namespace: namespace, api: dynamic.NewForConfigOrDie(api), failed: func(err error) {
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
	}}
	var worlds sync.Map
	f.World = func(cluster string) *testkit.Live {
		world, _ := worlds.LoadOrStore(cluster, sync.OnceValue(func() *testkit.Live {
			m := &mirror{Fleet: f}
			return testkit.NewLive(ctx, pace, witness, func(before, after *testkit.Object) { f.failed(m.apply(ctx, before, after)) })
		}))
		return world.(func() *testkit.Live)()
	}
	if err := f.install(ctx); err != nil {
		return nil, err
	}
	for _, traits := range workload.Kinds {
		resource := kube.ResourceOf(traits.Kind)
		f.inform(ctx, resource, "", func(seen *unstructured.Unstructured) {
			f.World(workload.Wrap(seen).ClusterName()).Put(resource.Resource, seen)
		})
	}
	f.inform(ctx, kube.Pods, "kubectl-flink/probe", func(pod *unstructured.Unstructured) {
		go func() { f.failed(f.endRehearsal(ctx, pod)) }()
	})
	return f, nil
}

// inform calls act for each new generation of an object.
func (f *Fleet) inform(ctx context.Context, resource kube.Resource, selector string, act func(*unstructured.Unstructured)) {
	informer := dynamicinformer.NewFilteredDynamicInformer(f.api, resource, f.namespace, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = selector }).Informer()
	handle := func(seen any) { act(seen.(*unstructured.Unstructured)) }
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(before, after any) {
		if before.(metav1.Object).GetGeneration() != after.(metav1.Object).GetGeneration() {
			handle(after)
		}
	}})
	f.failed(err)
	go informer.RunWithContext(ctx)
}

// ServeHTTP serves a probe's log, and passes a call to Flink on to the world that has the pod.
func (f *Fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("path") == "" {
		log, _ := f.logs.LoadAndDelete(r.PathValue("pod"))
		_, _ = fmt.Fprintln(w, log)
		return
	}
	cluster, _, _ := strings.Cut(strings.TrimPrefix(r.PathValue("pod"), "http:"), "-"+kube.JobManager)
	f.World(cluster).ServeHTTP(w, r)
}

// endRehearsal lets the plugin's trial pod succeed.
func (f *Fleet) endRehearsal(ctx context.Context, pod *unstructured.Unstructured) error {
	const ended = `{"status": {"phase": "Succeeded", "containerStatuses": [{"name": "` + workload.MainContainer + `", "state": {"terminated": {"message": "ok"}}}]}}`
	var typed corev1.Pod
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(pod.Object, &typed); err != nil {
		return err
	}
	if request := testkit.RequestOf(typed.Spec); request != nil {
		answer, _ := json.Marshal(testkit.SoundAnswer(request)) // It has only plain fields.
		f.logs.Store(typed.Name, inspector.AnswerPrefix+string(answer))
	}
	if err := f.patch(ctx, pod, ended, "status"); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
