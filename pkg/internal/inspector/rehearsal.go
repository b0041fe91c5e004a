package inspector

import "github.com/samber/lo"

// Release is what a rehearsal tries, beyond the configuration that the inspector's pod has.
type Release struct {
	// Roles names the processes whose sizes and JVM options are tried: jobmanager, taskmanager.
	Roles []string `json:"roles,omitempty"`
	// HAType is kept out of that configuration, so that nothing in the pod could join the job's cluster.
	HAType string `json:"haType,omitempty"`
	// Program is nil for a session cluster.
	Program *Program `json:"program,omitempty"`
}

// Program is a job's code.
type Program struct {
	Jar        string   `json:"jar,omitempty"`
	EntryClass string   `json:"entryClass,omitempty"`
	Args       []string `json:"args,omitempty"`
	// Upload is set in place of Jar for one that the plugin sends.
	Upload *Upload `json:"upload,omitempty"`
	// Submitted means that it is sent to a session cluster, and so has no usrlib.
	Submitted bool `json:"submitted,omitempty"`
	// Run has main() build the job's graph. Otherwise its class is only loaded.
	Run bool `json:"run,omitempty"`
}

// Upload is a jar that will be posted to a port of the pod.
type Upload struct {
	Port int `json:"port"`
	// Digest is its SHA-256, in Base64.
	Digest string `json:"digest"`
}

// Rehearsal is what came of a release.
type Rehearsal struct {
	// Graph is nil unless main() has built one.
	Graph  *Graph  `json:"graph,omitempty"`
	Faults []Fault `json:"faults,omitempty"`
}

// Part is what a rehearsal was at when it met a fault.
type Part string

// The parts.
const (
	EntryPoint Part = "entrypoint"
	Setup      Part = "setup"
	Memory     Part = "memory"
	JVM        Part = "jvm"
	Fetch      Part = "jar"
	Load       Part = "class"
	Factory    Part = "factory"
	Main       Part = "main"
)

// Fault is one thing that went wrong.
type Fault struct {
	Part    Part   `json:"part"`
	Message string `json:"message"`
	// Unclear means that the rehearsal itself may be to blame, and IO that a file or a connection was among the causes.
	Unclear bool `json:"unclear,omitempty"`
	IO      bool `json:"io,omitempty"`
}

// Graph is the first job that main() would have submitted.
type Graph struct {
	// Vertices go from the sources to the sinks.
	Vertices    []Vertex `json:"vertices,omitempty"`
	Batch       bool     `json:"batch,omitempty"`
	Checkpoints bool     `json:"checkpoints,omitempty"`
	// DropsState is allowNonRestoredState, wherever it was set.
	DropsState bool `json:"dropsState,omitempty"`
}

// Vertex is a chain of operators.
type Vertex struct {
	Parallelism int `json:"parallelism"`
	// MaxParallelism is 0 where the job leaves it to Flink.
	MaxParallelism int    `json:"maxParallelism,omitempty"`
	SlotGroup      string `json:"slotGroup"`
	Operators      []Node `json:"operators"`
}

// Node is an operator in a graph.
type Node struct {
	// ID is the hash of its uid or, without one, of its place in the graph. It also takes the state of UIDHash.
	ID      string `json:"id"`
	UIDHash string `json:"uidHash,omitempty"`
	UID     string `json:"uid,omitempty"`
	Name    string `json:"name"`
	// Description is given only where there is no uid.
	Description string `json:"description,omitempty"`
}

// Nodes lists the operators of all vertices. A nil graph has none.
func (g *Graph) Nodes() []Node {
	return lo.FlatMap(lo.FromPtr(g).Vertices, func(v Vertex, _ int) []Node { return v.Operators })
}

// Slots is how many a streaming job needs: for each slot sharing group, as many as its widest vertex.
func (g *Graph) Slots() (slots, groups int) {
	widest := map[string]int{}
	for _, vertex := range g.Vertices {
		widest[vertex.SlotGroup] = max(widest[vertex.SlotGroup], vertex.Parallelism)
	}
	return lo.Sum(lo.Values(widest)), len(widest)
}
