package sim

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The kinds of snapshot, as Flink's statistics name them.
const (
	periodic, manual, final = "CHECKPOINT", "SAVEPOINT", "SYNC_SAVEPOINT"

	retainOnCancellation, deleteOnCancellation, neverRetain = "RETAIN_ON_CANCELLATION", "DELETE_ON_CANCELLATION", "NO_EXTERNALIZED_CHECKPOINTS"
)

// snapshot is a checkpoint or savepoint of the job's one piece of state, a counter. It never changes.
type snapshot struct {
	id         int64
	kind, path string
	taken      time.Time
	count      int
	// serial orders the snapshots of all runs, and parent is the one before in this one's line.
	serial int
	parent *snapshot
	// disk is the pod whose own file system holds it, if it is not in shared storage.
	disk types.UID
}

func (s *snapshot) String() string {
	if s == nil {
		return "nothing"
	}
	return fmt.Sprintf("%s (count %d)", s.path, s.count)
}

// snapshot writes the job's state as it is now.
func (w *world) snapshot(j *job, kind, location string) *snapshot {
	j.checkpointID++
	s := &snapshot{id: j.checkpointID, kind: kind, path: location, taken: time.Now(), count: j.count, serial: w.next(), parent: j.latest}
	if host := first(w.pods, func(p *pod) bool { return p.jobManager.job(j.id) == j }); host != nil && host.keepsToItself(location) {
		s.disk = host.uid
	}
	w.files[location], j.latest = s, s
	w.witness.took(s, j)
	return s
}

func (w *world) discardFile(s *snapshot, why loss) {
	if w.exists(s) {
		w.witness.losing(s, why)
		delete(w.files, s.path)
	}
}

// keepsToItself reports whether a path lies on none of the pod's shared volumes.
func (p *pod) keepsToItself(location string) bool {
	file, local := strings.CutPrefix(location, "file:")
	spec := p.template.Spec
	return local && !slices.ContainsFunc(spec.Containers[0].VolumeMounts, func(mount corev1.VolumeMount) bool {
		volume := first(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		return strings.HasPrefix(path.Clean(file), mount.MountPath+"/") && volume.EmptyDir == nil
	})
}

// wipeDisk loses what a container has written to its own file system.
func (w *world) wipeDisk(p *pod) {
	for _, s := range w.files {
		if s.disk == p.uid {
			w.discardFile(s, byStop)
		}
	}
}

func (w *world) exists(s *snapshot) bool { return s != nil && w.files[s.path] == s }

// file takes the folder of a snapshot, or its _metadata.
func (w *world) file(location string) *snapshot {
	return w.files[strings.TrimRight(strings.TrimSuffix(location, "/_metadata"), "/")]
}

func (j *job) nextCheckpointPath() string {
	if j.Flat {
		return fmt.Sprintf("%s/chk-%d", j.CheckpointDir, j.checkpointID+1)
	}
	return fmt.Sprintf("%s/%s/chk-%d", j.CheckpointDir, j.id, j.checkpointID+1)
}

func (w *world) savepointPath(j *job, directory string) string {
	return fmt.Sprintf("%s/savepoint-%s-%012x", strings.TrimRight(directory, "/"), j.id[:6], w.random.Uint64()>>16)
}

func (w *world) newJobID() string {
	return fmt.Sprintf("%016x%016x", w.random.Uint64(), w.random.Uint64())
}

func notFound(location string) string {
	scheme, _, hasScheme := strings.Cut(location, ":")
	if !hasScheme {
		scheme = "file"
	}
	return "org.apache.flink.runtime.client.JobInitializationException: Could not start the JobMaster.\n" +
		"Caused by: java.io.FileNotFoundException: Cannot find checkpoint or savepoint file/directory '" + location + "' on file system '" + scheme + "'."
}

// split does without path.Dir, which would take the two slashes after a scheme for one.
func split(location string) (dir, name string) {
	dir, name = path.Split(location)
	return strings.TrimSuffix(dir, "/"), name
}
