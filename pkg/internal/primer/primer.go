// Package primer is the former home of the job that warms a new cluster's JVMs.
package primer

import "kubectl-flink/pkg/internal/inspector"

// Class is the job's entry class.
const Class = inspector.PrimerClass
