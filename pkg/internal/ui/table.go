package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
	"github.com/samber/lo"
)

const columnGap = "   "

// table is rows under a header, in kubectl's plain style. An empty cell shows a dash, so that awk can count.
type table struct {
	header []string
	rows   [][]string
	// optional names the columns that give way to a narrow window, the first first.
	optional []string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) drop(column string) {
	at := slices.Index(t.header, column)
	t.header = slices.Delete(t.header, at, at+1)
	for i := range t.rows {
		t.rows[i] = slices.Delete(t.rows[i], at, at+1)
	}
}

// table fits a table to the window. One without rows is nothing.
func (s *screen) table(t table) []string {
	if len(t.rows) == 0 {
		return nil
	}
	return t.lines(s.columns())
}

// lines lays the table out for a window. Zero columns is no limit.
func (t table) lines(columns int) []string {
	rows := [][]string{slices.Clone(t.header)}
	for _, row := range t.rows {
		rows = append(rows, lo.Map(row, func(cell string, _ int) string { return cmp.Or(oneLine(cell), "-") }))
	}
	for _, name := range t.optional {
		if at := slices.Index(rows[0], name); at >= 0 && columns > 0 && tableWidth(rows) > columns {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], at, at+1)
			}
		}
	}
	return layOut(rows)
}

func tableWidth(rows [][]string) int {
	total := len(columnGap) * (len(rows[0]) - 1)
	for column := range rows[0] {
		total += widest(lo.Map(rows, func(row []string, _ int) string { return row[column] }))
	}
	return total
}

func layOut(rows [][]string) []string {
	var text strings.Builder
	writer := tablewriter.NewTable(&text,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbols(tw.StyleNone),
			Settings: tw.Settings{Lines: tw.LinesNone, Separators: tw.SeparatorsNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: columnGap, Overwrite: true}),
		tablewriter.WithRowAlignment(tw.AlignLeft),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
	)
	// Neither can fail: the cells are strings, and the output is memory.
	_ = writer.Bulk(rows)
	_ = writer.Render()

	return lo.Map(slices.Collect(strings.Lines(text.String())), func(line string, _ int) string { return strings.TrimRight(line, " \n") })
}
