apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: labnet
spec:
  selector:
    matchLabels: {app: labnet}
  template:
    metadata:
      labels: {app: labnet}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 0
      nodeSelector: {{ .Values.flannel.nodeSelector | toJson }}
      tolerations: [{operator: Exists}]
      volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]
      containers:
        - name: agent
          image: 10.77.0.1:5000/k8s/busybox:lab
          securityContext: {capabilities: {add: [NET_ADMIN]}}
          volumeMounts: [{name: cni, mountPath: /cni}]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            - {name: PODS, value: {{ .Values.podCidr | trimSuffix ".0.0/16" | quote }}}
          # The last number of a host's address picks its share of the pod range.
          command:
            - sh
            - -ec
            - |
              for host in $(seq 11 29); do
                [ $host = ${NODE##*.} ] || ip route replace $PODS.$host.0/24 via ${NODE%.*}.$host
              done
              echo '{"cniVersion": "0.4.0", "name": "labnet", "plugins": [{"type": "bridge", "bridge": "labnet0",
                "isDefaultGateway": true, "hairpinMode": true, "ipMasq": true,
                "ipam": {"type": "host-local", "subnet": "'$PODS.${NODE##*.}'.0/24"}}]}' >/cni/10-labnet.conflist
              exec sleep 86400
