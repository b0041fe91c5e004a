package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// step is a command line, a mishap or a pause, in words. A word such as @after-5:kill sets a trap at one of a
// command's writes, and one such as @soak:kill sets it at a cue.
type step []string

func (s step) String() string { return strings.Join(s, " ") }

func (s step) verb() string { return s[0] }

func (s step) has(word string) bool { return slices.Contains(s[1:], word) }

// value is what follows the word that starts with this prefix, or "".
func (s step) value(prefix string) string {
	return strings.TrimPrefix(first(s[1:], func(word string) bool { return strings.HasPrefix(word, prefix) }), prefix)
}

func (s step) isCommand() bool {
	_, isMishap := mishaps[s.verb()]
	return !isMishap && s.verb() != "pause"
}

// trap has no spring yet. what is empty if the step sets none.
func (s step) trap() (unarmed trap, what string) {
	when, what, _ := strings.Cut(s.value("@"), ":")
	side, number, _ := strings.Cut(when, "-")
	if write, err := strconv.Atoi(number); err == nil {
		return trap{moment: moment{write, side == "after"}}, what
	}
	return trap{cue: when}, what
}

// sequence is all that it takes to play a run again, but for the order of goroutines.
type sequence struct {
	seed  uint64
	setup setup
	steps []step
}

func (s sequence) String() string {
	parts := []string{strings.Join(append([]string{fmt.Sprint(s.seed)}, s.setup...), " ")}
	for _, each := range s.steps {
		parts = append(parts, each.String())
	}
	return strings.Join(parts, "; ")
}

func (s sequence) isPossible() bool {
	hasHost := s.setup.has("session")
	return s.setup.isPossible() && (hasHost || !slices.ContainsFunc(s.steps, func(each step) bool { return each.verb() == "upgrade-cluster" }))
}

func parseSequence(text string) sequence {
	parts := strings.Split(text, ";")
	head := strings.Fields(parts[0])
	parsed := sequence{seed: must(strconv.ParseUint(head[0], 10, 64)), setup: head[1:]}
	for _, trait := range parsed.setup {
		if !slices.Contains(traits, trait) {
			panic("there is no trait " + trait)
		}
	}
	for _, part := range parts[1:] {
		parsed.steps = append(parsed.steps, strings.Fields(part))
	}
	return parsed
}
