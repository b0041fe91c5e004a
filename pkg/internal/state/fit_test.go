package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"kubectl-flink/pkg/internal/inspector"
	"kubectl-flink/pkg/internal/outcome"
)

func chain(parallelism, maximum int, uids ...string) inspector.Vertex {
	nodes := lo.Map(uids, func(uid string, _ int) inspector.Node {
		return inspector.Node{ID: "#" + uid, UID: uid, Name: strings.ToUpper(uid)}
	})
	return inspector.Vertex{Parallelism: parallelism, MaxParallelism: maximum, Operators: nodes}
}

func graphOf(vertices ...inspector.Vertex) *inspector.Graph {
	return &inspector.Graph{Vertices: vertices}
}

// pipeline is the restore of an unchanged job: a source, a map without state, and a keyed count.
func pipeline() Restore {
	graph := func() *inspector.Graph {
		return graphOf(chain(2, 0, "source"), chain(2, 0, "map"), chain(2, 0, "count"))
	}
	return Restore{Graph: graph(), Former: graph(), ViaSavepoint: true, Snapshot: inspector.Description{Operators: []inspector.Operator{
		{ID: "#source", Parallelism: 2, MaxParallelism: 128, Bytes: 100},
		{ID: "#map", Parallelism: 2, MaxParallelism: 128},
		{ID: "#count", Parallelism: 2, MaxParallelism: 128, Bytes: 2048, KeyedBytes: 2048},
	}}}
}

func TestCompare(t *testing.T) {
	const source, mapper, count = 0, 1, 2
	type edit = func(*Restore)
	put := func(at int, vertex inspector.Vertex) edit {
		return func(r *Restore) {
			r.Graph.Vertices[at] = vertex
			r.Graph.Vertices[at].Operators = slices.Clone(vertex.Operators)
		}
	}
	mayDrop := func(r *Restore) { r.Graph.DropsState = true }
	fromHA := func(r *Restore) { r.FromHA, r.ViaSavepoint = true, false }
	tuned := func(r *Restore) { r.Tuned = true }
	inFlight := func(r *Restore) {
		r.Snapshot.Operators[mapper].Bytes, r.Snapshot.Operators[mapper].InFlightBytes = 50, 50
	}
	finished := func(r *Restore) { r.Snapshot.Operators[source].Bytes, r.Snapshot.Operators[source].Finished = 0, true }
	former := func(name string) edit {
		return func(r *Restore) { r.Former.Vertices[count].Operators[0] = inspector.Node{ID: "#count", Name: name} }
	}
	renamed, noMap := put(count, chain(2, 0, "other")), put(mapper, chain(2, 0))
	for name, test := range map[string]struct {
		edits   []edit
		changes string
		code    outcome.Code
		says    string
	}{
		"unchanged":                      {nil, "kept kept kept", "", ""},
		"rescaled":                       {[]edit{put(count, chain(128, 0, "count"))}, "kept kept rescaled", "", ""},
		"a new operator":                 {[]edit{put(mapper, chain(2, 0, "map", "more"))}, "kept kept new kept", "", ""},
		"the maximum spelled out":        {[]edit{put(count, chain(2, 128, "count"))}, "kept kept kept", "", ""},
		"no state to lose":               {[]edit{noMap}, "kept kept", "", ""},
		"only records in flight":         {[]edit{noMap, inFlight}, "kept kept", "", ""},
		"a finished operator gone":       {[]edit{finished, put(source, chain(2, 0))}, "kept kept", "", ""},
		"wide, without state":            {[]edit{put(mapper, chain(200, 0, "map"))}, "kept rescaled kept", "", ""},
		"wide, under an autoscaler":      {[]edit{put(count, chain(200, 0, "count")), tuned}, "kept kept rescaled", "", ""},
		"a batch job":                    {[]edit{renamed, func(r *Restore) { r.Graph.Batch = true }}, "new new new", "", ""},
		"some state may be dropped":      {[]edit{put(source, chain(2, 0, "other")), mayDrop}, "new kept kept dropped", "", ""},
		"a stateless maximum in HA data": {[]edit{put(mapper, chain(2, 64, "map")), fromHA}, "kept kept kept", "", ""},
		"a uid hash":                     {[]edit{renamed, func(r *Restore) { r.Graph.Vertices[count].Operators[0].UIDHash = "#count" }}, "kept kept kept", "", ""},

		"a renamed uid":                {[]edit{renamed}, "kept kept new dropped", outcome.StateMismatch, `"COUNT" (uid count, 2.0 KiB); new in it: "OTHER" (uid other)`},
		"no name is known":             {[]edit{renamed, func(r *Restore) { r.Former = nil }}, "kept kept new dropped", outcome.StateMismatch, "#count (2.0 KiB)"},
		"no uid":                       {[]edit{renamed, former("Process")}, "kept kept new dropped", outcome.StateMismatch, `setUidHash("#count")`},
		"SQL":                          {[]edit{renamed, former("GroupAggregate[4]")}, "kept kept new dropped", outcome.StateMismatch, "changed SQL query"},
		"all keyed state":              {[]edit{renamed, mayDrop}, "kept kept new dropped", outcome.StateLoss, "--allow-state-loss"},
		"in flight, from a checkpoint": {[]edit{noMap, inFlight, func(r *Restore) { r.ViaSavepoint = false }}, "kept kept dropped", outcome.StateMismatch, `"MAP"`},
		"no state, but in HA data":     {[]edit{noMap, fromHA}, "kept kept dropped", outcome.StateMismatch, "upgradeMode savepoint"},
		"HA data drops nothing":        {[]edit{put(source, chain(2, 0, "other")), mayDrop, fromHA}, "new kept kept dropped", outcome.StateMismatch, "upgradeMode savepoint"},
		"another maximum":              {[]edit{put(count, chain(2, 64, "count"))}, "kept kept kept", outcome.StateMismatch, "set it to 128"},
		"another maximum, autoscaled":  {[]edit{put(count, chain(2, 64, "count")), tuned}, "kept kept kept", outcome.StateMismatch, "set it to 128"},
		"another maximum, no state":    {[]edit{put(mapper, chain(2, 64, "map"))}, "kept kept kept", outcome.StateMismatch, "set it to 128"},
		"above the state's maximum":    {[]edit{put(count, chain(129, 0, "count"))}, "kept kept rescaled", outcome.StateMismatch, "129, above its maximum parallelism of 128"},
		"above its own maximum":        {[]edit{put(mapper, chain(9, 8, "more"))}, "kept new kept", outcome.StateMismatch, "9, above its maximum parallelism of 8"},
		"chained to a finished one":    {[]edit{finished, put(source, chain(2, 0, "source", "more"))}, "kept new kept kept", outcome.StateMismatch, `"MORE"`},
	} {
		restore := pipeline()
		for _, change := range test.edits {
			change(&restore)
		}
		fit := Compare(restore)
		changes := strings.Join(lo.Map(fit.Operators, func(o Operator, _ int) string { return string(o.Change) }), " ")
		cause := lo.FromPtr(fit.Refusal(false)).Cause
		if changes != test.changes || cause.Code != test.code || !strings.Contains(cause.Message, test.says) {
			t.Errorf("%s: %s, %+v", name, changes, cause)
		}
		if consented := fit.Refusal(true); (consented != nil) != (test.code == outcome.StateMismatch) {
			t.Errorf("%s: with consent to a loss, %v", name, consented)
		}
	}
}

