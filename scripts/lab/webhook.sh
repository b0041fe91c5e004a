# shellcheck shell=bash
# Registers the operator's admission webhook, which is a second container in the operator's pod.

# has_webhook JARS: whether that release has the webhook's jar, and it is wanted.
has_webhook() { [ "${LAB_WEBHOOK:-on}" != off ] && compgen -G "$1/flink-kubernetes-webhook-*.jar" >/dev/null; }

# webhook_certificate: a self-signed certificate in the Secret that cert-manager would fill.
webhook_certificate() (
	cd "$RUN" || exit
	openssl req -x509 -newkey rsa:2048 -nodes -days 30 -keyout webhook.key -out webhook.crt -subj /CN=webhook \
		-addext subjectAltName=DNS:flink-operator-webhook-service.flink-operator.svc 2>/dev/null
	openssl pkcs12 -export -inkey webhook.key -in webhook.crt -passout pass:lab -out keystore.p12
	kubectl create secret generic webhook-server-cert --namespace=flink-operator --from-file=keystore.p12 \
		--dry-run=client -o yaml | kubectl apply -f - >/dev/null
)

remove_webhook() { kubectl delete --ignore-not-found -f "$HERE/webhook.yaml" >/dev/null; }

# register_webhook VERSION: returns once the webhook refuses a bad manifest.
register_webhook() {
	local edits=(-e "s|@CERTIFICATE@|$(base64 -w0 "$RUN/webhook.crt")|") answer
	if printf '%s\n' "$1" 1.10.99 | sort --version-sort --check=quiet; then edits+=(-e 's/\[.*# up to 1.10: //'); fi
	sed "${edits[@]}" "$HERE/webhook.yaml" | kubectl apply -f - >/dev/null
	for _ in $(seq 120); do
		answer=$(sed 's/memory: 1024m/memory: lots/' "$HERE/ledger.yaml" | kubectl create --dry-run=server -f - 2>&1) || true
		if [[ $answer = *"denied the request"* ]]; then return; fi
		sleep 0.5
	done
	die "the webhook does not refuse a bad manifest: $answer"
}
