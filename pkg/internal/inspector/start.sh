# shellcheck shell=bash
# Starts the inspector on a JobManager's class path. Flink's own config.sh would start two more JVMs to find it.
# The arguments are a scratch folder that holds the jar, Flink's conf folder, env.java.home, env.hadoop.conf.dir,
# and then the inspector's own.
scratch=$1 home=${FLINK_HOME:-/opt/flink}
# The log may be that of the container's next run by the time that it is read.
echo KUBECTL_FLINK_STARTS
echo KUBECTL_FLINK_STARTS 2>/dev/null >/dev/termination-log
export FLINK_CONF_DIR=${FLINK_CONF_DIR:-$2} FLINK_PLUGINS_DIR=${FLINK_PLUGINS_DIR:-$home/plugins}
export FLINK_LIB_DIR=${FLINK_LIB_DIR:-$home/lib} FLINK_OPT_DIR=${FLINK_OPT_DIR:-$home/opt} FLINK_BIN_DIR=$home/bin
# JVM options may name these two, which Flink's scripts would set.
export FLINK_LOG_DIR=${FLINK_LOG_DIR:-$scratch} FLINK_LOG_PREFIX=$scratch/log
java=${3:-${JAVA_HOME:-}}/bin/java
[ -x "$java" ] || java=java
export KUBECTL_FLINK_JAVA=$java

hadoop=${HADOOP_CONF_DIR:-$4}
for dir in ${HADOOP_HOME:+"$HADOOP_HOME/etc/hadoop" "$HADOOP_HOME/conf"}; do
	if [ -z "$hadoop" ] && [ -d "$dir" ]; then hadoop=$dir; fi
done
if [ -z "$hadoop${HADOOP_CLASSPATH:-}" ] && [ -d /etc/hadoop/conf ]; then hadoop=/etc/hadoop/conf; fi
if [ -n "$hadoop" ]; then export HADOOP_CONF_DIR=$hadoop; fi

path=$scratch/inspector.jar dist=
shopt -s globstar nullglob
for jar in "$FLINK_LIB_DIR"/**/*.jar; do
	if [[ ${jar##*/} == flink-dist* ]]; then dist+=:$jar; else path+=:$jar; fi
done
if [ -z "$dist" ]; then
	echo "the image has no Flink in $FLINK_LIB_DIR"
	exit 1
fi
path+=$dist${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}${hadoop:+:$hadoop}${YARN_CONF_DIR:+:$YARN_CONF_DIR}

# The JVM would obey these by itself. The inspector takes only their system properties.
export KUBECTL_FLINK_JAVA_OPTIONS="${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}"
unset JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS

# Java 8 has no modules, and is told to ignore what it does not know.
exec "$java" -XX:+IgnoreUnrecognizedVMOptions \
	--add-opens=java.base/{java.{lang{,.reflect},net,io,nio,text,time,util{,.concurrent{,.atomic,.locks}}},sun.nio.ch}=ALL-UNNAMED \
	--add-exports={java.base/sun.net.util,java.security.jgss/sun.security.krb5}=ALL-UNNAMED \
	-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:-PrintWarnings \
	-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -XX:MaxRAMPercentage=65 -Xms64m \
	-Dlog4j2.loggerContextFactory=org.apache.logging.log4j.simple.SimpleLoggerContextFactory \
	"-Djava.io.tmpdir=$scratch" "-Dhadoop.tmp.dir=$scratch" \
	-cp "$path" kubectlflink.Inspector "${@:5}"
