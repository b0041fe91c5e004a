# shellcheck shell=bash
# Installs the programs that the lab is made of, once.

KUBERNETES_VERSION=1.34.3
ETCD_VERSION=v3.6.17

# cached TARGET KEY COMMAND...: runs COMMAND to build TARGET, unless a build with the same KEY has finished.
# The key is written last, so whatever an interruption leaves is thrown away by the next run.
cached() {
	local target=$1 key=$2
	shift 2
	if [ -e "$target" ] && [ "$(cat "$target.key" 2>/dev/null)" = "$key" ]; then return; fi
	echo "lab: building ${target#"$CACHE"/}" >&2
	rm -rf "$target.key" "$target"
	"$@"
	echo "$key" >"$target.key"
}

# fingerprint FILE...: a key that changes when any of the files does.
fingerprint() { cat "$@" | sha256sum | cut -d' ' -f1; }

# debian PROGRAM=PACKAGE...: installs the packages whose programs are missing.
debian() {
	local pair missing=()
	for pair in "$@"; do
		command -v "${pair%=*}" >/dev/null || missing+=("${pair#*=}")
	done
	if [ ${#missing[@]} = 0 ]; then return; fi
	echo "lab: installing ${missing[*]}" >&2
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# conda FOLDER ARGUMENT...: an environment of conda-forge packages.
conda() { cached "$1" "${*:2}" micromamba create -q -y -p "$1" -c conda-forge "${@:2}"; }

# maven POM FOLDER [OPTION...]: the jars that the POM depends on, from Maven Central.
maven() {
	debian mvn=maven
	mvn -q -B -f "$1" "${@:3}" dependency:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$2" -DmarkersDirectory="$CACHE/markers" >&2
}

# The packaged etcd builds lack watch progress requests, without which Flink's own watches fail.
build_etcd() (
	module=$(mktemp -d)
	trap 'rm -rf "$module"' EXIT
	cd "$module" || exit
	echo "module etcd" >go.mod
	go get -tool "go.etcd.io/etcd/server/v3@$ETCD_VERSION" 2>get.log || die "$(cat get.log)"
	go build -o "$CACHE/bin/etcd" go.etcd.io/etcd/server/v3
)

install_parts() {
	mkdir -p "$CACHE"/{bin,images,layers,jars}
	debian containerd=containerd crun=crun /usr/lib/cni/ptp=containernetworking-plugins nft=nftables \
		iptables=iptables conntrack=conntrack socat=socat ip=iproute2 pgrep=procps openssl=openssl \
		python3=python3 jlink=default-jdk-headless
	conda "$CACHE/k8s" "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION"
	conda "$CACHE/dns" coredns
	cached "$CACHE/bin/etcd" "$ETCD_VERSION" build_etcd
}
