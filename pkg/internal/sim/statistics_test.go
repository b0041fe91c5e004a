package sim

import (
	"net/http"
	"slices"
	"time"
)

// statisticsCache is how long Flink serves the same checkpoint statistics.
const statisticsCache = 3 * time.Second

func (j *job) hasCheckpointing() bool { return j.Interval > 0 && j.Flaw != mainThrows }

func (j *job) isTakingSavepoint() bool {
	return slices.ContainsFunc(j.triggers, func(t trigger) bool { return !t.done })
}

func (w *world) serveCheckpoints(j *job, path []string) *http.Response {
	switch {
	case len(path) > 0 && path[0] == "config" && j.hasCheckpointing():
		return success(tree{
			"mode": "exactly_once", "interval": j.Interval.Milliseconds(), "timeout": 600000, "min_pause": 0, "max_concurrent": 1,
			"externalization": tree{"enabled": j.Retention != neverRetain, "delete_on_cancellation": j.Retention != retainOnCancellation},
			"state_backend":   "HashMapStateBackend", "checkpoint_storage": "FileSystemCheckpointStorage",
		})
	case len(path) > 0, j.Flaw == mainThrows:
		return flinkError(http.StatusNotFound, "Checkpointing is not enabled for this job ("+j.id+").")
	case reached(j.statisticsGoodTill):
		j.statistics, j.statisticsGoodTill = encode(statisticsOf(j)), time.Now().Add(statisticsCache)
	}
	return answer(http.StatusOK, j.statistics)
}

func statisticsOf(j *job) tree {
	latest, history := tree{}, []tree{}
	if j.isTakingSavepoint() {
		history = append(history, tree{"status": "IN_PROGRESS", "is_savepoint": true})
	}
	if s := j.restored; s != nil {
		latest["restored"] = tree{"id": s.id, "restore_timestamp": millis(j.restoredAt), "is_savepoint": s.kind != periodic, "external_path": s.path}
	}
	for name, s := range map[string]*snapshot{"completed": j.checkpoint, "savepoint": j.savepoint} {
		if s != nil {
			latest[name] = tree{
				"id": s.id, "status": "COMPLETED", "is_savepoint": s.kind != periodic, "checkpoint_type": s.kind, "external_path": s.path,
				"trigger_timestamp": millis(s.taken), "latest_ack_timestamp": millis(s.taken), "state_size": 8,
				"discarded": s.kind == periodic && j.owned != s,
			}
		}
	}
	return tree{"counts": tree{"completed": j.completed, "restored": j.restores}, "latest": latest, "history": history}
}
