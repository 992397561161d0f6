# shellcheck shell=bash
# Gives a prepared machine the cluster's authorities and settings, and certificates of its own. Nothing starts yet:
# an API server with these keys and no data would have the nodes stop every pod.
is_member && exit 0
if [[ -f $UNFINISHED ]]; then
  stop_pods
  empty /etc/kubernetes/{manifests,pki} /etc/kubernetes /var/lib/kubelet
fi
touch "$UNFINISHED"
note ran kubeadm
sync "$STATE"

mkdir -p "$PKI/etcd"
while read -r mode contents path; do
  base64 -d <<<"${contents#:}" >"$TMP/file"
  case ${path#"$PKI"/} in
    ca.crt | ca.key | sa.key | sa.pub | front-proxy-ca.crt | front-proxy-ca.key | etcd/ca.crt | etcd/ca.key)
      replace "$TMP/file" "$path" "$mode"
      ;;
    apiserver.* | apiserver-*-client.* | front-proxy-client.* | etcd/server.* | etcd/peer.* | etcd/healthcheck-client.*) ;;
    /etc/kubernetes/manifests/*) ! noted shipped "$path" || put_file "$path" "$TMP/file" "$mode" ;;
    # The config's version of a file may never have been in effect. Only one that the user put here stays.
    *) if [[ ! -e $path ]] || noted shipped "$path" || is_claimed "$path"; then put_file "$path" "$TMP/file" "$mode"; fi ;;
  esac
done <<<"$FILES"
for authority in ca front-proxy-ca etcd/ca; do
  [[ -f $PKI/$authority.key ]] || die "the backup lacks $PKI/$authority.key, so no certificate can be issued"
done

cp "$RESTORING/kubeadm.yml" "$TMP/running.yml"
logged kubeadm init phase certs all --config "$TMP/running.yml"
logged kubeadm init phase kubeconfig all --config "$TMP/running.yml"

# The kubelet renews a certificate only if that is a file of its own.
config=/etc/kubernetes/kubelet.conf pair=/var/lib/kubelet/pki/kubelet-client-current.pem
dated=${pair/current/$(date -u +%F-%H-%M-%S)}
awk '$1 ~ /^client-(certificate|key)-data:/ {print $2}' $config | while read -r part; do base64 -d <<<"$part"; done >"$TMP/pair"
mkdir -p "${pair%/*}"
replace "$TMP/pair" "$dated" 600
ln -sf "$dated" $pair
sed -E "s#(client-(certificate|key))-data:.*#\1: $pair#" $config >"$TMP/kubelet.conf"
replace "$TMP/kubelet.conf" $config 600

mkdir -p "$STOPPED"
render control-plane all
cp "$RENDERED"/kube-*.yaml "$STOPPED"
render etcd local
cp "$RENDERED/etcd.yaml" "$STOPPED"
# A manifest among the files replaces the config's. Its image still comes from today's registry, in the hosts' release.
for name in "${STATIC_PODS[@]}"; do
  from_backup "$(manifest_of "$name")" >"$TMP/manifest"
  [[ -s $TMP/manifest ]] || continue
  image=$(image_in "$STOPPED/$name.yaml")
  # Only an upgrade changes etcd's version.
  [[ $name != etcd ]] || image=${image%/*}/$(basename "$(image_in "$TMP/manifest")")
  sed "s|^\( *image: \).*|\1$image|" "$TMP/manifest" >"$STOPPED/$name.yaml"
done
logged kubeadm init phase kubelet-start --config "$TMP/running.yml"
systemctl stop kubelet.service
