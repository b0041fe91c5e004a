package flinkconf

import (
	"strings"
	"testing"
)

func TestMemoryMisfit(t *testing.T) {
	for settings, want := range map[string]string{
		"jobmanager process.size=512m":                                      "too little for Flink's memory model; the least that works is 704m",
		"jobmanager process.size=600m":                                      "",
		"jobmanager process.size=512m jvm-metaspace.size=64m":               "",
		"jobmanager process.size=1g heap.size=1g":                           "with jobmanager.memory.heap.size; the least that works is 1600m",
		"taskmanager process.size=981m":                                     "the least that works is 982m",
		"taskmanager process.size=982m":                                     "",
		"taskmanager process.size=800m managed.fraction=0":                  "",
		"taskmanager process.size=2g flink.size=4g":                         "with taskmanager.memory.flink.size; the least that works is 4544m",
		"taskmanager process.size=8g flink.size=4g":                         "the most that works is 5376m",
		"taskmanager process.size=2g managed.size=2g":                       "too little",
		"taskmanager process.size=2g managed.fraction=0.95":                 "no size fits",
		"taskmanager process.size=2g task.heap.size=512m managed.size=512m": "",
		"taskmanager process.size=2g flink.size=1g task.heap.size=1g":       "no size fits",
		"taskmanager process.size=1848m framework.heap.size=572m":           "the least that works is 1849m",
		"taskmanager process.size=8g jvm-overhead.min=2g":                   "no size fits Flink's memory model with taskmanager.memory.jvm-overhead.min",
		"taskmanager process.size=8g network.max=32m":                       "no size fits",
		"taskmanager process.size=512m managed.size=much":                   "",
		"taskmanager process.size=512m fraction=0.1":                        "",
		"taskmanager flink.size=1g":                                         "",
	} {
		words, config := strings.Fields(settings), Config{}
		for _, setting := range words[1:] {
			option, value, _ := strings.Cut(setting, "=")
			config[words[0]+".memory."+option] = value
		}
		if got := config.MemoryMisfit(words[0]); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}
