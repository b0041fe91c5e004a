#!/bin/bash
# Enables the plugins in ENABLE_BUILT_IN_PLUGINS as the official Flink image does, and goes on to the lab's own entrypoint.
set -e
for plugin in ${ENABLE_BUILT_IN_PLUGINS//;/ }; do
	if [ ! -e "$FLINK_HOME/opt/$plugin" ]; then
		echo "Plugin $plugin does not exist. Exiting."
		exit 1
	fi
	mkdir -p "$FLINK_HOME/plugins/${plugin%.jar}"
	ln -fs "$FLINK_HOME/opt/$plugin" "$FLINK_HOME/plugins/${plugin%.jar}"
done
exec /lab-entrypoint.sh "$@"
