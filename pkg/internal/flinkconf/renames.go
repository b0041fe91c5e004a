package flinkconf

import (
	"maps"
	"slices"
	"strings"
)

// Rename is a key that has a newer name.
type Rename struct {
	Old, New string
	// Since is the minor version of Flink 1 that brought the name. It is 0 where the key is read by whoever starts the cluster.
	Since int
}

// Renames lists the single keys that were renamed.
var Renames = []Rename{
	{"high-availability", "high-availability.type", 17},
	{"state.backend", "state.backend.type", 17},
	{"restart-strategy", "restart-strategy.type", 17},
	{"env.java.opts", "env.java.opts.all", 17},
	{"kubernetes.container.image", "kubernetes.container.image.ref", 0},
	{"kubernetes.jobmanager.cpu", "kubernetes.jobmanager.cpu.amount", 0},
	{"kubernetes.taskmanager.cpu", "kubernetes.taskmanager.cpu.amount", 0},
	{"kubernetes.pod-template-file", "kubernetes.pod-template-file.default", 0},
	{"execution.checkpointing.unaligned", "execution.checkpointing.unaligned.enabled", 17},
	{"pipeline.operator-chaining", "pipeline.operator-chaining.enabled", 18},
	{"execution.buffer-timeout", "execution.buffer-timeout.interval", 18},
	{"akka.client.timeout", "client.timeout", 11},
	{"taskmanager.state.local.root-dirs", "execution.checkpointing.local-backup.dirs", 20},
	{"execution.checkpointing.checkpoints-after-tasks-finish.enabled", "execution.checkpointing.checkpoints-after-tasks-finish", 20},
	{"state.checkpoints.dir", "execution.checkpointing.dir", 20},
	{"state.savepoints.dir", "execution.checkpointing.savepoint-dir", 20},
	{"state.checkpoint-storage", "execution.checkpointing.storage", 20},
	{"state.checkpoints.num-retained", "execution.checkpointing.num-retained", 20},
	{"state.checkpoints.create-subdir", "execution.checkpointing.create-subdir", 20},
	{"state.checkpoint.cleaner.parallel-mode", "execution.checkpointing.cleaner.parallel-mode", 20},
	{"state.backend.incremental", "execution.checkpointing.incremental", 20},
	{"state.backend.local-recovery", "execution.state-recovery.from-local", 20},
	{"state.storage.fs.memory-threshold", "execution.checkpointing.data-inline-threshold", 20},
	{"state.storage.fs.write-buffer-size", "execution.checkpointing.write-buffer-size", 20},
	{"execution.savepoint.path", "execution.state-recovery.path", 20},
	{"execution.savepoint-restore-mode", "execution.state-recovery.claim-mode", 20},
	{"execution.savepoint.ignore-unclaimed-state", "execution.state-recovery.ignore-unclaimed-state", 20},
	{"job.autoscaler.target.utilization", "job.autoscaler.utilization.target", 0},
}

// renamedFamilies lists the prefixes that were renamed with all their keys.
var renamedFamilies = [][2]string{
	{"akka.", "pekko."},
	{"dstl.dfs.", "state.changelog.dstl.dfs."},
	{"state.backend.changelog.", "state.changelog."},
	{"state.backend.latency-track.", "state.latency-track."},
	{OperatorPrefix + "job.autoscaler.", "job.autoscaler."},
}

// NewName returns the newest name of a key.
func NewName(key string) string {
	for _, rename := range Renames {
		if rename.Old == key {
			return rename.New
		}
	}
	for _, family := range renamedFamilies {
		if rest, ok := strings.CutPrefix(key, family[0]); ok {
			return NewName(family[1] + rest)
		}
	}
	return key
}

// Canonical returns a copy with every key under its newest name, so that equal configurations compare equal.
// Where a setting has both names the newer one wins, as it does in Flink.
func (c Config) Canonical() Config {
	canonical := make(Config, len(c))
	for _, key := range slices.Sorted(maps.Keys(c)) {
		name := NewName(key)
		if _, taken := canonical[name]; !taken || name == key {
			canonical[name] = c[key]
		}
	}
	return canonical
}
