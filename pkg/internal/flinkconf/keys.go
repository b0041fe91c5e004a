package flinkconf

// Key is one setting under all its names, the newest first.
type Key []string

// OperatorPrefix starts the keys that only the operator reads.
const OperatorPrefix = "kubernetes.operator."

// The settings that decide where state lives and how Flink is reached.
var (
	SavepointDir        = Key{"execution.checkpointing.savepoint-dir", "state.savepoints.dir"}
	CheckpointDir       = Key{"execution.checkpointing.dir", "state.checkpoints.dir"}
	CheckpointInterval  = Key{"execution.checkpointing.interval"}
	CheckpointRetention = Key{"execution.checkpointing.externalized-checkpoint-retention"}
	RestorePath         = Key{"execution.state-recovery.path", "execution.savepoint.path"}
	ClaimMode           = Key{"execution.state-recovery.claim-mode", "execution.savepoint-restore-mode"}
	HAType              = Key{"high-availability.type", "high-availability"}
	HAStorageDir        = Key{"high-availability.storageDir"}
	TaskSlots           = Key{"taskmanager.numberOfTaskSlots"}
)
