//go:build e2e

package e2e

import "kubectl-flink/pkg/internal/e2e/measure"

// measureChecks compares a whole check of a new image with the start of the same job, for three kinds of program.
func (b *bench) measureChecks(rounds int) measure.Table {
	o := b.orders()
	o.endInput()
	table := measure.Table{{"Job", "Flink's start", "`check`", "Ratio", "Target"}}
	for _, job := range []struct {
		title, name string
		files       []manifest
	}{
		{"The ledger", "checked", []manifest{b.namedLedger("checked")}},
		{"Orders, on Kafka and S3", "orders", []manifest{o.good}},
		{"The SQL job", "counts", b.query().files()},
	} {
		var start, check measure.Samples
		for range rounds {
			start.Add(b.run("flink", "deploy", "-f", b.file(job.files...), "--driver=direct", "--stable-for=0s", "--allow-state-loss").Seconds)
			b.run("flink", "wait", job.name, "--require-checkpoint", "--stable-for=3s")
			check.Add(b.run("flink", "check", job.name, "--image", job.files[len(job.files)-1].nextRelease().image()).Seconds)
			b.run("flink", "delete", job.name, "--yes", "--no-savepoint", "--purge")
		}
		table.Add(job.title, start.Text(1, "s"), check.Text(1, "s"), check.Ratio(start), "0.6")
	}
	return table
}
