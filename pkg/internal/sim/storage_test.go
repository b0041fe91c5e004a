package sim

import (
	"fmt"
	"path"
	"strings"
	"time"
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
}

func (s *snapshot) String() string { return fmt.Sprintf("%s (count %d)", s.path, s.count) }

// snapshot writes the job's state as it is now.
func (w *world) snapshot(j *job, kind, location string) *snapshot {
	j.checkpointID++
	s := &snapshot{id: j.checkpointID, kind: kind, path: location, taken: time.Now(), count: j.count}
	w.files[location] = s
	return s
}

func (w *world) discardFile(s *snapshot) { delete(w.files, s.path) }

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
