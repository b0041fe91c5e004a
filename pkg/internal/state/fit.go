package state

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/inspector"
)

// Change is what a release does to an operator.
type Change string

// The changes.
const (
	Kept     Change = "kept"
	Added    Change = "new"
	Removed  Change = "dropped"
	Rescaled Change = "rescaled"
)

// Operator is one operator of a job, before and after a release. Its JSON is a contract with scripts.
type Operator struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	UID    string `json:"uid,omitempty"`
	Change Change `json:"change"`
	// StateBytes is the size of what it restores, or of what is dropped with it.
	StateBytes          int64 `json:"stateBytes"`
	Parallelism         int   `json:"parallelism,omitempty"`
	PreviousParallelism int   `json:"previousParallelism,omitempty"`
	MaxParallelism      int   `json:"maxParallelism,omitempty"`

	keyed       bool
	description string
}

// Restore is a job's graph, and the state that Flink is to load into it.
type Restore struct {
	Graph *inspector.Graph
	// Snapshot has no operators for a start without state.
	Snapshot inspector.Description
	// Former is the graph that wrote the snapshot, where it is known. Before Flink 2.0 only it has the names.
	Former *inspector.Graph
	// ViaSavepoint means that the snapshot stands in for a savepoint yet to be taken, which holds no records in flight.
	ViaSavepoint bool
	// FromHA means that the state comes from HA data, which Flink loads by other rules than a path.
	FromHA bool
	// Reactive means that the scheduler sets the parallelism, and Tuned that an autoscaler does.
	Reactive, Tuned bool
}

// Fit is how a restore would go.
type Fit struct {
	// Operators has those of the graph, in its order, and then the ones that are dropped.
	Operators []Operator
	// misfits say why an operator that stays cannot take its state.
	misfits []string
	restore Restore
}

// Compare applies the rules of Flink's Checkpoints.loadAndValidateCheckpoint and StateAssignmentOperation.
func Compare(r Restore) Fit {
	fit := Fit{restore: r}
	if r.Graph.Batch {
		r.Snapshot = inspector.Description{}
	}
	unclaimed := lo.KeyBy(r.Snapshot.Operators, func(saved inspector.Operator) string { return saved.ID })
	for _, vertex := range r.Graph.Vertices {
		chain := make([]inspector.Operator, len(vertex.Operators))
		for i, node := range vertex.Operators {
			chain[i] = cmp.Or(unclaimed[node.UIDHash], unclaimed[node.ID])
			delete(unclaimed, node.UIDHash)
			delete(unclaimed, node.ID)
		}
		fit.addChain(vertex, chain)
	}
	former := lo.KeyBy(r.Former.Nodes(), func(node inspector.Node) string { return node.ID })
	for _, saved := range r.Snapshot.Operators {
		if _, left := unclaimed[saved.ID]; left && (r.size(saved) > 0 || r.FromHA) {
			node := former[saved.ID]
			fit.Operators = append(fit.Operators, Operator{
				ID: saved.ID, Name: cmp.Or(node.Name, saved.Name), UID: cmp.Or(node.UID, saved.UID), Change: Removed, StateBytes: r.size(saved),
				PreviousParallelism: saved.Parallelism, keyed: saved.KeyedBytes > 0, description: node.Description,
			})
		}
	}
	return fit
}

func (r Restore) size(saved inspector.Operator) int64 {
	return saved.Bytes - lo.Ternary(r.ViaSavepoint, saved.InFlightBytes, 0)
}

// addChain takes, for each operator of a vertex, its saved state or the zero value.
func (f *Fit) addChain(vertex inspector.Vertex, chain []inspector.Operator) {
	r := f.restore
	operators := make([]Operator, len(chain))
	for i, saved := range chain {
		node := vertex.Operators[i]
		operators[i] = Operator{
			ID: node.ID, Name: node.Name, UID: node.UID, Change: changeOf(saved, vertex), StateBytes: r.size(saved),
			Parallelism: max(vertex.Parallelism, 0), PreviousParallelism: saved.Parallelism, MaxParallelism: cmp.Or(vertex.MaxParallelism, saved.MaxParallelism),
			keyed: saved.KeyedBytes > 0, description: node.Description,
		}
	}
	f.Operators = append(f.Operators, operators...)

	// The operator with the most state is the one that its owner cares about.
	order := lo.Range(len(chain))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(operators[b].StateBytes, operators[a].StateBytes) })
	holdsState := slices.ContainsFunc(operators, func(o Operator) bool { return o.StateBytes > 0 })
	finished := slices.ContainsFunc(chain, func(saved inspector.Operator) bool { return saved.Finished })
	for _, i := range order {
		saved, operator := chain[i], operators[i]
		restores := saved.ID != "" && (holdsState || !r.FromHA)
		var misfit string
		switch limit := vertex.MaxParallelism; {
		case restores && limit > 0 && limit != saved.MaxParallelism && (!r.Reactive || limit > saved.MaxParallelism):
			misfit = otherMaximum(operator, saved.MaxParallelism)
		case !r.Reactive && !r.Tuned && (limit > 0 || restores && holdsState) && vertex.Parallelism > operator.MaxParallelism:
			misfit = TooWide(operator.String(), vertex.Parallelism, operator.MaxParallelism)
		case finished && !saved.Finished:
			misfit = chainedToFinished(operator)
		default:
			continue
		}
		f.misfits = append(f.misfits, misfit)
		return
	}
}

func changeOf(saved inspector.Operator, vertex inspector.Vertex) Change {
	switch {
	case saved.ID == "":
		return Added
	case saved.Parallelism != vertex.Parallelism:
		return Rescaled
	}
	return Kept
}

// Dropped lists the operators that the snapshot has and the graph lacks, as far as that matters.
func (f Fit) Dropped() []Operator {
	return lo.Filter(f.Operators, func(o Operator, _ int) bool { return o.Change == Removed })
}

// IsWhole reports whether Flink would load all of the state.
func (f Fit) IsWhole() bool { return len(f.misfits)+len(f.Dropped()) == 0 }

// Anonymous lists the operators that get keyed state by their place in the graph alone.
func (f Fit) Anonymous() []Operator {
	return lo.Filter(f.Operators, func(o Operator, _ int) bool { return o.keyed && o.UID == "" && o.Change != Removed })
}
