package flinkconf

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// The two kinds of Flink process, as their settings begin.
const (
	JobManager  = "jobmanager"
	TaskManager = "taskmanager"
)

const (
	mebibyte = 1 << 20
	// leastHeap is what Flink recommends for a JobManager. Its model accepts any heap, with which the JVM may not.
	leastHeap = 128 * mebibyte
	// largestProcess bounds the search for a size that works, in MiB.
	largestProcess = 1 << 22
)

// SizesMemory reports whether Flink can work out a process's memory from the configuration alone.
func (c Config) SizesMemory(process string) bool {
	has := func(key string) bool { return c[process+"."+key] != "" }
	return has("memory.process.size") || has("memory.flink.size") || has("memory.heap.size") || has("heap.size") ||
		has("memory.task.heap.size") && has("memory.managed.size")
}

// ProcessSize is the setting for the memory of a whole process.
func ProcessSize(process string) string { return process + ".memory.process.size" }

// MemoryMisfit says why Flink's memory model would refuse a process's size, in words that follow that size. It is "" for one that fits.
func (c Config) MemoryMisfit(process string) string {
	m := memoryModel{config: c, process: process, read: map[string]bool{}}
	size, sized := parseFlinkSize(c[ProcessSize(process)])
	if !sized || m.judge(size, 1) == fitting || m.unreadable || c.hasLegacyMemory(process) {
		return ""
	}
	// A verdict only moves from too small, through fitting, to too large.
	first := func(from verdict) int64 {
		return int64(sort.Search(largestProcess, func(size int) bool { return m.judge(int64(size)*mebibyte, leastHeap) >= from }))
	}
	least, beyond := first(fitting), first(tooLarge)
	with := strings.Join(slices.Sorted(maps.Keys(m.read)), " and ")
	if with != "" {
		with = " with " + with
	}
	switch {
	case least == beyond:
		return "and no size fits Flink's memory model" + with
	case size < least*mebibyte:
		return fmt.Sprintf("too little for Flink's memory model%s; the least that works is %dm", with, least)
	}
	return fmt.Sprintf("more than Flink's memory model can share out%s; the most that works is %dm", with, beyond-1)
}

// hasLegacyMemory finds the settings from before Flink 1.10, which change the sums in ways that are left to Flink.
func (c Config) hasLegacyMemory(process string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c)), func(key string) bool {
		rest, ours := strings.CutPrefix(key, process+".")
		return ours && slices.Contains([]string{"heap.size", "heap.mb", "memory.size", "memory.fraction", "network.numberOfBuffers",
			"network.memory.min", "network.memory.max", "network.memory.fraction"}, rest)
	})
}

type verdict int

const (
	tooSmall verdict = iota
	fitting
	tooLarge
)

func within(size, least, most int64) verdict {
	switch {
	case size < least:
		return tooSmall
	case size > most:
		return tooLarge
	}
	return fitting
}

// memoryModel does the sums of Flink's ProcessMemoryUtils.
type memoryModel struct {
	config  Config
	process string
	// read holds the settings that the sums have met, and unreadable that one of them is no number.
	read       map[string]bool
	unreadable bool
}

func (m *memoryModel) text(option string) (text string, set bool) {
	key := m.process + ".memory." + option
	if text = strings.TrimSpace(m.config[key]); text != "" {
		m.read[key] = true
	}
	return text, text != ""
}

func (m *memoryModel) has(option string) bool { return m.config[m.process+".memory."+option] != "" }

func (m *memoryModel) size(option string, fallback int64) int64 {
	text, set := m.text(option)
	if !set {
		return fallback
	}
	size, ok := parseFlinkSize(text)
	m.unreadable = m.unreadable || !ok
	return size
}

// fraction has only the precision of Flink's, whose 0.4 is a little more: enough to tip a size that just fits.
func (m *memoryModel) fraction(option string, fallback float32) float64 {
	text, set := m.text(option + ".fraction")
	if !set {
		return float64(fallback)
	}
	fraction, err := strconv.ParseFloat(text, 32)
	m.unreadable = m.unreadable || err != nil || !(fraction >= 0 && fraction < 1)
	return fraction
}

func share(of int64, fraction float64, least, most int64) int64 {
	return min(max(int64(float64(of)*fraction), least), most)
}

func (m *memoryModel) judge(process, leastHeap int64) verdict {
	least, most := m.size("jvm-overhead.min", 192*mebibyte), m.size("jvm-overhead.max", 1024*mebibyte)
	if least > most {
		return tooLarge
	}
	room := process - m.size("jvm-metaspace.size", 256*mebibyte)
	flink := m.fixedFlinkSize()
	if flink == 0 {
		return m.judgeParts(room-share(process, m.fraction("jvm-overhead", 0.1), least, most), leastHeap)
	}
	if parts := m.judgeParts(flink, 1); parts != fitting {
		return parts
	}
	return within(room-flink, least, most)
}

// fixedFlinkSize is Flink's own share of the process where the settings fix that, and else 0.
func (m *memoryModel) fixedFlinkSize() int64 {
	switch {
	case m.has("flink.size"):
		return m.size("flink.size", 0)
	case m.process == JobManager && m.has("heap.size"):
		return m.size("heap.size", 0) + m.size("off-heap.size", 128*mebibyte)
	case m.process == TaskManager && m.has("task.heap.size") && m.has("managed.size"):
		rest, fraction := m.allButNetwork(0), m.fraction("network", 0.1)
		least, most := m.networkRange()
		return rest + share(rest, fraction/(1-fraction), least, most)
	}
	return 0
}

func (m *memoryModel) judgeParts(flink, leastHeap int64) verdict {
	switch {
	case m.process == TaskManager:
		least, most := m.networkRange()
		if least > most {
			return tooLarge
		}
		if !m.has("task.heap.size") {
			least, most = share(flink, m.fraction("network", 0.1), least, most), math.MaxInt64
		}
		return within(flink-m.allButNetwork(flink), least, most)
	case !m.has("heap.size"):
		return within(flink-m.size("off-heap.size", 128*mebibyte), leastHeap, math.MaxInt64)
	}
	return within(flink-m.size("heap.size", 0), m.size("off-heap.size", 0), m.size("off-heap.size", math.MaxInt64))
}

func (m *memoryModel) networkRange() (least, most int64) {
	return m.size("network.min", 64*mebibyte), m.size("network.max", math.MaxInt64)
}

func (m *memoryModel) allButNetwork(flink int64) int64 {
	managed := m.size("managed.size", 0)
	if !m.has("managed.size") {
		managed = int64(float64(flink) * m.fraction("managed", 0.4))
	}
	return managed + m.size("framework.heap.size", 128*mebibyte) + m.size("framework.off-heap.size", 128*mebibyte) +
		m.size("task.heap.size", 0) + m.size("task.off-heap.size", 0)
}