// Whatever a job looks like, it takes its own state; and what it cannot take is never passed over in silence.
func TestEveryByteIsRestoredOrNamed(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		restore := Restore{Graph: graphOf(), FromHA: random.IntN(2) == 0}
		var total int64
		for v := range 1 + random.IntN(4) {
			uids := lo.Times(1+random.IntN(3), func(i int) string { return fmt.Sprint(v, "-", i) })
			vertex := chain(1+random.IntN(64), 64*random.IntN(2), uids...)
			restore.Graph.Vertices = append(restore.Graph.Vertices, vertex)
			for _, node := range vertex.Operators {
				saved := inspector.Operator{ID: node.ID, Parallelism: vertex.Parallelism, MaxParallelism: 64, Bytes: random.Int64N(3)}
				restore.Snapshot.Operators, total = append(restore.Snapshot.Operators, saved), total+saved.Bytes
			}
		}
		if fit := Compare(restore); !fit.IsWhole() || fit.Refusal(false) != nil {
			t.Fatalf("seed %d: the job does not take its own state: %v", seed, fit.Refusal(false))
		}
		victim := restore.Snapshot.Operators[0]
		restore.Graph.Vertices[0].Operators[0].ID = "renamed"
		fit := Compare(restore)
		if refused := fit.Refusal(true) != nil; refused != (victim.Bytes > 0 || restore.FromHA) {
			t.Fatalf("seed %d: refused is %v for %+v", seed, refused, victim)
		}
		if listed := lo.SumBy(fit.Operators, func(o Operator) int64 { return o.StateBytes }); listed != total {
			t.Fatalf("seed %d: %d of %d bytes are listed", seed, listed, total)
		}
	}
}

func TestPlannerNumbersDoNotMakeAnOperatorAnother(t *testing.T) {
	const plan = "[4]:GroupAggregate(select=[k, COUNT(*)])\n+- [5]:Sink(table=[shown])"
	for description, want := range map[string]bool{"[7]:GroupAggregate(select=[k, COUNT(*)])": true, "[4]:GroupAggregate(select=[k, SUM(k)])": false} {
		if got := (Operator{description: description}).IsIn(plan); got != want {
			t.Errorf("%s: got %v", description, got)
		}
	}
}
