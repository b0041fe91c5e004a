package sim

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubectl-flink/pkg/internal/kube"
)

const graphPrefix, pointerPrefix, counterKey = "jobGraph-", "checkpointID-", "counter"

// pointer is what a job's HA data says of its newest checkpoint. Only Flink can read it.
type pointer struct {
	Path string
	// Owned is false for the snapshot that the job was started from, which Flink never deletes.
	Owned bool
}

func isHAData(o *object) bool {
	return o.resource == configMaps && strings.HasSuffix(o.name, "-config-map")
}

func haName(cluster, part string) string { return cluster + "-" + part + "-config-map" }

// haData reads, and may first edit, one of a cluster's HA ConfigMaps.
func (w *world) haData(m *jobManager, part string, edit func(data map[string]string)) map[string]string {
	stored := w.get(configMaps, haName(m.cluster, part))
	if stored == nil {
		labels := map[string]string{kube.ClusterLabel: m.cluster, "type": native, "configmap-type": "high-availability"}
		stored = w.create(configMaps, named(haName(m.cluster, part), labels, tree{"data": tree{}}))
	}
	data := map[string]string{}
	maps.Copy(data, stored.data())
	if edit != nil {
		edit(data)
		content := tree{}
		for key, value := range data {
			content[key] = value
		}
		w.set(stored, "data", content)
	}
	return data
}

// pointTo makes a snapshot the one that the job recovers from.
func (w *world) pointTo(m *jobManager, j *job, s *snapshot, owned bool) {
	if !m.config.HA() {
		return
	}
	w.haData(m, j.id, func(data map[string]string) {
		clear(data)
		data[fmt.Sprintf("%s%019d", pointerPrefix, s.id)] = base64.StdEncoding.EncodeToString(encode(pointer{s.path, owned}))
		data[counterKey] = strconv.FormatInt(j.checkpointID+1, 10)
	})
}

// countSavepoint notes that a savepoint has used up an id. The HA data never points to it.
func (w *world) countSavepoint(m *jobManager, j *job) {
	if m.config.HA() {
		w.haData(m, j.id, func(data map[string]string) { data[counterKey] = strconv.FormatInt(j.checkpointID+1, 10) })
	}
}

func pointerIn(data map[string]string) pointer {
	for key, value := range data {
		if strings.HasPrefix(key, pointerPrefix) {
			return decode[pointer](must(base64.StdEncoding.DecodeString(value)))
		}
	}
	return pointer{}
}

// clearHAData is what Flink does for a job that has ended for good.
func (w *world) clearHAData(m *jobManager, j *job) {
	w.results[m.resultKey(j.id)] = true
	w.haData(m, "cluster", func(data map[string]string) { delete(data, graphPrefix+j.id) })
	if stored := w.get(configMaps, haName(m.cluster, j.id)); stored != nil {
		w.remove(stored, metav1.DeletePropagationBackground)
	}
}
