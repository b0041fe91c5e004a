// Package starter writes a job's first manifest.
package starter

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"sigs.k8s.io/yaml"

	"kubectl-flink/pkg/internal/manifest"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/workload"
)

// UsualVersion is the Flink that an image is taken to have, where nothing tells.
const UsualVersion = "1.20"

// jobModel has the settings that every job gets. A field without a value only says where that goes.
//
//go:embed job.yaml
var jobModel string

// Request says what to write. It has one of Jar, Python and SQL.
type Request struct {
	Name, Namespace, Image, StateDir string
	// FlinkVersion, as 1.20 or 1.20.1, may be empty.
	FlinkVersion string
	// Jar is a path or a URL. Python and SQL are the text of a program.
	Jar, Python, SQL string
	// Secret holds variables for the pods.
	Secret string
	// Assignments are those of --set.
	Assignments []string
	// WithCredentials lets a credential into the output.
	WithCredentials bool
}

// Manifest is the text to save, and what its user must know.
type Manifest struct {
	Text  string
	Notes []string
}

// draft is a manifest in the making.
type draft struct {
	Request
	job *workload.Resource
	// pod and container are the parts of the job's template that most changes go to.
	pod, container map[string]any
	// release is Flink's version, where that is known down to its patch level.
	release string
	others  []document
	notes   []string
}

// Write makes the manifest. It does not check the result, which the caller should read as any other.
func Write(request Request) (Manifest, error) {
	d := draft{Request: request, job: &workload.Resource{}}
	if err := yaml.Unmarshal([]byte(jobModel), d.job); err != nil {
		return Manifest{}, err
	}
	d.job.Object["metadata"] = d.metadata(d.Name)
	d.job.Put(d.Image, "image")
	d.container = map[string]any{"name": workload.MainContainer}
	d.pod = map[string]any{"containers": []any{d.container}}
	for _, part := range []func() error{d.addVersion, d.addProgram, d.addStore, d.applyAssignments} {
		if err := part(); err != nil {
			return Manifest{}, err
		}
	}
	if !d.WithCredentials && redact.HasCredentials(d.job.Object) {
		return Manifest{}, refuse("the manifest would hold a credential. Move it to a Secret (--secret), or pass --with-credentials")
	}
	text, err := write(slices.Concat([]document{{jobModel, d.job.Object}}, d.others))
	return Manifest{Text: text, Notes: d.notes}, err
}

func refuse(format string, args ...any) error {
	return outcome.Invalid.Errorf(outcome.Usage, format, args...)
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

func (d *draft) metadata(name string) map[string]any {
	if d.Namespace == "" {
		return map[string]any{"name": name}
	}
	return map[string]any{"name": name, "namespace": d.Namespace}
}

var (
	givenVersion = regexp.MustCompile(`^v?([12])[._](\d{1,2})(\.\d{1,2})?$`)
	// The tag of any other image is as likely the job's own version.
	taggedVersion = regexp.MustCompile(`(?:/flink:|flink-?)([12]\.\d{1,2}(?:\.\d{1,2})?)(?:$|[-_@])`)
)

func versionInTag(image string) string {
	if named, err := reference.ParseNormalizedNamed(image); err == nil {
		if match := taggedVersion.FindStringSubmatch(named.String()); match != nil {
			return match[1]
		}
	}
	return ""
}

func (d *draft) addVersion() error {
	tagged := versionInTag(d.Image)
	version := cmp.Or(d.FlinkVersion, tagged)
	if version == "" {
		d.note("The image is taken to have Flink %s. If it has another, pass --flink-version.", UsualVersion)
	}
	match := givenVersion.FindStringSubmatch(cmp.Or(version, UsualVersion))
	if match == nil {
		return refuse("--flink-version takes a release such as 1.20 or 2.1.0, not %q", version)
	}
	d.job.Put(fmt.Sprintf("v%s_%s", match[1], match[2]), "flinkVersion")
	if major, minor := d.job.FlinkVersion(); major == 1 && minor < 18 {
		return refuse("init writes for Flink 1.18 and later, and the image is taken to have %s", version)
	}
	if tagged != "" && !strings.HasPrefix(tagged+".", match[1]+"."+match[2]+".") {
		d.note("The image's tag says Flink %s, and --flink-version says %s.", tagged, version)
	}
	if match[3] != "" {
		d.release = match[1] + "." + match[2] + match[3]
	}
	return nil
}

func (d *draft) applyAssignments() error {
	if d.Secret != "" {
		appendTo(d.container, "envFrom", map[string]any{"secretRef": map[string]any{"name": d.Secret}})
	}
	if d.job.Put(nil, "podTemplate"); len(d.container) > 1 {
		d.job.Put(d.pod, "podTemplate", "spec")
	}
	for _, assignment := range d.Assignments {
		if err := manifest.Set(d.job, assignment); err != nil {
			return err
		}
	}
	return nil
}

func appendTo(parent map[string]any, field string, item any) {
	list, _ := parent[field].([]any)
	parent[field] = append(list, item)
}

func (d *draft) mount(name, dir string, kind string, source map[string]any) {
	appendTo(d.pod, "volumes", map[string]any{"name": name, kind: source})
	appendTo(d.container, "volumeMounts", map[string]any{"name": name, "mountPath": dir})
}

// dropSettings takes out of the model what only another kind of program needs.
func (d *draft) dropSettings(prefix string) {
	config := d.job.Config()
	for key := range config {
		if strings.HasPrefix(key, prefix) {
			delete(config, key)
		}
	}
	d.job.PutConfig(config)
}
