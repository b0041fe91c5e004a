package record

import (
	"strings"
	"testing"
)

const keys = "Secret/keys"

// withVersions has a revision for each digest of the Secret that its manifests use; "-" is none on record.
func withVersions(digests string) *Record {
	r := New(ledger)
	for digest := range strings.FieldsSeq(digests) {
		revision := r.AddRevision(revisionWith("kubernetes.secrets", "keys:/keys"))
		if digest != "-" {
			revision.Inputs = Inputs{keys: digest}
		}
	}
	return r
}

func TestTheVersionThatIsOverwrittenGoesToTheRevisionsThatHadIt(t *testing.T) {
	for name, tc := range map[string]struct {
		before, live, next, after string
		written, pending          string
	}{
		"as on record":                   {before: "a b", live: "b", next: "c", after: "a b"},
		"never on record":                {before: "a - -", live: "x", next: "c", after: "a x x"},
		"changed by others":              {before: "a b b", live: "x", next: "c", after: "a x x"},
		"the files only undo that":       {before: "a b", live: "x", next: "b", after: "a b"},
		"left by a command that died":    {before: "a b", live: "x", written: "x", next: "c", after: "a b"},
		"left by an operation under way": {before: "a b", live: "x", pending: "x", next: "c", after: "a b"},
	} {
		r := withVersions(tc.before)
		r.Written.Add(keys, tc.written)
		r.Operation = &Operation{Inputs: Inputs{keys: tc.pending}}
		r.Replacing(keys, tc.live, tc.next)
		var got []string
		for _, revision := range r.Revisions {
			got = append(got, revision.Inputs[keys])
		}
		if strings.Join(got, " ") != tc.after || r.ChangedByOthers(keys, tc.next) {
			t.Errorf("%s: the revisions have %v, and written is %v", name, got, r.Written)
		}
	}
}

func TestCopiesAreNeededOnlyByManifestsThatUseThem(t *testing.T) {
	r := withVersions("a b")
	r.AddRevision(revisionWith("other", "")).Inputs = Inputs{keys: "inherited"}
	r.Operation = &Operation{Inputs: Inputs{keys: "coming"}}
	r.Written.Add(keys, "written")
	for digest, want := range map[string]bool{"a": true, "b": true, "coming": true, "written": true, "inherited": false, "gone": false} {
		if r.Needs(keys, digest) != want {
			t.Errorf("%s is needed: %t", digest, !want)
		}
	}
}
