// Package kube is the way to the Kubernetes API server.
package kube

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kubectl-flink/pkg/internal/workload"
)

// FieldManager is the name under which the API server files our writes.
const FieldManager = "kubectl-flink"

var (
	coreAPI  = schema.GroupVersion{Version: "v1"}
	flinkAPI = schema.GroupVersion{Group: workload.Group, Version: workload.Version}
)

// The resources that the plugin reads and writes by name.
var (
	FlinkDeployments = ResourceOf(workload.Deployment)
	FlinkSessionJobs = ResourceOf(workload.SessionJob)
	FlinkSnapshots   = flinkAPI.WithResource("flinkstatesnapshots")
	Deployments      = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	Ingresses        = schema.GroupVersionResource{Group: "networking.k8s.io", Version: "v1", Resource: "ingresses"}
	Pods             = coreAPI.WithResource("pods")
	Services         = coreAPI.WithResource("services")
	ConfigMaps       = coreAPI.WithResource("configmaps")
	Secrets          = coreAPI.WithResource("secrets")
	Events           = coreAPI.WithResource("events")
	Namespaces       = coreAPI.WithResource("namespaces")
)

// ResourceOf is the API resource that holds a kind of job.
func ResourceOf(kind workload.Kind) Resource { return flinkAPI.WithResource(kind.Plural()) }

// PartOf is a job's own resource, as one of the objects that go with the job.
func PartOf(job *workload.Resource) Part { return Part{job, ResourceOf(job.Ref().Kind)} }

// Client talks to one API server. Its typed clients serve the built-in kinds.
type Client struct {
	kubernetes.Interface
	dynamic dynamic.Interface
	http    *http.Client
	config  *rest.Config
}

// New prepares a client; it sends nothing yet.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	// The server's own priority and fairness sets the pace, through 429s.
	config.QPS = -1
	config.UserAgent = FieldManager
	config.WarningHandler = rest.NoWarnings{}
	config.Wrap(Fenced)
	server := &startup{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return patientTransport{next, server} })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	typed, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	server.client = &Client{Interface: typed, dynamic: untyped, http: httpClient, config: config}
	return server.client, nil
}

// Fence decides whether a write may still be sent.
type Fence func(context.Context) error

type fenceKey struct{}

// WithFence makes every write under ctx ask the fence first. A nil fence lifts an earlier one.
func WithFence(ctx context.Context, fence Fence) context.Context {
	return context.WithValue(ctx, fenceKey{}, fence)
}

// HasFence reports whether the writes under ctx are made under a Lease.
func HasFence(ctx context.Context) bool {
	fence, _ := ctx.Value(fenceKey{}).(Fence)
	return fence != nil
}

// Fenced wraps a transport so that it honours WithFence. Checking here leaves no write that could forget to.
func Fenced(next http.RoundTripper) http.RoundTripper { return fencedTransport{next} }

type fencedTransport struct{ next http.RoundTripper }

func (t fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if fence, _ := request.Context().Value(fenceKey{}).(Fence); fence != nil && request.Method != http.MethodGet {
		if err := fence(request.Context()); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go find the TLS settings underneath.
func (t fencedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// Pause lets time pass between two requests, unless ctx ends first.
func Pause(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(span):
		return nil
	}
}
