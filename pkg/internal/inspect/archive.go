package inspect

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kubectl-flink/pkg/internal/kube"
	"kubectl-flink/pkg/internal/redact"
	"kubectl-flink/pkg/internal/yamltext"
)

const gapsFile = "missing.txt"

// Archive is the files of a report. It masks them only when it is written, since a credential that one file gives away
// by its key may stand bare in an earlier one.
type Archive struct {
	// Gaps says what could not be gathered, and why.
	Gaps  []string
	root  string
	files []file
}

// A file holds either an object or text.
type file struct {
	name   string
	object map[string]any
	text   string
}

// Add stores a value that is an object in JSON, as YAML. With an error, it notes the gap instead.
func (a *Archive) Add(name string, value any, err error) {
	var object map[string]any
	if configMap, ok := value.(*corev1.ConfigMap); ok && err == nil {
		configMap = configMap.DeepCopy()
		configMap.Data, value = redact.FlinkFiles(configMap.Data), configMap
	}
	if err == nil {
		object, err = toObject(value)
	}
	if err != nil {
		a.miss(name, err)
		return
	}
	unstructured.RemoveNestedField(object, "metadata", "managedFields")
	redact.Remember(object)
	a.files = append(a.files, file{name: name, object: object})
}

func toObject(value any) (object map[string]any, err error) {
	content, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	// Unlike the standard decoder, this one keeps the digits of a 64-bit nonce.
	err = utiljson.Unmarshal(content, &object)
	return object, err
}

func (a *Archive) addText(name, text string, err error) {
	if err != nil {
		a.miss(name, err)
		return
	}
	a.files = append(a.files, file{name: name, text: text})
}

func (a *Archive) miss(name string, err error) {
	a.Gaps = append(a.Gaps, fmt.Sprintf("%s: %v", name, kube.Explain(err)))
}

// Write writes the masked files as a gzipped tar, all in one directory.
func (a *Archive) Write(to io.Writer) error {
	files := a.files
	if len(a.Gaps) > 0 {
		files = append([]file{{name: gapsFile, text: strings.Join(a.Gaps, "\n") + "\n"}}, files...)
	}
	zipped := gzip.NewWriter(to)
	packed := tar.NewWriter(zipped)
	for _, f := range files {
		content, err := f.masked()
		if err != nil {
			return err
		}
		header := &tar.Header{Name: path.Join(a.root, f.name), Mode: 0o600, Size: int64(len(content)), ModTime: time.Now().Truncate(time.Second)}
		if err := packed.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.WriteString(packed, content); err != nil {
			return err
		}
	}
	return errors.Join(packed.Close(), zipped.Close())
}

func (f file) masked() (string, error) {
	if f.object == nil {
		return redact.Text(f.text), nil
	}
	return yamltext.Marshal(redact.Object(f.object))
}
