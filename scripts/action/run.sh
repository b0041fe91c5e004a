#!/bin/bash
# usage: run.sh PLUGIN, with the action's inputs in COMMAND, MANIFESTS and ARGUMENTS.
set -euo pipefail

# add PREFIX TEXT: makes an argument of each line.
add() {
	local line
	while read -r line; do
		line=${line%$'\r'}
		[ -z "$line" ] || words+=("$1$line")
	done <<<"$2"
}

# GitHub does not enforce a required input, and without a command the plugin would print its help and succeed.
IFS=$' \t\r\n' read -rd '' -a words <<<"${COMMAND:-}" || true
if [ ${#words[@]} = 0 ]; then
	echo "::error::the input command is empty" >&2
	exit 2
fi
add --filename= "${MANIFESTS:-}"
add "" "${ARGUMENTS:-}"
# The plugin itself must get the runner's signal, to leave the job safe.
exec "$1" "${words[@]}"
