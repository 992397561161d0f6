# shellcheck shell=bash
# Starts a cluster that plain kubeadm makes from packages on m1 and w1, with a workload.
OLD=1.33.4
IMAGES=$MIRROR:5000/k8s
POLICY=/etc/kubernetes/audit/policy.yml
KEYS=/etc/kubernetes/audit/keys.yml

# Laid out as Kubernetes' own packages are.
build_package() {
  local root=$WORK/package units=$WORK/package/usr/lib/systemd/system
  mkdir -p "$root"/{DEBIAN,usr/bin} "$units/kubelet.service.d"
  cp "$LAB/conda/$OLD/bin/"kube{adm,let,ctl} "$root/usr/bin"
  printf '%s\n' 'Package: kubeadm' "Version: $OLD" 'Architecture: all' 'Maintainer: lab' 'Description: lab' >"$root/DEBIAN/control"
  printf '%s\n' '[Service]' ExecStart=/usr/bin/kubelet Restart=always RestartSec=2 '[Install]' WantedBy=multi-user.target >"$units/kubelet.service"
  cat >"$units/kubelet.service.d/10-kubeadm.conf" <<'E'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \
  --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
E
  dpkg-deb -Znone -b "$root" "$WORK/kubeadm.deb" >/dev/null
}

by_hand() { # NAME
  on "$1" 'cat >/tmp/kubeadm.deb && dpkg -i /tmp/kubeadm.deb && rm /tmp/kubeadm.deb' <"$WORK/kubeadm.deb" >/dev/null
  on "$1" bash -e <<E
sysctl -q net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
echo KUBELET_EXTRA_ARGS=--max-pods=77 >/etc/default/kubelet
mkdir -p /etc/cni/net.d /opt/cni/bin /etc/containerd/certs.d/$MIRROR:5000
cp /usr/lib/cni/{bridge,host-local,loopback} /opt/cni/bin
echo '[host."http://$MIRROR:5000"]' >/etc/containerd/certs.d/$MIRROR:5000/hosts.toml
containerd config default | sed -e 's/SystemdCgroup = false/SystemdCgroup = true/' -e 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' \
  -e 's|sandbox_image = .*|sandbox_image = "$IMAGES/pause:3.10"|' -e '0,/config_path = ""/s||config_path = "/etc/containerd/certs.d"|' >/etc/containerd/config.toml
systemctl -q enable containerd kubelet
systemctl restart containerd
E
}

boot m1 w1
build_package
each by_hand m1 w1
on m1 "mkdir -p ${POLICY%/*} && printf '%s\n' 'apiVersion: audit.k8s.io/v1' 'kind: Policy' 'rules: [{level: None}]' >$POLICY"
on m1 "cat >$KEYS" <<E
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: a, secret: $(head -c 32 /dev/urandom | base64)}]}}]}]
E
on m1 'cat >init.yml && kubeadm init --config init.yml >init.log 2>&1 || { tail init.log; false; }' <<E
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: handmade
kubernetesVersion: v$OLD
imageRepository: $IMAGES
networking: {podSubnet: 10.200.0.0/16, serviceSubnet: 10.100.0.0/20}
etcd: {local: {imageTag: 3.5.16-0}}
apiServer:
  extraArgs: [{name: audit-policy-file, value: $POLICY}, {name: audit-log-path, value: "-"},
    {name: encryption-provider-config, value: $KEYS}]
  extraVolumes: [{name: audit, hostPath: ${POLICY%/*}, mountPath: ${POLICY%/*}}]
$(lab_node_settings)
E
on w1 "$(retry 30 on m1 kubeadm token create --print-join-command) >join.log 2>&1"
"$LAB/built/helm/helm" template "$LAB_SOURCE/charts/labnet" --set podCidr=10.200.0.0/16 \
  --set-json 'flannel={"nodeSelector": {}}' | k -n kube-system apply -f - >/dev/null
k label node w1 disk=ssd >/dev/null
k taint node w1 slow=true:PreferNoSchedule >/dev/null
k create deployment web --image "$IMAGES/busybox:lab" -- sh -c 'trap exit TERM; httpd -h /etc; sleep 86400 & wait' >/dev/null
ready >/dev/null
retry 120 k rollout status deployment/web --timeout 10s >/dev/null
