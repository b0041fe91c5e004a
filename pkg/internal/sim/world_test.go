package sim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	namespace = "sim"
	// The controllers take a step every tick, and less often while no command is there to notice.
	tick     = 100 * time.Millisecond
	idleTick = time.Second
)

// state is all that outlasts a command. A scenario's is made once, and copied for each run.
type state struct {
	store
	pods     []*pod
	operator operatorModel
	// files holds the checkpoints and savepoints by path, and results the keys of the job result stores.
	files   map[string]*snapshot
	results map[string]bool
	// podsForbidden keeps commands from creating pods, so that they cannot look into storage.
	podsForbidden bool
	ledger        ledger
	serial        int
	now           time.Time
}

func (s *state) clone() state {
	c := *s
	c.objects, c.changes, c.oldest = slices.Clone(s.objects), nil, s.version
	c.pods = cloneEach(s.pods, (*pod).clone)
	c.operator.resources = cloneEach(s.operator.resources, (*managed).clone)
	c.files, c.results = maps.Clone(s.files), maps.Clone(s.results)
	return c
}

func cloneEach[T any](items []T, clone func(T) T) []T {
	clones := make([]T, len(items))
	for i, item := range items {
		clones[i] = clone(item)
	}
	return clones
}

// world is one run. Its lock guards everything in it, and is never held while time passes.
type world struct {
	sync.Mutex
	state
	random  *rand.Rand
	watches []*watch
	// commands counts those that run now, and leaseHolders says which one last wrote each Lease.
	commands     int
	leaseHolders map[string]*process
	downUntil    time.Time
	ended        bool
	routines     sync.WaitGroup
	defects      defects
	witness      witness
	// stride replaces the tick during a long pause.
	stride    time.Duration
	pauseEnds time.Time
	// workedAt is when a job last processed a record, and workedFlaw what was wrong with it. exhausted means that it was the last record.
	workedAt   time.Time
	workedFlaw string
	exhausted  bool
	// createdSuspended is set once a custom resource has begun its life suspended.
	createdSuspended bool
	// inspections counts the inspector's pods.
	inspections int

	began      time.Time
	trace      []string
	violations []violation
}

// defects make the world betray the plugin, to show that the checks notice.
type defects struct {
	gateIgnored, restorePathIgnored, terminatingPodsHidden, retentionIgnored bool
}

func emptyState(release release) *state {
	s := &state{files: map[string]*snapshot{}, results: map[string]bool{}, operator: operatorModel{release: release}, now: time.Now()}
	s.version = 1
	return s
}

// newWorld must be called in a synctest bubble.
func newWorld(from *state, seed uint64) *world {
	time.Sleep(time.Until(from.now))
	w := &world{state: from.clone(), random: rand.New(rand.NewPCG(seed, 0)), leaseHolders: map[string]*process{}, began: time.Now()}
	w.witness = accountant{world: w}
	w.routines.Go(func() {
		w.Lock()
		defer w.Unlock()
		for w.nap(); !w.ended; w.nap() {
			w.collectGarbage()
			w.runDeployments()
			w.runKubelet()
			w.runOperator()
		}
	})
	return w
}

// nap lets go of the lock for one tick.
func (w *world) nap() {
	span := tick
	if w.commands == 0 {
		span = max(idleTick, min(w.stride, time.Until(w.pauseEnds)))
	}
	w.Unlock()
	time.Sleep(span)
	w.Lock()
}

// end stops the world, and returns what it has come to.
func (w *world) end() *state {
	w.do(func() { w.ended, w.now = true, time.Now() })
	w.routines.Wait()
	return &w.state
}

func (w *world) do(act func()) {
	w.Lock()
	defer w.Unlock()
	act()
}

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.random.Int64N(int64(most-least)))
}

func (w *world) after(least, most time.Duration) time.Time {
	return time.Now().Add(w.between(least, most))
}

func (w *world) next() int {
	w.serial++
	return w.serial
}

func (w *world) log(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf("%7.2fs ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
}

func reached(moment time.Time) bool { return !time.Now().Before(moment) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// first is the first item that matches, or the zero value.
func first[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return found
}

// tree is a JSON object.
type tree = map[string]any
