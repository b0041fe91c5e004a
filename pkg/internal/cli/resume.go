package cli

import (
	"github.com/spf13/cobra"

	"kubectl-flink/pkg/internal/action"
)

func newResume(a *app) *cobra.Command {
	o := a.operation(&cobra.Command{
		Use:        "resume (NAME... | -l LABELS | --all)",
		SuggestFor: []string{"start", "unpause"},
		Short:      "Start a suspended job from its state",
		Long: `Start a suspended job from the state that it stopped with, and prove that it
runs.`,
		Example: `  kubectl flink resume ledger`,
	})
	o.cmd.RunE = func(_ *cobra.Command, args []string) error { return o.runEach(args, (*action.Engine).Resume) }
	return o.command(fleetFlags, rehearseFlag, proofFlags, stopFlags, ownerFlag, paceFlags, writeFlags)
}
