package cli

import (
	"context"

	"github.com/spf13/cobra"

	"kubectl-flink/pkg/internal/action"
	"kubectl-flink/pkg/internal/outcome"
	"kubectl-flink/pkg/internal/record"
	"kubectl-flink/pkg/internal/run"
	"kubectl-flink/pkg/internal/status"
)

func newHistory(a *app) *cobra.Command {
	var number int
	var checksStorage bool
	cmd := &cobra.Command{
		Use:        "history NAME",
		SuggestFor: []string{"revisions"},
		Short:      "List a job's revisions and savepoints",
		Long: `List a job's revisions, what changed in each, and its savepoints. They outlive
a delete of the job.

A short-lived pod looks for the savepoints, and those that are gone are marked.`,
		Example: `  kubectl flink history ledger

  # The manifest of one revision
  kubectl flink history ledger --revision 1`,
		Args:              oneName,
		ValidArgsFunction: a.completeJob,
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		reader, history, err := a.history(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		switch revision := history.Revision(number); {
		case number == 0:
			if checksStorage {
				a.markGone(cmd.Context(), history)
			}
			a.console.History(history, reader.Unrecorded(cmd.Context(), history.Ref))
		case revision == nil || revision.Manifest == nil:
			return outcome.Errored.Errorf(outcome.NotFound, "%s has no revision %d on record", history.Name, number).Then(history.Command("history"))
		default:
			a.console.Object(revision.Manifest.Object)
		}
		return nil
	}
	cmd.Flags().Var(atLeast(1, &number), "revision", "Print the manifest of this revision, with its credentials masked")
	_ = cmd.RegisterFlagCompletionFunc("revision", a.completeFromHistory(revisionOffers))
	cmd.Flags().BoolVar(&checksStorage, "check-storage", true, "Look for the savepoints in storage")
	a.addOutputFlag(cmd.Flags())
	return cmd
}

func (a *app) history(ctx context.Context, arg string) (status.Reader, *record.Record, error) {
	reader, ref, err := a.readerOf(arg)
	if err != nil {
		return reader, nil, err
	}
	history, err := reader.History(ctx, ref)
	return reader, history, err
}

// markGone only notes a storage that cannot be read, as for a user who may start no pod.
func (a *app) markGone(ctx context.Context, history *record.Record) {
	source, err := a.source(run.Silence)
	if err == nil {
		err = action.New(source, run.Silence, defaultOptions()).MarkGone(ctx, history)
	}
	if err != nil && !a.console.Structured() {
		a.console.Note("Some of these savepoints may be gone. The storage could not be inspected: " + err.Error())
	}
}
