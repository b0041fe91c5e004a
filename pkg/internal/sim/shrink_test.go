package sim

import (
	"slices"
	"strings"
	"testing"
)

// failure is a sequence, and the world in which it broke a rule.
type failure struct {
	sequence
	world *world
}

func (f failure) rule() rule { return f.world.violations[0].rule }

// shrink drops steps, words and traits for as long as the same rule breaks.
func (f failure) shrink(t *testing.T, ending func(*player)) failure {
	t.Helper()
	for shrunk := true; shrunk; {
		shrunk = false
		for skipped := 0; ; skipped++ {
			candidates := f.simpler()
			if skipped >= len(candidates) {
				break
			}
			if w := candidates[skipped].play(t, ending); len(w.violations) > 0 && w.violations[0].rule == f.rule() {
				f, shrunk = failure{candidates[skipped], w}, true
				skipped--
			}
		}
	}
	return f
}

// simpler lists the sequences that lack one thing, the larger things first.
func (s sequence) simpler() (all []sequence) {
	for i := range slices.Backward(s.steps) {
		all = append(all, sequence{s.seed, s.setup, without(s.steps, i)})
	}
	for i, each := range s.steps {
		for word := 1; word < len(each); word++ {
			if each.verb() != "pause" && (each.verb() != "restore" || !strings.HasPrefix(each[word], "--from=")) {
				steps := slices.Clone(s.steps)
				steps[i] = without(each, word)
				all = append(all, sequence{s.seed, s.setup, steps})
			}
		}
	}
	for i := range s.setup {
		all = append(all, sequence{s.seed, without(s.setup, i), s.steps})
	}
	return slices.DeleteFunc(all, func(simpler sequence) bool { return !simpler.isPossible() })
}

func without[S ~[]T, T any](items S, i int) S { return slices.Delete(slices.Clone(items), i, i+1) }
