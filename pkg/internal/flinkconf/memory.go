package flinkconf

import "strings"

// leastMemory holds, in bytes, what the parts of Flink's memory model add up to with their default sizes and fractions.
// Both have 256 MiB of metaspace and 192 MiB of overhead. A JobManager has 128 MiB off the heap. A TaskManager has
// 256 MiB for the framework and 64 MiB for the network, in the 60% that is not managed memory.
var leastMemory = map[string]int64{"jobmanager": (448 + 128) << 20, "taskmanager": (448 + 320*10/6) << 20}

// LeastMemory is the process size that a "jobmanager" or "taskmanager" must exceed. It is 0 where a setting changes
// one of the parts, which leaves the sum to Flink itself.
func (c Config) LeastMemory(process string) int64 {
	for key := range c {
		if strings.HasPrefix(key, process+".") && strings.Contains(key, "memory.") && key != process+".memory.process.size" {
			return 0
		}
	}
	return leastMemory[process]
}
