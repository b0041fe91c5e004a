#!/bin/bash
# usage: inspector.sh build | check
# Writes the inspector's committed jar, or checks that it matches the source. See docs/inspector.md.
set -euo pipefail
cd "$(dirname "$0")/../pkg/internal/inspector"

JDK=17
# The oldest Flink that the jar serves. INSPECTOR_FLINK compiles against another, to check that its calls exist there.
FLINK=${INSPECTOR_FLINK:-1.18.1}
TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/kubectl-flink-tools

die() { echo "inspector.sh: $*" >&2 && exit 1; }

# find_tools: puts Maven and the right JDK on PATH. Another feature release of javac writes other code.
find_tools() {
	local home=$TOOLS/openjdk=$JDK
	if [[ $(javac -version 2>&1) == *"javac $JDK."* ]] && hash mvn jar javap 2>/dev/null; then return; fi
	if [ ! -f "$home/installed" ]; then
		hash micromamba 2>/dev/null || die "needs JDK $JDK and Maven on PATH, or micromamba to install them"
		echo "installing JDK $JDK and Maven" >&2
		rm -rf "$home"
		micromamba create -q -y -p "$home" -c conda-forge "openjdk=$JDK" maven >&2
		touch "$home/installed"
	fi
	export JAVA_HOME=$home/lib/jvm PATH=$home/lib/jvm/bin:$home/bin:$PATH
}

# compile FOLDER
compile() {
	local jars
	jars=$TOOLS/flink-$FLINK-$(cksum <java/pom.xml | cut -d' ' -f1)
	if [ ! -f "$jars/installed" ]; then
		mvn -q -B -f java/pom.xml "-Dflink.version=$FLINK" dependency:copy-dependencies \
			"-DoutputDirectory=$jars" "-DmarkersDirectory=$work/markers" >&2
		touch "$jars/installed"
	fi
	javac --release 8 -encoding UTF-8 -proc:none -g:source,lines -Xlint:all -Werror -cp "$jars/*" -d "$1" java/kubectlflink/*.java
	cp -r java/META-INF "$1/"
}

# files FOLDER: its files, in an order that depends on nothing else.
files() { (cd "$1" && find . -type f | cut -c3- | LC_ALL=C sort); }

# code FOLDER: its files as text, without the positions in the constant pool, which a patch release of javac may change.
code() (
	files "$1"
	cd "$1"
	cat META-INF/services/*
	files . | grep '\.class$' | xargs javap -p -c -constants | sed -E 's/#[0-9]+(, +[0-9]+)? *//'
)

case ${1:-} in
build | check) ;;
*) die "usage: inspector.sh build | check" ;;
esac
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
find_tools
compile "$work/source"

jar=$PWD/inspector.jar
if [ "$1" = build ]; then
	(cd "$work/source" && files . | xargs jar --create --no-manifest --date 2020-01-01T00:00:00Z --file "$work/new.jar")
	cp "$work/new.jar" "$jar"
else
	mkdir "$work/committed"
	(cd "$work/committed" && jar --extract --file "$jar")
	code "$work/committed" >"$work/committed.txt"
	code "$work/source" >"$work/source.txt"
	diff -u "$work/committed.txt" "$work/source.txt" >&2 || die "inspector.jar does not match its source: run scripts/inspector.sh build"
fi
