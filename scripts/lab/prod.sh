# shellcheck shell=bash
# Builds lab.local/flink:prod and :prod-b: the lab's Flink with what a job in production has besides.

PROD_FLINK=1.20.0 PROD_IMAGE=$CACHE/images/flink-prod.tar

prod_image() {
	flink_image "$PROD_FLINK"
	cached "$CACHE/prod-jars" "$(fingerprint "$HERE/prod/pom.xml")" maven "$HERE/prod/pom.xml" "$CACHE/prod-jars"
	cached "$PROD_IMAGE" "$(fingerprint "$CACHE/images/flink-$PROD_FLINK.tar.key" "$HERE/prod.sh" "$HERE"/prod/*)" build_prod
}

# job_jar FILE MAIN_CLASS CLASS_PATH [LIBRARY...]: compiles a job from prod/, and bundles the libraries with it.
job_jar() (
	classes=$(mktemp -d)
	trap 'rm -rf "$classes"' EXIT
	cd "$classes" || exit
	for library in "${@:4}"; do jar --extract --file "$library"; done
	rm -rf META-INF/versions module-info.class
	javac --release 11 -nowarn -proc:none -cp "$3:." -d . "$HERE/prod/$2.java"
	jar --create --no-compress --file "$1" --main-class "$2" .
)

build_prod() {
	local root=$CACHE/layers/flink-prod training=$CACHE/layers/training-prod
	local home=$root/opt/flink
	rm -rf "$root" "$training"
	cp -a "$CACHE/layers/flink-$PROD_FLINK" "$root"
	mkdir -p "$home"/{opt,usrlib} "$training"
	cp "$CACHE/flink-$PROD_FLINK"/pyflink/lib/flink-table*.jar "$home/lib/"
	cp "$CACHE"/prod-jars/flink-s3-fs-*.jar "$home/opt/"
	cp "$HERE/prod/counts.sql" "$home/examples/"
	mv "$root/docker-entrypoint.sh" "$root/lab-entrypoint.sh"
	install "$HERE/prod/entrypoint.sh" "$root/docker-entrypoint.sh"

	job_jar "$home/usrlib/orders.jar" Orders "$home/lib/*" "$CACHE"/prod-jars/{flink-connector-kafka,kafka-clients,jackson,guava,failureaccess}-*.jar
	job_jar "$home/examples/heavy.jar" Heavy "$home/lib/*"
	job_jar "$home/examples/sql-runner.jar" SqlRunner "$home/lib/*"

	# The class-data archives only fit the class path that made them, and lib/ has grown.
	rm "$root"/opt/quick-java/*.jsa
	javac --release 11 -nowarn -proc:none -cp "$home/lib/*" -d "$training/classes" "$HERE"/image/*.java
	jar --create --file "$training/training.jar" -C "$training/classes" .
	unshare --net --mount --uts --pid --mount-proc --kill-child bash "$HERE/image/train.sh" "$BASE" "$root" "$training"

	chown -R 9999:9999 "$home"
	"$HERE/mkimage.py" "$PROD_IMAGE" lab.local/flink:prod,lab.local/flink:prod-b '{
		"Entrypoint": ["/docker-entrypoint.sh"], "WorkingDir": "/opt/flink", "User": "9999:9999",
		"Env": ["PATH=/opt/flink/bin:/opt/java/bin:/usr/bin", "JAVA_HOME=/opt/quick-java", "FLINK_HOME=/opt/flink",
			"AWS_EC2_METADATA_DISABLED=true"]}' "$BASE" "$root"
}
