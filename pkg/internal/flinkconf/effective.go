package flinkconf

// Unwritten holds the settings that a job runs with and that its manifest does not show.
type Unwritten struct {
	// Defaults come from the operator, or from a session job's cluster. A manifest outranks them.
	Defaults Config `json:"defaults,omitempty"`
	// Program is what Flink reports for the job itself, which main() may have set. It outranks a manifest.
	Program Config `json:"program,omitempty"`
}
