# The operator's admission webhook, as its Helm chart registers it. Unlike there, a namespace with
# the label lab/webhook=off is left out, so that one lab also shows an operator without a webhook.
apiVersion: v1
kind: Service
metadata: {name: flink-operator-webhook-service, namespace: flink-operator}
spec:
  selector: {app.kubernetes.io/name: flink-kubernetes-operator}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: flink-operator-flink-operator-webhook-configuration}
webhooks:
  - name: validationwebhook.flink.apache.org
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      caBundle: "@CERTIFICATE@"
      service: {name: flink-operator-webhook-service, namespace: flink-operator, path: /validate}
    namespaceSelector:
      matchExpressions: [{key: lab/webhook, operator: NotIn, values: ["off"]}]
    rules:
      - apiGroups: [flink.apache.org]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [flinkdeployments, flinksessionjobs, flinkstatesnapshots]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: flink-operator-flink-operator-webhook-configuration}
webhooks:
  - name: mutationwebhook.flink.apache.org
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      caBundle: "@CERTIFICATE@"
      service: {name: flink-operator-webhook-service, namespace: flink-operator, path: /mutate}
    namespaceSelector:
      matchExpressions: [{key: lab/webhook, operator: NotIn, values: ["off"]}]
    rules:
      - apiGroups: [flink.apache.org]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE] # up to 1.10: [CREATE]
        resources: [flinksessionjobs, flinkdeployments] # up to 1.10: [flinksessionjobs]
