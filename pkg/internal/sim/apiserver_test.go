package sim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

const accessReviews = "selfsubjectaccessreviews"

// request is a call to the API server. Below is the path under the object: a subresource, and what a proxy passes on.
type request struct {
	*http.Request
	resource, name string
	// creates names a new ConfigMap.
	creates string
	below   []string
	query   url.Values
	body    []byte
}

func parseRequest(r *http.Request) (*request, error) {
	path := strings.Split(r.URL.Path, "/")[3:]
	if strings.HasPrefix(r.URL.Path, "/apis/") {
		path = path[1:]
	}
	if path[0] == "namespaces" && len(path) > 2 {
		path = path[2:]
	}
	parsed := &request{Request: r, resource: path[0], query: r.URL.Query()}
	if len(path) > 1 {
		parsed.name, parsed.below = path[1], path[2:]
	}
	if r.Body == nil {
		return parsed, nil
	}
	body, err := io.ReadAll(r.Body)
	parsed.body = body
	if r.Method == http.MethodPost && parsed.name == "" && parsed.resource == configMaps && err == nil {
		parsed.creates = decode[metav1.PartialObjectMetadata](body).Name
	}
	return parsed, errors.Join(err, r.Body.Close())
}

func (r *request) String() string {
	return r.Method + " " + strings.Join(append([]string{r.resource, r.name}, r.below...), "/")
}

func (r *request) isWrite() bool {
	return r.Method != http.MethodGet && r.resource != accessReviews && !r.query.Has("dryRun")
}

func (r *request) about() schema.GroupResource { return schema.GroupResource{Resource: r.resource} }

// selector is the filter of a list or watch.
func (r *request) selector() func(*object) bool {
	byLabel, byField := must(labels.Parse(r.query.Get("labelSelector"))), must(fields.ParseSelector(r.query.Get("fieldSelector"))).Requirements()
	return func(o *object) bool {
		if o == nil || o.resource != r.resource || !byLabel.Matches(labels.Set(o.labels)) {
			return false
		}
		for _, wanted := range byField {
			if value, _, _ := unstructured.NestedString(o.Object, strings.Split(wanted.Field, ".")...); (value == wanted.Value) == (wanted.Operator == "!=") {
				return false
			}
		}
		return true
	}
}

func answer(status int, body []byte) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}
}

func statusOf(err *apierrors.StatusError) []byte {
	status := err.ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	return encode(status)
}

func refusal(err *apierrors.StatusError) *http.Response {
	return answer(int(err.ErrStatus.Code), statusOf(err))
}

func (w *world) serve(r *request) *http.Response {
	_, known := kinds[r.resource]
	switch {
	case r.resource == accessReviews:
		return w.serveAccessReview(r)
	case r.resource == pods && r.Method == http.MethodPost && r.name == "" && w.podsForbidden:
		return podsAreForbidden()
	case r.resource == pods && len(r.below) > 0 && r.below[0] == "proxy":
		return w.proxy(r)
	case r.resource == pods && len(r.below) > 0 && r.below[0] == "log":
		return w.serveLog(r)
	case !known || len(r.below) > 0:
		w.violate(modelled, "the API server has no %s", r)
		return refusal(apierrors.NewNotFound(r.about(), ""))
	case r.query.Has("watch"):
		return w.watch(r)
	case r.Method == http.MethodPost:
		return w.serveCreate(r)
	case r.name == "":
		return w.serveList(r)
	}

	stored := w.get(r.resource, r.name)
	switch {
	case stored == nil:
		return refusal(apierrors.NewNotFound(r.about(), r.name))
	case r.Method == http.MethodGet:
		return answer(http.StatusOK, stored.json())
	case r.Method == http.MethodDelete:
		return w.serveDelete(r, stored)
	}
	return w.serveUpdate(r, stored)
}

func (w *world) serveAccessReview(r *request) *http.Response {
	asked := decode[authorizationv1.SelfSubjectAccessReview](r.body).Spec.ResourceAttributes
	denied := w.podsForbidden && asked.Verb == "create" && asked.Resource == pods && asked.Subresource == ""
	return answer(http.StatusCreated, fmt.Appendf(nil, `{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview","status":{"allowed":%t}}`, !denied))
}

func (w *world) serveList(r *request) *http.Response {
	var items [][]byte
	for _, o := range w.where(r.selector()) {
		if !w.hides(o) {
			items = append(items, o.json())
		}
	}
	kind := kinds[r.resource]
	return answer(http.StatusOK, fmt.Appendf(nil, `{"apiVersion":%q,"kind":"%sList","metadata":{"resourceVersion":"%d"},"items":[%s]}`,
		kind.APIVersion, kind.Kind, w.version, bytes.Join(items, []byte(","))))
}

func decode[T any](body []byte) (value T) {
	if err := utiljson.Unmarshal(body, &value); err != nil {
		panic(err)
	}
	return value
}

func (w *world) serveCreate(r *request) *http.Response {
	content := &unstructured.Unstructured{Object: decode[tree](r.body)}
	r.name = content.GetName()
	switch {
	case w.get(r.resource, r.name) != nil:
		return refusal(apierrors.NewAlreadyExists(r.about(), r.name))
	case content.GetResourceVersion() != "":
		return refusal(apierrors.NewBadRequest("resourceVersion should not be set on objects to be created"))
	case !r.isWrite():
		return answer(http.StatusCreated, r.body)
	}
	delete(content.Object, "status")
	w.admit(r.resource, nil, content)
	created := w.create(r.resource, content)
	if r.resource == pods {
		w.admitProbe(created)
	}
	return answer(http.StatusCreated, created.json())
}

func (w *world) serveUpdate(r *request, stored *object) *http.Response {
	body := r.body
	var err error
	switch types.PatchType(r.Header.Get("Content-Type")) {
	case types.JSONPatchType:
		body, err = must(jsonpatch.DecodePatch(r.body)).Apply(stored.json())
	case types.MergePatchType:
		body, err = jsonpatch.MergePatch(stored.json(), r.body)
	}
	if err != nil {
		return refusal(apierrors.NewInvalid(schema.GroupKind{}, err.Error(), nil))
	}
	content := &unstructured.Unstructured{Object: decode[tree](body)}
	switch {
	case content.GetUID() != stored.uid || content.GetResourceVersion() != stored.GetResourceVersion():
		return refusal(apierrors.NewConflict(r.about(), r.name, errors.New("the object has been modified")))
	case !r.isWrite():
		return answer(http.StatusOK, body)
	}
	w.admit(r.resource, stored, content)
	return answer(http.StatusOK, w.update(stored, content).json())
}

func (w *world) serveDelete(r *request, stored *object) *http.Response {
	options := decode[metav1.DeleteOptions](r.body)
	if wanted := options.Preconditions; wanted != nil &&
		(ptr.Deref(wanted.UID, stored.uid) != stored.uid || wanted.ResourceVersion != nil && *wanted.ResourceVersion != stored.GetResourceVersion()) {
		return refusal(apierrors.NewConflict(r.about(), r.name, errors.New("precondition failed")))
	}
	if p := first(w.pods, func(p *pod) bool { return p.uid == stored.uid }); p != nil && p.probe != nil {
		w.dropPod(p)
	} else {
		w.remove(stored, ptr.Deref(options.PropagationPolicy, metav1.DeletePropagationBackground))
	}
	return answer(http.StatusOK, []byte(`{"apiVersion":"v1","kind":"Status","status":"Success"}`))
}
